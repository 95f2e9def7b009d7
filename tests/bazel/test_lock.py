"""What a lock gives besides a compiler: libraries, tools for people, and deafness to the machine and the shell."""

import gzip
import json
import re
import unittest
from functools import cache
from pathlib import Path

from harness import ARCHIVES, Project, attempt, is_slow, pin, run, scratch, static_held

GCC = ("--compiler-version=13", "--glibc=2.17")
CLANG = ("--compiler=clang", "--compiler-version=19", "--glibc=2.17", "--package=zlib")

SOURCE = """\
#include <string>
#include <vector>
#include <zlib.h>

#if __GLIBC_MINOR__ != 17
#error "These are not the pinned headers."
#endif
#if __has_include(<zstd.h>)
#error "A header of the compiler's own dependencies is in sight."
#endif

int main() {
  std::string version = zlibVersion();
  std::vector<int> numbers = {1, 2, 3};
  const char *nothing = 0;
  return version == ZLIB_VERSION && !nothing ? 0 : numbers[0];
}
"""
BUILD = 'cc_test(name = "zip", srcs = ["zip.cc"], linkopts = ["-lz"])\n'
LOAD = 'load("@rules_cc//cc:cc_test.bzl", "cc_test")\n'


def add_zip_test(project: Project) -> None:
    project.write("zip/zip.cc", SOURCE)
    project.write("zip/BUILD.bazel", LOAD + BUILD)


@cache
def installed(lock: Path) -> Path:
    """The launchers' folder."""
    folder = scratch()
    for archive in json.loads(lock.read_text())["hosts"][0]["archives"]:
        link = folder / archive["sha256"]
        if not link.exists():
            link.symlink_to(ARCHIVES / archive["url"].rpartition("/")[2])
    run(static_held(), "install", f"--lock={lock}", f"--archives={folder}", folder / "pinned")
    return folder / "pinned/bin"


class LockCase(unittest.TestCase):
    def assert_takes_nothing_from_outside(self, compiler: Path) -> None:
        folder = scratch()
        (folder / "mine").mkdir()
        (folder / "mine/string").write_text("#error The user's header was taken.")
        (folder / "a.cc").write_text("#include <string>\nstd::string year = &__DATE__[7];")
        shell = [f"{name}={folder}/mine/" for name in ["CPATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX"]]
        shell += ["CCC_OVERRIDE_OPTIONS=+-O2", "DEPENDENCIES_OUTPUT=a.d", "LANG=C.UTF-8", "LD_DEBUG=libs"]
        command = [str(compiler), "-Werror", "-g", "-c", "a.cc", "-o"]
        run("env", "--ignore-environment", *command, "plain.o", cwd=folder)
        strace = ["strace", "--follow-forks", "--successful-only", "--trace=open,openat,execve", "-o", "log"]
        strace += [f"--env={setting}" for setting in [*shell, f"TMPDIR={folder}"]]
        self.assertEqual(attempt(*strace, *command, "traced.o", cwd=folder).stderr, "")
        self.assertEqual((folder / "traced.o").read_bytes(), (folder / "plain.o").read_bytes())
        self.assertFalse((folder / "a.d").exists())

        opened = set(re.findall(r'\((?:AT_FDCWD, )?"(/[^"]*)"', (folder / "log").read_text()))
        self.assertIn(str(compiler), opened)
        allowed = (str(compiler.parents[1]), str(folder), "/proc/self/", "/dev/urandom")
        self.assertEqual([path for path in opened if not path.startswith(allowed)], [])

    def assert_gdb_prints(self, project: Project) -> None:
        project.bazel("build", "-c", "dbg", "//zip")
        commands = ["break zip.cc:16", "run", "print version", "print numbers", "step"]
        flags = ["--batch", *[f"--eval-command={command}" for command in commands]]
        result = project.attempt(
            "run", "-c", "dbg", "@held_toolchains//:gdb", "--", *flags, "bazel-bin/zip/zip"
        )
        self.assertRegex(result.stdout, r'\$1 = "1\.\d', result.stderr)
        self.assertRegex(result.stdout, r"\$2 = std::vector of length 3.* = \{1, 2, 3\}")
        self.assertIn("16\t  return version ==", result.stdout)
        self.assertRegex(result.stdout, r"basic_string\.h:\d+\n\d+\t.*__lhs")


