"""held from outside its checkout: from the release archive, and in the demo."""

import re
import tomllib
import unittest
from base64 import b64encode
from pathlib import Path

from harness import ROOT, Project, release_archive, run, sha256, static_held

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]


class DistributionCase(unittest.TestCase):
    def check(self, project: Project, *flags: str) -> Path:
        """Runs the example, and gives the held that linked it."""
        self.addCleanup(project.stop)
        project.bazel("test", *flags, "//:hello", "//:hello_reproduces")
        self.assertEqual(run(project.output("hello")), "Hello, held!\n")
        return next((project.home / "out/external").glob("*held_static/held"))


class Distribution(DistributionCase):
    def test_bazel_takes_the_module_and_the_linker_from_the_release_archive(self) -> None:
        archive = release_archive()
        urls, digest = f'urls = ["{archive.as_uri()}"]', sha256(archive)
        integrity = f'integrity = "sha256-{b64encode(bytes.fromhex(digest)).decode()}"'
        project = Project(
            f'archive_override(module_name = "held", {urls}, {integrity}, strip_prefix = "held-{VERSION}")'
        )
        project.configure(f'held.linker({urls}, sha256 = "{digest}")')
        self.assertEqual(sha256(self.check(project, f"--distdir={archive.parent}")), sha256(static_held()))

    def test_the_demo_prints_one_digest_twice(self) -> None:
        printed = run(ROOT / "toolchain/demo")
        self.assertEqual(printed.count(f"Hello, held!\nLinker: held {VERSION}\n"), 2)
        first, second = re.findall("^SHA-256 [0-9a-f]{64}$", printed, re.MULTILINE)
        self.assertEqual(first, second)

    def test_the_module_has_the_crates_version(self) -> None:
        for module in [ROOT, ROOT / "toolchain/example"]:
            self.assertIn(f'version = "{VERSION}"', (module / "MODULE.bazel").read_text())
