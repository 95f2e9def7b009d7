"""Cross-compiling for macOS with Clang and an SDK. The programs run under the stand-in."""

import shutil
import unittest

from harness import ROOT, Project, dynamic_held, is_slow, pin, remote, run

TARGETS = ["//macos:catcher", "//macos:catcher.stripped", "//macos:record", "//macos:report"]
SDK = 'sysroot = "//sdk:files"'


class MacOs(unittest.TestCase):
    def project(self) -> Project:
        project = Project().use_static_held()
        self.addCleanup(project.stop)
        self.sdk = run(ROOT / "tests/macos-sdk").strip()
        shutil.copytree(f"{self.sdk}/usr", project.folder / "sdk/usr")
        files = 'filegroup(name = "files", srcs = glob(["**"]), visibility = ["//visibility:public"])'
        project.write("sdk/BUILD.bazel", files)
        project.write("sdk/SDKSettings.json", '{"Version": "15.5", "MaximumDeploymentTarget": "15.5.99"}')
        return project

    def assert_runs(self, project: Project, name: str) -> None:
        printed = run("env", f"HELD_TEST_SDK={self.sdk}", ROOT / "tests/macos", project.output(name))
        self.assertEqual(printed, "started\n42\n")

    def test_a_program_and_a_dylib_link_on_the_bare_worker(self) -> None:
        project = self.project()
        project.configure(
            toolchain=f'held.toolchain(compiler = "clang-19", flags = ["--target=arm64-apple-macos13"], {SDK})'
        )
        flags = ["--platforms=//macos:aarch64", "-c", "opt", "--copt=-g", *TARGETS]
        local = project.bazel("build", *flags)
        self.assert_runs(project, "macos/catcher")
        self.assert_runs(project, "macos/catcher.stripped")
        commands = run("llvm-objdump-19", "--macho", "--private-headers", project.output("macos/catcher"))
        self.assertIn("sdk 15.5", commands)
        self.assertIn("name @rpath/libthrower_dylib.dylib", commands)
        project.bazel("test", *flags, "//macos:plugin.so", "//macos:plugin_reproduces")
        plugin = project.output("macos/plugin.so")
        self.assertIn("/opt/plugin.so", run("llvm-objdump-19", "--macho", "--dylib-id", plugin))

        project.attempt("clean")
        with remote() as address:
            only_links = ["--spawn_strategy=linux-sandbox", "--strategy=CppLink=remote"]
            executed = project.bazel("build", f"--remote_executor={address}", *only_links, *flags)
        self.assertEqual([link.runner for link in executed.links], ["remote"] * 2)
        self.assertEqual(executed.linked, local.linked)

    @is_slow
    def test_the_compiler_can_run_the_link(self) -> None:
        project = self.project()
        shutil.copy(dynamic_held(), project.folder / "dynamic-held")
        settings = f'compiler = "clang-19", flags = ["--target=arm64-apple-macos13"], {SDK}'
        project.configure(
            'held.linker(dynamic = True, label = "//:dynamic-held")',
            toolchain=f"held.toolchain({settings}, link_with_compiler = True)",
        )
        for mode in [[], ["-c", "opt", "--features=lto"]]:
            project.bazel("build", "--platforms=//macos:aarch64", *mode, *TARGETS[:2])
            self.assert_runs(project, "macos/catcher")
            # lld would name itself as a tool.
            commands = run("llvm-objdump-19", "--macho", "--private-headers", project.output("macos/catcher"))
            self.assertIn("ntools 0", commands)

    @is_slow
    def test_a_pinned_clang_builds_all_on_the_bare_worker(self) -> None:
        lock = pin("--compiler=clang", "--compiler-version=19", "--glibc=2.17")
        project = self.project().use_lock(lock, f'flags = ["--target=x86_64-apple-macos11"], {SDK}')
        flags = ["--platforms=//macos:x86_64", "--features=treat_warnings_as_errors", *TARGETS]
        for features in [[], ["--features=lto", "--features=layering_check"]]:
            with remote() as address:
                built = project.bazel(
                    "build", f"--remote_executor={address}", "--remote_download_all", *features, *flags
                )
            self.assertEqual(built.runners, {"remote"})
            self.assert_runs(project, "macos/catcher")
