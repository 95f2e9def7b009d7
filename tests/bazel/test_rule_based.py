"""held in a team's own toolchain, by rules_cc's rule-based API."""

import os
import shutil
import unittest

from harness import ROOT, Project, run, static_held

TESTS = ["//:greeting_test", "//kinds:dynamic", "//kinds:import", "//kinds:shared_library"]
# A program, and the shared objects of cc_binary, cc_library and cc_shared_library.
LINKED = ["hello", "kinds/libplugin.so", "kinds/libanswer.so", "kinds/libbundle.so"]


@unittest.skipUnless("HELD_TEST_BAZEL" in os.environ, "needs the real rules_cc: set HELD_TEST_BAZEL")
class RuleBased(unittest.TestCase):
    project: Project

    @classmethod
    def setUpClass(cls) -> None:
        cls.project = Project().use_static_held()
        cls.addClassCleanup(cls.project.stop)
        package = cls.project.folder / "rule_based"
        shutil.copytree(ROOT / "tests/bazel/rule_based", package)
        for name, program in {"ar": "ar", "clang": "clang-19", "gcc": "gcc"}.items():
            (package / f"{name}.sh").write_text(f'#!/bin/sh\nexec {program} "$@"\n')
            (package / f"{name}.sh").chmod(0o755)
        run(static_held(), "sysroot", "--cc=gcc", package / "sysroot")

    def is_by_held(self, name: str) -> bool:
        return "Linker: held" in run("readelf", "--string-dump=.comment", self.project.output(name))

    def check(self, way: str) -> None:
        arguments = [f"--extra_toolchains=//rule_based:{way}_toolchain", "//:hello", "//kinds:answer", *TESTS]
        self.project.bazel("test", *arguments)
        self.assertEqual([name for name in LINKED if self.is_by_held(name)], LINKED)

        with (self.project.folder / "held").open("ab") as file:
            file.write(bytes(8))
        again = self.project.bazel("build", *arguments)
        self.assertEqual({action.mnemonic for action in again.actions}, {"CppLink"})
        self.assertLessEqual(set(LINKED), {path.partition("/bin/")[2] for path in again.linked})

    def test_gcc_links_by_the_args(self) -> None:
        self.check("gcc")

    def test_clang_links_by_the_feature(self) -> None:
        self.check("clang")

    def test_held_is_the_link_tool(self) -> None:
        self.check("driver")

    def test_without_the_feature_the_old_linker_links(self) -> None:
        self.project.bazel(
            "build", "--extra_toolchains=//rule_based:clang_toolchain", "--features=-held", "//kinds:static"
        )
        self.assertFalse(self.is_by_held("kinds/static"))

    def test_a_platform_that_held_cannot_link_keeps_the_old_linker(self) -> None:
        flags = ["--extra_toolchains=//rule_based:clang_toolchain", "--platforms=//rule_based:riscv"]
        link = self.project.attempt("aquery", *flags, "mnemonic(CppLink, //kinds:static)").stdout
        self.assertIn("-fuse-ld=bfd", link)
        self.assertNotIn("real-ld", link)
