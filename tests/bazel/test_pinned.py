"""Toolchains from a lock file: they take nothing from the machine, so different machines share one cache."""

import json
import os
import shutil
import signal
import unittest
from pathlib import Path

import roots
from checks import RULE_SETS, ToolchainCase
from harness import Project, attempt, is_slow, pin, remote, run, scratch, sha256

GCC = ("--compiler-version=13", "--glibc=2.17")
CLANG = ("--compiler=clang", "--compiler-version=19", "--glibc=2.17")

# C and C++; archives, shared libraries and programs; a strip; debug info.
BUILD = [
    "-c",
    "dbg",
    "//:hello.stripped",
    "//:greeting_test",
    "//kinds:shared_library",
    "//kinds:fully_static",
    "//rule_sets:answer",
]
# From docs/pinned.md.
SHARED_CACHE = ["--incompatible_strict_action_env"]
# From docs/bazel.md. Bazel 9 needs no flag.
RUNTIME_IN_RUNFILES = ["--@bazel_tools//tools/cpp:link_extra_libs=@held//toolchain:runtime"]
if "HELD_TEST_BAZEL" in os.environ:
    RUNTIME_IN_RUNFILES = []


class Fleet(unittest.TestCase):
    def machine(self, system: list[str], path: str, checkout: str) -> Project:
        project = Project().use_static_held().use_lock(pin(*GCC))
        roots.enter(project, system, path, checkout)
        self.addCleanup(project.stop)
        return project

    def test_two_machines_make_the_same_bytes_and_share_a_cache_and_a_bare_worker(self) -> None:
        first = self.machine(roots.debian(), "/usr/bin", "/home/one/project")
        second = self.machine(roots.without_compiler(), "/bin", "/srv/another/checkout")
        self.assertEqual(attempt(*second.prefix, "bash", "-c", "type gcc cc as ld").stdout, "")
        libraries = [
            run(*machine.prefix, "sha256sum", "/lib64/ld-linux-x86-64.so.2") for machine in [first, second]
        ]
        self.assertNotEqual(*libraries)

        with remote() as address:
            built = first.bazel("build", *SHARED_CACHE, f"--remote_cache={address}", *BUILD)
            cached = second.bazel("build", *SHARED_CACHE, f"--remote_cache={address}", *BUILD)
            second.attempt("clean")
            alone = second.bazel("build", *SHARED_CACHE, *BUILD)
            second.attempt("clean")
            on_the_worker = [
                f"--remote_executor={address}",
                "--noremote_accept_cached",
                "--remote_download_all",
            ]
            executed = second.bazel("build", *SHARED_CACHE, *on_the_worker, *BUILD)
        kinds = {action.mnemonic for action in built.actions}
        self.assertEqual(kinds, {"CcStrip", "CppArchive", "CppCompile", "CppLink"})
        self.assertEqual([runner for runner in built.runners | alone.runners if "remote" in runner], [])
        self.assertEqual(cached.runners, {"remote cache hit"})
        self.assertEqual(executed.runners, {"remote"})
        for build in [cached, alone, executed]:
            self.assertEqual(build.outputs.items() ^ built.outputs.items(), set(), build.runners)
        for machine in [first, second]:
            self.assertEqual(run(*machine.prefix, "bazel-bin/hello.stripped"), "Hello, held!\n")
        self.assertNotRegex(
            run("readelf", "--version-info", second.output("hello")), r"GLIBC_2\.(1[89]|[23]\d)"
        )


