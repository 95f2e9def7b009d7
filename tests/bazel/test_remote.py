"""Links run remotely in an empty root, give the same bytes as here, and are cached across checkouts."""

import unittest

from harness import Project, is_slow, remote, run

# 13 tests, 2 binaries, 2 shared libraries, and one for each of the 8 libraries that are linked dynamically.
LINKS = 25
TARGETS = [f"//{package}:all" for package in ["", "headers", "kinds", "rule_sets", "windows"]]
ARM = ["--platforms=//:arm", "//:hello", "//kinds:fully_static"]


class Remote(unittest.TestCase):
    address: str
    here: Project
    there: Project
    remotely: list[str]

    @classmethod
    def setUpClass(cls) -> None:
        cls.address = cls.enterClassContext(remote())
        cls.here, cls.there = Project().use_static_held(), Project().use_static_held()
        cls.addClassCleanup(cls.here.stop)
        cls.addClassCleanup(cls.there.stop)
        cls.remotely = [
            f"--remote_executor={cls.address}",
            "--remote_download_all",
            "--spawn_strategy=sandboxed",
            *[f"--strategy={mnemonic}=remote" for mnemonic in ["CppLink", "HeldRelink", "HeldReport"]],
        ]

    def assert_same_remotely(self, links: int, command: str, *arguments: str) -> None:
        local = self.here.bazel(command, *arguments)
        executed = self.there.bazel(command, *self.remotely, *arguments)
        self.assertEqual(["remote" in link.runner for link in local.links], [False] * links)
        self.assertEqual([link.runner for link in executed.links], ["remote"] * links)
        self.assertEqual(executed.linked, local.linked)

    def test_the_servers_root_has_no_compiler(self) -> None:
        messages = self.there.fails("build", *self.remotely, "--strategy=CppCompile=remote", "//kinds:twins")
        self.assertRegex(messages, "gcc.*(No such file|not found)")

    def test_every_link_is_the_same_remotely_and_hits_the_cache_from_elsewhere(self) -> None:
        self.assert_same_remotely(LINKS, "test", *TARGETS)
        self.here.attempt("clean")
        cached = self.here.bazel("build", f"--remote_cache={self.address}", *TARGETS)
        self.assertEqual([link.runner for link in cached.links], ["remote cache hit"] * LINKS)

    def test_optimized_links_are_the_same_remotely(self) -> None:
        self.assert_same_remotely(LINKS, "test", "-c", "opt", *TARGETS)

    @is_slow
    def test_links_for_arm_are_the_same_remotely(self) -> None:
        self.assert_same_remotely(2, "build", *ARM)
        printed = run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", self.there.output("hello"))
        self.assertEqual(printed, "Hello, held!\n")
        run("qemu-aarch64", self.there.output("kinds/fully_static"))
