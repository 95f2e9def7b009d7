"""Copies of the example project, a real Bazel for each, and a remote cache and executor on loopback.

HELD_CARGO_PROFILE=release tests the held that users get, which takes longer to build.
HELD_TEST_STATIC=PATH spares the tests of the toolchain any build, and HELD_TEST_BAZEL=PATH runs them with
another Bazel. HELD_TEST_SLOW=1 adds the tests that would make tests/run too long.
"""

import atexit
import hashlib
import json
import os
import shutil
import socket
import subprocess
import tarfile
import tempfile
import time
import unittest
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
TOOLS = Path(os.environ.get("HELD_TOOLS", Path.home() / ".cache/held-tools"))
ARCHIVES = TOOLS / "archives"
HOST = f"{os.uname().machine}-linux"
VENDOR = 'bazel_dep(name = "vendor")\nlocal_path_override(module_name = "vendor", path = "vendor")\n'
PACKAGES = ["covered", "headers", "kinds", "macos", "modules", "rule_sets", "runtime", "windows"]
SECONDS_BEFORE_A_HANG = 1500
# These builds are too short to repay an optimising JIT, except in hashing the files of a toolchain.
JVM_FLAGS = ["-XX:+UnlockDiagnosticVMOptions", f"-XX:CompilerDirectivesFile={ROOT}/tests/bazel/jit.json"]

is_slow = unittest.skipUnless("HELD_TEST_SLOW" in os.environ, "it runs with HELD_TEST_SLOW")

os.environ.setdefault("HELD_CARGO_PROFILE", "without-lto")


def attempt(*command: str | Path, cwd: Path = ROOT) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, timeout=SECONDS_BEFORE_A_HANG, check=False
    )


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    """The standard output of a command that has to succeed."""
    result = attempt(*command, cwd=cwd)
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result.stdout


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def scratch() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="held-bazel-"))
    atexit.register(run, "rm", "-rf", folder)
    # Handlers run last first, and Bazel leaves its outputs read-only.
    atexit.register(run, "chmod", "-R", "u+w", folder)
    return folder


@cache
def installation() -> Path:
    return Path(run(ROOT / "toolchain/install-bazel").strip())


@cache
def release_archive() -> Path:
    return Path(run(ROOT / "toolchain/release", f"--host={HOST}", scratch()).strip().split(maxsplit=1)[1])


@cache
def static_held() -> Path:
    if "HELD_TEST_STATIC" in os.environ:
        return Path(os.environ["HELD_TEST_STATIC"]).resolve()
    folder = scratch()
    with tarfile.open(release_archive()) as archive:
        archive.extractall(folder)
    return next(folder.glob("*/bin/held"))


@cache
def dynamic_held() -> Path:
    # With the examples, the crates get the features that they have under `cargo test`, and that build serves.
    run("cargo", "build", "--locked", "--bins", "--examples")
    return Path(shutil.copy(TARGET / "debug/held", scratch()))


@cache
def pin(*arguments: str) -> Path:
    """A new lock file. Its archives go where Bazel looks first, since this Bazel downloads nothing."""
    lock = scratch() / "held.lock.json"
    command: list[str | Path] = [static_held(), "lock", f"--output={lock}", *arguments]
    # The modules run at once, and one micromamba may fail while another renews the index that they share.
    if attempt(*command).returncode != 0:
        run(*command)
    ARCHIVES.mkdir(parents=True, exist_ok=True)
    for archive in json.loads(lock.read_text())["hosts"][0]["archives"]:
        path = ARCHIVES / archive["url"].rpartition("/")[2]
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}")
            urllib.request.urlretrieve(archive["url"], partial)
            partial.rename(path)
    return lock


