"""A web server on loopback that gives a folder's files only to those who know its password."""

import threading
from base64 import b64encode
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

USER, PASSWORD = "user", "made-up"
BASIC = "Basic " + b64encode(f"{USER}:{PASSWORD}".encode()).decode()
BEARER = f"Bearer {PASSWORD}"


class Handler(BaseHTTPRequestHandler):
    server: "Server"

    def do_GET(self) -> None:
        if self.headers["Authorization"] != self.server.authorization:
            self.send_error(HTTPStatus.UNAUTHORIZED)
            return
        content = (self.server.folder / Path(self.path).name).read_bytes()
        self.server.served.append(self.path)
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *arguments: object) -> None:
        """Keeps the requests out of the tests' output."""


class Server(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.authorization = BASIC
        self.served: list[str] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()
