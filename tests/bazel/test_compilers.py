"""Other compilers and sysroots, links through the compiler, and the add-on for other toolchains."""

import shutil
from pathlib import Path

from checks import LLVM_COVERAGE, ToolchainCase
from harness import Project, dynamic_held, is_slow, run

PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'
ADDON = "--@bazel_tools//tools/cpp:link_extra_libs=@held//toolchain:addon"


class Compilers(ToolchainCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.project = Project().use_static_held()
        cls.addClassCleanup(cls.project.stop)
        shutil.copy(dynamic_held(), cls.project.folder / "dynamic-held")

    def use(self, arguments: str) -> None:
        linker = 'held.linker(dynamic = True, label = "//:dynamic-held")'
        self.project.configure(linker, toolchain=f"held.toolchain({arguments})")

    def assert_by(self, name: str, *makers: str) -> None:
        comment = run("readelf", "--string-dump=.comment", self.project.output(name))
        for maker in makers:
            self.assertIn(maker, comment)

    def test_clang_by_path(self) -> None:
        self.use(f'compiler = "{shutil.which("clang-19")}"')
        self.project.bazel("test", "//kinds/...", "//:greeting_test")
        self.assert_by("greeting_test", "clang version 19", "Linker: held")
        self.assert_sanitizers_fail("asan", "lsan", "msan", "ubsan")
        self.project.bazel(
            "test", "//kinds:fuzzer_no_link", "//kinds:safe_stack", "//kinds:sanitizer_coverage"
        )
        self.assert_covers_lines()
        self.assert_covers_lines(*LLVM_COVERAGE)
        self.assert_builds_modules()
        self.assert_optimises_across_files("--features=thin_lto", "--copt=-Werror")
        self.project.bazel("build", "-c", "dbg", "--fission=yes", "//kinds:twins.dwp")
        self.assertIn(b"called_a", self.project.output("kinds/twins.dwp").read_bytes())
        messages = self.project.fails(
            "build", "-c", "dbg", "--fission=yes", "--features=lto", "//kinds:twins"
        )
        self.assertIn("the feature lto does not go with --fission", messages)
        self.assert_serves_other_rule_sets()
        self.assert_checks_headers(is_clang=True)

    def test_a_sysroot_by_label_with_debians_gcc(self) -> None:
        root = self.project.folder / "native"
        run(self.project.folder / "held", "sysroot", "--cc=gcc", root)
        headers = run("dpkg-query", "--listfiles", "libc6-dev", "linux-libc-dev").splitlines()
        run("cp", "--parents", *[path for path in headers if path.endswith(".h")], root)
        self.project.write("native/BUILD.bazel", PUBLIC + 'filegroup(name = "native", srcs = glob(["**"]))')
        self.use('sysroot = "//native"')
        self.project.bazel("test", "-c", "dbg", "//:greeting_test", "//kinds:twins")
        program = self.project.output("kinds/twins").read_bytes()
        self.assertIn(b"native/usr/include", program)
        self.assertNotIn(b"\0/usr/include", program)

    @is_slow
    def test_a_compiler_and_a_distributions_sysroot_by_label(self) -> None:
        # Debian's Arm libraries lie in one folder, but their scripts name it by its absolute path.
        root, cross = self.project.folder / "root", Path("/usr/aarch64-linux-gnu")
        shutil.copytree(
            cross / "include", root / "usr/include", ignore=shutil.ignore_patterns("c++", "linux")
        )
        shutil.copytree(cross / "lib", root / cross.relative_to("/") / "lib")
        self.project.write("root/usr/include/only_here.h", "#define ANSWER 42\n")
        self.project.write("root/BUILD.bazel", PUBLIC + 'filegroup(name = "root", srcs = glob(["**"]))')
        self.project.write(
            "tools/bin/cc", '#!/bin/sh\nexec /usr/bin/aarch64-linux-gnu-gcc $(cat "${0%/*}/../flags") "$@"\n'
        )
        (self.project.folder / "tools/bin/cc").chmod(0o755)
        self.project.write("tools/flags", "-DWRAPPED=ANSWER")
        self.project.write("tools/BUILD.bazel", PUBLIC + 'filegroup(name = "tools", srcs = glob(["**"]))')
        self.project.write("probe/probe.c", "#include <only_here.h>\nint main() { return WRAPPED != 42; }")
        load = 'load("@rules_cc//cc:cc_binary.bzl", "cc_binary")\n'
        self.project.write("probe/BUILD.bazel", load + 'cc_binary(name = "probe", srcs = ["probe.c"])')
        self.use(
            'name = "a", cpu = "aarch64", compiler_label = "//tools:bin/cc", compiler_files = "//tools",'
            ' sysroot = "//root"'
        )
        self.project.bazel("build", "--platforms=//:arm", "//probe")
        self.assert_by("probe/probe", "Linker: held")
        run("qemu-aarch64", "-L", cross, self.project.output("probe/probe"))

    def test_mistakes_are_named(self) -> None:
        for arguments, message in [
            ('compiler = "no-such-cc"', "cannot find the compiler no-such-cc"),
            ('libraries = ["no-such"]', "cannot find -lno-such"),
        ]:
            self.use(arguments)
            self.assertIn(message, self.project.fails("build", "//:hello"))

    def test_gcc_lto_through_the_compiler(self) -> None:
        self.use("link_with_compiler = True")
        lto = ["-c", "opt", "--copt=-flto", "--linkopt=-flto"]
        self.project.bazel("test", *lto, "//kinds:static", "//:hello_is_small")
        self.assert_by("kinds/static", "Linker: held")
        self.assertNotIn(" answer", run("nm", self.project.output("kinds/static")))

    @is_slow
    def test_thin_lto_through_the_compiler(self) -> None:
        self.use('compiler = "clang-19", link_with_compiler = True')
        targets = ["//kinds:static", "//kinds:dynamic", "//kinds:shared_library", "//:hello_reproduces"]
        build = self.project.bazel("test", "-c", "opt", "--features=thin_lto", *targets)
        self.assertLess(
            {"CppLTOIndexing", "CcLtoBackendCompile"}, {action.mnemonic for action in build.actions}
        )
        self.assert_by("kinds/static", "Linker: held")
        self.assertNotIn(" answer", run("nm", self.project.output("kinds/static")))

    def test_a_link_that_varies_does_not_reproduce(self) -> None:
        self.use('link_with_compiler = True, linkopts = ["-Wl,--build-id=uuid"]')
        self.assertIn("build ID", self.project.fails("test", "//kinds:bundle_reproduces"))

    def test_the_addon_swaps_the_linker_of_bazels_own_toolchain(self) -> None:
        self.project.configure(toolchain="")
        # That toolchain chooses the lld that is on PATH, which Bazel 9 would not pass on.
        messages = self.project.fails("test", "--action_env=PATH", "//kinds:bundle_reproduces")
        self.assertIn("was not linked by held", messages)
        self.project.bazel("test", ADDON, "//:hello_reproduces", "//:hello_report")
        with (self.project.folder / "held").open("ab") as file:
            file.write(bytes(8))
        actions = self.project.bazel("build", ADDON, "//:hello").actions
        self.assertEqual([action.mnemonic for action in actions], ["CppLink"])
        self.assert_by("hello", "Linker: held")
