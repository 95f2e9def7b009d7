"""Links run remotely in an empty root, give the same bytes as here, and are cached across checkouts."""

import unittest

from harness import Project, remote, run

# 11 tests, `hello`, 2 shared libraries, and one for each of the 4 libraries that tests link dynamically.
LINKS = 18
ARM = ["--platforms=//:arm", "//:hello", "//kinds:fully_static"]


class Remote(unittest.TestCase):
    def test_links_are_the_same_remotely_and_hit_the_cache_from_elsewhere(self) -> None:
        here, there = Project().use_static_held(), Project().use_static_held()
        self.addCleanup(here.stop)
        self.addCleanup(there.stop)
        with remote() as address:
            # The server's root has no compiler and no shell.
            flags = [
                f"--remote_executor={address}",
                "--remote_download_all",
                "--spawn_strategy=sandboxed",
                "--strategy=CppLink=remote",
                "--strategy=HeldRelink=remote",
                "--strategy=HeldReport=remote",
            ]
            for mode in ["fastbuild", "opt"]:
                with self.subTest(mode):
                    local = here.bazel("test", "-c", mode, "//...")
                    self.assertNotIn("remote", " ".join(link.runner for link in local.links))
                    executed = there.bazel("test", "-c", mode, *flags, "//...")
                    self.assertEqual(len(executed.links), len(local.links))
                    self.assertGreaterEqual(len(local.links), LINKS)
                    self.assertEqual({link.runner for link in executed.links}, {"remote"})
                    self.assertEqual(executed.linked, local.linked)

            with self.subTest("arm"):
                local, executed = here.bazel("build", *ARM), there.bazel("build", *flags, *ARM)
                self.assertEqual([link.runner for link in executed.links], ["remote"] * 2)
                self.assertEqual(executed.linked, local.linked)
                printed = run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", there.output("hello"))
                self.assertEqual(printed, "Hello, held!\n")
                run("qemu-aarch64", there.output("kinds/fully_static"))

            with self.subTest("cache"):
                here.attempt("clean")
                cached = here.bazel("build", f"--remote_cache={address}", "//...")
                self.assertEqual([link.runner for link in cached.links], ["remote cache hit"] * LINKS)
