"""held from outside its checkout: by git URL and from the release archive, for Bazel and for cargo."""

import re
import shutil
import tarfile
import tomllib
import unittest
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from harness import ROOT, TARGET, Project, release_archive, run, scratch, sha256, static_held

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]


@cache
def repository() -> Path:
    """A git repository with one commit: the project's files as they are now."""
    folder = scratch()
    for name in run("git", "ls-files", "-z").split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for command in [["init"], ["add", "."], ["commit", "--message=all"]]:
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *command, cwd=folder)
    return folder


class Distribution(unittest.TestCase):
    def check(self, project: Project, *flags: str) -> Path:
        """Runs the example, and gives the held that linked it."""
        self.addCleanup(project.stop)
        project.bazel("test", *flags, "//:hello", "//:hello_reproduces")
        self.assertEqual(run(project.output("hello")), "Hello, held!\n")
        return next((project.home / "out/external").glob("*held_static/held"))

    def test_bazel_builds_the_released_bytes_from_a_git_url(self) -> None:
        commit = run("git", "rev-parse", "HEAD", cwd=repository()).strip()
        url = repository().as_uri()
        project = Project(f'git_override(module_name = "held", remote = "{url}", commit = "{commit}")')
        # Much of a build runs on one core.
        with ThreadPoolExecutor() as pool:
            released = pool.submit(static_held)
            self.assertEqual(sha256(self.check(project)), sha256(released.result()))
        self.assertNotIn("NEEDED", run("readelf", "--dynamic", static_held()))

    def test_bazel_takes_the_module_and_the_linker_from_the_release_archive(self) -> None:
        archive = release_archive()
        urls, digest = f'urls = ["{archive.as_uri()}"]', sha256(archive)
        integrity = f'integrity = "sha256-{b64encode(bytes.fromhex(digest)).decode()}"'
        project = Project(
            f'archive_override(module_name = "held", {urls}, {integrity}, strip_prefix = "held-{VERSION}")'
        )
        project.configure(f'held.linker({urls}, sha256 = "{digest}")')
        self.assertEqual(sha256(self.check(project, f"--distdir={archive.parent}")), sha256(static_held()))

    def test_cargo_installs_from_a_git_url_and_from_its_package(self) -> None:
        folder = scratch()
        run("cargo", "package", "--locked", "--no-verify", "--target-dir", folder, cwd=repository())
        with tarfile.open(folder / f"package/held-{VERSION}.crate") as package:
            package.extractall(folder)
        for source in [f"--git={repository().as_uri()}", f"--path={folder}/held-{VERSION}"]:
            root = scratch()
            # The repository also has the fuzz targets' package, so cargo needs the name.
            flags = ["--locked", "--debug", f"--root={root}", f"--target-dir={TARGET}"]
            run("cargo", "install", *flags, source, "held")
            self.assertIn(f"held v{VERSION}", run(root / "bin/held", "--version"))

    def test_the_demo_prints_one_digest_twice(self) -> None:
        printed = run(ROOT / "toolchain/demo")
        self.assertEqual(printed.count(f"Hello, held!\nLinker: held {VERSION}\n"), 2)
        first, second = re.findall("^SHA-256 [0-9a-f]{64}$", printed, re.MULTILINE)
        self.assertEqual(first, second)

    def test_the_module_has_the_crates_version(self) -> None:
        for module in [ROOT, ROOT / "toolchain/example"]:
            self.assertIn(f'version = "{VERSION}"', (module / "MODULE.bazel").read_text())