class Pinned(ToolchainCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.project = Project().use_static_held()
        cls.addClassCleanup(cls.project.stop)

    def assert_brings_its_runtime(self) -> None:
        for path in self.assert_has_one_runtime():
            self.assertIn("held_cc_host/sysroot/runtime/", path)
        in_bazel_out, at_the_top, far_away = self.project.output("runtime/loaded").read_text().splitlines()
        self.assertIn("held_cc_host/sysroot/runtime/", in_bazel_out)
        self.assertIn("held_cc_host/sysroot/runtime/", at_the_top)
        self.assertEqual(far_away, "static")
        self.assertIn(
            "held_cc_host/sysroot/runtime/", run("ldd", self.project.output("runtime/made").resolve())
        )
        self.assertNotIn(
            str(self.project.home).encode(), self.project.output("runtime/made_far_away").read_bytes()
        )
        self.project.bazel("test", "//kinds:parallel", "//kinds:parts_of_libc")
        self.project.bazel("build", *RUNTIME_IN_RUNFILES, "//runtime:tool")
        folder = scratch()
        tool = self.project.output("runtime/tool")
        run("cp", "--recursive", "--dereference", tool, f"{tool}.runfiles", folder)
        for program in [folder / "tool", folder / "tool.runfiles/_main/runtime/tool"]:
            self.assertRegex(run("ldd", program), f"libstdc...so.6 => {folder}")
            self.assertEqual(run(program), "2 destroyed\n")

    def assert_lto_runs_on_the_bare_worker(self, feature: str, *targets: str) -> None:
        build = ["-c", "opt", f"--features={feature}", "//kinds:static", "//kinds:shared_library", *targets]
        local = self.project.bazel("build", *build)
        run(self.project.output("kinds/static"))
        self.assertNotIn(" answer", run("nm", self.project.output("kinds/static")))
        self.project.attempt("clean")
        with remote() as address:
            executed = self.project.bazel("build", f"--remote_executor={address}", *build)
        self.assertEqual(executed.runners, {"remote"})
        self.assertEqual(executed.linked, local.linked)

    def assert_optimises_by_a_profile(self) -> None:
        counts = scratch()
        build = ["build", "-c", "opt", "--features=lto", "//kinds:twins"]
        self.project.bazel(*build, f"--fdo_instrument={counts}")
        run(self.project.output("kinds/twins"))
        base = Path(self.project.attempt("info", "output_base").stdout.strip())
        profdata = next(base.glob("external/*held_cc_host/pinned/bin/llvm-profdata"))
        run(profdata, "merge", "-o", counts / "twins.profdata", *counts.glob("*.profraw"))
        self.project.bazel(*build, f"--fdo_optimize={counts / 'twins.profdata'}")
        self.assertIn(".text.hot.", self.project.output("kinds/twins.map").read_text())
        self.assertIn("apart", run(self.project.output("kinds/twins")))

    def test_gcc(self) -> None:
        self.project.use_lock(pin(*GCC))
        self.project.bazel("test", "//:hello_reproduces", "//kinds:replaces_new")
        self.assert_brings_its_runtime()
        self.assert_sanitizers_fail("asan", "ubsan")
        self.assert_covers_lines()
        self.assert_serves_other_rule_sets()
        for name in RULE_SETS:
            self.assertIn(
                "sysroot/runtime/libstdc++", run("ldd", self.project.output(f"rule_sets/{name}").resolve())
            )
        messages = self.project.fails("build", "--fission=yes", "//kinds:twins.dwp")
        self.assertIn("no archive of the toolchain's lock file has dwp", messages)
        self.assert_lto_runs_on_the_bare_worker("lto")
        self.project.bazel("build", "--features=lto", "//rule_sets:answer")
        archive = self.project.output("rule_sets/libanswer.a")
        self.assertIn("answer in answer", run("nm", "--print-armap", archive))

    @is_slow
    def test_musl_from_an_archive_of_the_users(self) -> None:
        folder = scratch()
        for source, name in [("/usr/include", "include"), ("/usr/lib", "lib")]:
            shutil.copytree(f"{source}/x86_64-linux-musl", folder / "usr" / name)
        archive = folder / "musl.tar.gz"
        run("tar", "--create", "--auto-compress", "--file", archive, "usr", cwd=folder)
        lock = json.loads(pin(*GCC).read_text())
        host = lock["hosts"][0]
        host["archives"].append({"url": archive.as_uri(), "sha256": sha256(archive), "folder": "musl"})
        host["flags"] = ["--sysroot=$PACKAGES/musl"]
        (folder / "lock").write_text("\ufeff" + json.dumps(lock, indent=1), newline="\r\n")
        self.project.use_lock(folder / "lock")
        self.project.bazel("build", f"--distdir={folder}", "--features=fully_static_link", "//kinds:twins")
        self.assertEqual(run(self.project.output("kinds/twins")), "8 8 apart redacted\n")
        self.assertIn("__init_tp", run("nm", self.project.output("kinds/twins")))

    @is_slow
    def test_clang(self) -> None:
        self.project.use_lock(pin(*CLANG))
        self.assert_sanitizers_fail("asan")
        self.assert_serves_other_rule_sets()
        self.assert_checks_headers(is_clang=True)
        build = ["-c", "dbg", "--fission=yes", "//:hello.stripped", "//:hello.dwp", "//kinds:preprocessed"]
        local = self.project.bazel("build", *build)
        self.project.attempt("clean")
        with remote() as address:
            executed = self.project.bazel("build", f"--remote_executor={address}", *build)
        self.assertEqual(executed.runners, {"remote"})
        self.assertEqual(executed.outputs, local.outputs)
        self.assert_gdb_debugs("twins_fission_files", "--fission=yes")
        self.assert_lto_runs_on_the_bare_worker("lto", "//:hello_report")
        self.assert_lto_runs_on_the_bare_worker("thin_lto")
        self.assert_optimises_by_a_profile()

    @unittest.skipUnless("HELD_TEST_BAZEL" in os.environ, "it is slow, and runs with HELD_TEST_BAZEL")
    def test_clangs_runtime_checks_and_modules(self) -> None:
        self.project.use_lock(pin(*CLANG))
        self.assert_brings_its_runtime()
        self.assert_sanitizers_fail("msan")
        self.project.bazel("run", "--features=lto", "//kinds:wrong_type")
        self.project.bazel("test", "--features=cfi", "//:greeting_test", "//kinds:wrong_type")
        self.assertEqual(attempt(self.project.output("kinds/wrong_type")).returncode, -signal.SIGILL)
        self.assert_covers_lines()
        self.assert_builds_modules()
