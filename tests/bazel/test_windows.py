"""Cross-compiling for Windows with MinGW. The programs run under Wine."""

import unittest

from harness import ROOT, Project, is_slow, remote, run

WINE = ROOT / "tests/wine"
TARGETS = ["--platforms=//windows", "-c", "opt", "//:hello", "//:greeting_test", "//windows:catcher"]
ONLY_LINKS = ["--spawn_strategy=linux-sandbox", "--strategy=CppLink=remote"]
# Debian's libstdc++ for MinGW needs winpthreads, which only GCC links unasked.
CLANG = """held.toolchain(
    name = "mingw", compiler = "clang-19", flags = ["--target=x86_64-w64-mingw32"], linkopts = ["-lpthread"]
)"""


class Windows(unittest.TestCase):
    def test_a_program_a_dll_and_a_test_link_on_the_bare_worker(self) -> None:
        project = Project().use_static_held()
        self.addCleanup(project.stop)
        project.configure('held.toolchain(name = "mingw", compiler = "x86_64-w64-mingw32-gcc-posix")')
        local = project.bazel("build", *TARGETS)
        self.assertEqual(run(WINE, project.output("hello.exe")), "Hello, held!\n")
        self.assertEqual(run(WINE, project.output("windows/catcher.exe")), "42\n")
        run(WINE, project.output("greeting_test.exe"))
        self.assertIn("thrower_dll.dll", run("objdump", "-p", project.output("windows/catcher.exe")))

        project.attempt("clean")
        with remote() as address:
            executed = project.bazel("build", f"--remote_executor={address}", *ONLY_LINKS, *TARGETS)
        self.assertEqual([link.runner for link in executed.links], ["remote"] * 4)
        self.assertEqual(executed.linked, local.linked)

    @is_slow
    def test_a_pdb_is_a_declared_output_and_the_same_on_the_bare_worker(self) -> None:
        project = Project().use_static_held()
        self.addCleanup(project.stop)
        project.configure(CLANG)
        flags = [
            "--platforms=//windows",
            "--features=generate_pdb_file",
            "--output_groups=pdb_file",
            "//:hello",
        ]
        project.bazel("build", *flags)
        pdb = project.output("hello.pdb")
        local = pdb.read_bytes()
        self.assertIn("hello.cc", run("llvm-pdbutil-19", "dump", "--files", pdb))

        project.attempt("clean")
        with remote() as address:
            project.bazel("build", f"--remote_executor={address}", *ONLY_LINKS, *flags)
        self.assertEqual(pdb.read_bytes(), local)