@contextmanager
def remote() -> Iterator[str]:
    """The address of a new, empty server. It runs each action in a root that holds only its inputs."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port: int = unused.getsockname()[1]
    folder = scratch()
    log = folder / "log"
    with log.open("w") as output:
        command = [str(installation() / "remote"), str(port), str(folder / "store")]
        server = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while not is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"grpc://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Action:
    """One that Bazel ran, or took from a remote cache."""

    mnemonic: str
    target: str
    runner: str
    # The SHA-256 of each, by path.
    outputs: dict[str, str]


@dataclass
class Build:
    messages: str
    actions: list[Action]

    @property
    def links(self) -> list[Action]:
        return [action for action in self.actions if action.mnemonic == "CppLink"]

    @property
    def outputs(self) -> dict[str, str]:
        return {path: digest for action in self.actions for path, digest in action.outputs.items()}

    @property
    def runners(self) -> set[str]:
        return {action.runner for action in self.actions}

    @property
    def linked(self) -> dict[str, str]:
        return {path: digest for link in self.links for path, digest in link.outputs.items()}


def read_actions(log: str) -> Iterator[Action]:
    """Bazel's execution log is JSON objects, one after another."""
    decoder, position = json.JSONDecoder(), 0
    while (position := log.find("{", position)) >= 0:
        entry, position = decoder.raw_decode(log, position)
        outputs = {
            file["path"]: file.get("digest", {}).get("hash") for file in entry.get("actualOutputs", [])
        }
        yield Action(entry["mnemonic"], entry["targetLabel"].lstrip("@"), entry["runner"], outputs)


class Project:
    """The example and the tests' own packages, in a new folder with an output base of its own."""

    # The words before Bazel's command, if it is to run in another root.
    prefix: tuple[str, ...] = ()
    # Further options of its server.
    startup: tuple[str, ...] = ()

    def __init__(self, override: str = f'local_path_override(module_name = "held", path = "{ROOT}")') -> None:
        self.home = scratch()
        self.folder = self.home / "project"
        shutil.copytree(ROOT / "toolchain/example", self.folder, ignore=shutil.ignore_patterns("bazel-*"))
        for package in PACKAGES:
            shutil.copytree(ROOT / "tests/bazel" / package, self.folder / package)
        (self.folder / "headers/vendor").rename(self.folder / "vendor")
        self.write(".bazelignore", "vendor\n")
        # The sandbox's own /tmp would hide a checkout or a Bazel that lies in the real one.
        self.write(".bazelrc", "build --sandbox_add_mount_pair=/tmp\n")
        before, _, rest = (self.folder / "MODULE.bazel").read_text().partition("local_path_override(")
        self.module = before + override + rest.partition(")")[2] + VENDOR
        self.configure()
        atexit.register(self.stop)

    def configure(self, *lines: str, toolchain: str = "held.toolchain()") -> None:
        """Adds to the example's MODULE.bazel, and replaces its first toolchain."""
        self.write("MODULE.bazel", "\n".join([self.module.replace("held.toolchain()", toolchain), *lines]))

    def use_static_held(self) -> "Project":
        shutil.copy(static_held(), self.folder / "held")
        self.module += 'held.linker(label = "//:held")\n'
        self.configure()
        return self

    def use_lock(self, lock: Path, arguments: str = "") -> "Project":
        shutil.copy(lock, self.folder / "held.lock.json")
        self.configure(toolchain=f'held.toolchain(lock = "//:held.lock.json", {arguments})')
        with (self.folder / ".bazelrc").open("a") as settings:
            settings.write(f"common --distdir={ARCHIVES}\n")
        return self

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def edit(self, name: str, old: str, new: str) -> None:
        text = (self.folder / name).read_text()
        assert old in text, f"{name} has no {old}"
        self.write(name, text.replace(old, new))

    def output(self, name: str) -> Path:
        return self.folder / "bazel-bin" / name

    def command(self, *arguments: str) -> list[str | Path]:
        bazel = os.environ.get("HELD_TEST_BAZEL") or installation() / "bazel"
        startup = [f"--output_base={self.home / 'out'}", *(f"--host_jvm_args={flag}" for flag in JVM_FLAGS)]
        return [*self.prefix, bazel, *startup, *self.startup, *arguments]

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return attempt(*self.command(*arguments), cwd=self.folder)

    def bazel(self, command: str, *arguments: str) -> Build:
        """Runs a `build` or a `test` that has to succeed."""
        log = self.home / "actions.json"
        result = self.attempt(command, f"--execution_log_json_file={log}", "--test_output=errors", *arguments)
        messages = result.stdout + result.stderr
        assert result.returncode == 0, messages
        return Build(messages, list(read_actions(log.read_text())))

    def fails(self, command: str, *arguments: str) -> str:
        result = self.attempt(command, "--test_output=errors", *arguments)
        assert result.returncode != 0, f"expected a failure:\n{result.stderr}"
        return result.stdout + result.stderr

    def stop(self) -> None:
        self.attempt("shutdown")
        atexit.unregister(self.stop)