class Gcc(LockCase):
    def test_a_compile_takes_nothing_from_outside(self) -> None:
        self.assert_takes_nothing_from_outside(installed(pin(*GCC)) / "gcc")

    def test_gcov_runs_through_a_link_as_bazel_starts_it(self) -> None:
        folder, launchers = scratch(), installed(pin(*GCC))
        (folder / "a.c").write_text("int main(void) {\n  return 0;\n}\n")
        run(launchers / "gcc", "--coverage", "a.c", "-o", "a", cwd=folder)
        run(folder / "a")
        (folder / "gcov").symlink_to(launchers / "gcov")
        run(folder / "gcov", "--json-format", "a.gcda", cwd=folder)
        report = json.loads(gzip.decompress((folder / "a.gcov.json.gz").read_bytes()))
        self.assertEqual(
            {line["line_number"]: line["count"] for line in report["files"][0]["lines"]}, {1: 1, 2: 1}
        )


@is_slow
class Clang(LockCase):
    project: Project
    launchers: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.project = Project().use_static_held().use_lock(pin(*CLANG))
        cls.addClassCleanup(cls.project.stop)
        add_zip_test(cls.project)
        cls.project.bazel("test", "-c", "dbg", "//zip")
        cls.launchers = next(cls.project.home.glob("out/external/*held_cc_host/pinned/bin"))

    def run_tool(self, name: str, *arguments: str) -> str:
        result = self.project.attempt("run", "-c", "dbg", f"@held_toolchains//:{name}", "--", *arguments)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def test_a_compile_takes_nothing_from_outside(self) -> None:
        self.assert_takes_nothing_from_outside(self.launchers / "clang")

    def test_a_program_loads_the_pinned_library(self) -> None:
        self.assertRegex(run("ldd", self.project.output("zip/zip")), r"libz\.so\.1 => .*held_cc_host")

    def test_the_lock_has_one_llvm_and_no_gcc(self) -> None:
        self.assertEqual(re.findall(r"/(libllvm\d+|gcc_impl)", pin(*CLANG).read_text()), ["libllvm19"])

    def test_gdb(self) -> None:
        self.assert_gdb_prints(self.project)

    def test_the_editors_tools_see_the_pinned_headers(self) -> None:
        findings = self.run_tool("clang-tidy", "--checks=-*,modernize-use-nullptr", "zip/zip.cc", "--")
        self.assertIn("zip.cc:15:25: warning: use nullptr", findings)
        self.run_tool("clangd", "--check=zip/zip.cc", "--check-locations=false")
        self.project.write("zip/untidy.c", "int  x ;")
        self.assertEqual(self.run_tool("host/clang-format", "zip/untidy.c"), "int x;")

    def test_a_compile_has_none_of_those_tools_among_its_inputs(self) -> None:
        inputs = self.project.attempt("aquery", "-c", "dbg", "mnemonic(CppCompile, //zip)").stdout
        self.assertIn("pinned/packages/bin/clang-scan-deps", inputs)
        self.assertEqual(re.findall(r"packages/bin/clang(?:d|-tidy|-format)|printers\.py", inputs), [])

    def test_the_scanner_of_modules_sees_the_pinned_headers(self) -> None:
        command = [f"{self.launchers}/clang", "-c", f"{self.project.folder}/zip/zip.cc", "-o", "zip.o"]
        words = run(self.launchers / "clang-scan-deps", "--", *command).split()
        headers = [Path(word) for word in words if word.endswith(".h")]
        self.assertLessEqual({"stddef.h", "zlib.h"}, {header.name for header in headers})
        self.assertEqual([header for header in headers if self.launchers.parent not in header.parents], [])

    def test_the_tools_that_name_symbols(self) -> None:
        self.assertEqual(run(self.launchers / "c++filt", "_Z1fi"), "f(int)\n")
        program = self.project.output("zip/zip")
        self.assertIn("zip.cc:12", run(self.launchers / "llvm-symbolizer", f"--obj={program}", "main"))
