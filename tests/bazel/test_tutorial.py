"""Follows docs/tutorial.md: writes its files, runs its commands, and looks for the output that it shows."""

import os
import re
import shlex
import subprocess
import unittest
from pathlib import Path

from harness import ARCHIVES, JVM_FLAGS, ROOT, SECONDS_BEFORE_A_HANG, installation, is_slow, pin, scratch

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Reader:
    """One who starts in a new folder, with a checkout of held in it."""

    def __init__(self) -> None:
        self.home = scratch()
        self.folder = self.home / "work"
        self.folder.mkdir()
        (self.folder / "held").symlink_to(ROOT)
        self.install_bazel()

    def install_bazel(self) -> None:
        """It downloads nothing, and keeps all its files in the reader's home."""
        settings = self.home / "settings"
        settings.write_text(f"common --distdir={ARCHIVES}\nbuild --sandbox_add_mount_pair=/tmp\n")
        command = [
            os.environ.get("HELD_TEST_BAZEL") or str(installation() / "bazel"),
            f"--bazelrc={settings}",
            f"--output_user_root={self.home / 'out'}",
            f"--host_jvm_args=-Duser.home={self.home}",
            *(f"--host_jvm_args={flag}" for flag in JVM_FLAGS),
        ]
        bazel = self.home / "bin/bazel"
        bazel.parent.mkdir()
        bazel.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        bazel.chmod(0o755)

    def write(self, text: str) -> None:
        """The comment on a block's first line names its file."""
        name = text.splitlines()[0].split()[-1]
        (self.folder / name).write_text(text)

    def type(self, commands: str) -> str:
        """Gives what they print. The reader stays in the folder where they end."""
        last_folder = self.home / "folder"
        result = subprocess.run(
            ["bash", "-ec", f'{commands}\nprintf %s "$PWD" >{shlex.quote(str(last_folder))}'],
            cwd=self.folder,
            env={**os.environ, "PATH": f"{self.home / 'bin'}:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=SECONDS_BEFORE_A_HANG,
            check=False,
        )
        assert result.returncode == 0, f"{commands} failed:\n{result.stdout}"
        self.folder = Path(last_folder.read_text())
        return result.stdout

    def stop_servers(self) -> None:
        for module in (self.home / "work").glob("*/MODULE.bazel"):
            if not module.parent.is_symlink():
                self.folder = module.parent
                self.type("bazel shutdown")


class Tutorial(unittest.TestCase):
    @is_slow
    def test_every_step_works_as_it_is_written(self) -> None:
        # This fetches the archives of the tutorial's lock.
        pin("--compiler-version=13", "--glibc=2.17")
        reader = Reader()
        self.addCleanup(reader.stop_servers)
        printed = ""
        for language, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
            if language == "sh":
                printed = reader.type(text)
            elif language == "text":
                parts = [re.escape(part.strip()) for part in text.split("...\n")]
                self.assertRegex(printed, re.compile(".*".join(parts), re.DOTALL))
            else:
                reader.write(text)
        self.assertTrue((reader.home / "hello-cache").is_dir())
