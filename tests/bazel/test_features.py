"""The toolchain's features and rules, and what an edit does and does not rebuild."""

import json
import os
import shutil
import tomllib
from pathlib import Path

from checks import ToolchainCase
from harness import Project, attempt, run, sha256


class Features(ToolchainCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.project = Project().use_static_held()
        cls.addClassCleanup(cls.project.stop)

    def symbols(self, name: str) -> dict[str, str]:
        """The address of each."""
        lines = run("nm", "--defined-only", self.project.output(name)).splitlines()
        return {line.split()[-1]: line.split()[0] for line in lines}

    def test_opt_collects_and_folds_safely_and_features_switch_that(self) -> None:
        build = self.project.bazel(
            "build", "-c", "opt", *[f"//kinds:twins{s}" for s in ["", "_all", "_plain"]]
        )
        for name, collects, folds, printed in [
            ("twins", True, True, "8 8 apart redacted\n"),
            ("twins_all", True, True, "8 8 folded redacted\n"),
            ("twins_plain", False, False, "8 8 apart redacted\n"),
        ]:
            symbols = self.symbols(f"kinds/{name}")
            self.assertEqual("unused" not in symbols, collects, name)
            self.assertEqual(symbols["called_a"] == symbols["called_b"], folds, name)
            self.assertEqual(run(self.project.output(f"kinds/{name}")), printed)
        for traced in ["lib/crtn.o", ".text.unused", ".text.taken_b"]:
            self.assertIn(traced, build.messages)
        self.assertIn("called_a", self.project.output("kinds/twins.map").read_text())
        self.assertNotIn("libstdc++", run("readelf", "--dynamic", self.project.output("kinds/twins")))

    def test_an_edit_to_dead_code_leaves_the_binary_and_its_test_cached(self) -> None:
        test = ("test", "-c", "opt", "--dynamic_mode=off", "//:greeting_test")
        self.project.bazel(*test)
        before = sha256(self.project.output("greeting_test"))
        self.project.edit("greeting.cc", 'address("Goodbye", name)', 'address("So long", name + name)')
        build = self.project.bazel(*test)
        self.assertEqual(sorted(action.mnemonic for action in build.actions), ["CppCompile", "CppLink"])
        self.assertEqual(sha256(self.project.output("greeting_test")), before)
        self.assertIn("(cached) PASSED", build.messages)

    def test_an_edit_to_a_body_relinks_no_dependent(self) -> None:
        def relinked(old: str, new: str) -> list[str]:
            self.project.edit("kinds/answer.c", old, new)
            return sorted(link.target for link in self.project.bazel("test", "//kinds:dynamic").links)

        self.project.bazel("test", "//kinds:dynamic")
        self.assertEqual(relinked("42 + asked++", "asked++ ? asked * 3 : 42"), ["//kinds:answer"])
        self.assertEqual(relinked("int asked;", "int asked, more;"), ["//kinds:answer", "//kinds:dynamic"])

    def test_a_change_to_the_linker_or_the_sysroot_relinks(self) -> None:
        folder = self.project.folder
        run(folder / "held", "sysroot", "--cc=gcc", folder / "root")
        self.project.write(
            "root/BUILD.bazel",
            'filegroup(name = "root", srcs = glob(["**"]), visibility = ["//visibility:public"])',
        )
        self.project.configure(toolchain='held.toolchain(sysroot = "//root")')
        self.addCleanup(shutil.rmtree, folder / "root")
        self.addCleanup(self.project.configure)
        self.project.bazel("test", "//kinds:static")
        for name in ["held", "root/lib/crtn.o"]:
            with (folder / name).open("ab") as file:
                file.write(bytes(8))
            actions = self.project.bazel("build", "//kinds:static").actions
            self.assertEqual([action.mnemonic for action in actions], ["CppLink"], name)

    def test_a_host_library_must_be_named(self) -> None:
        messages = self.project.fails(
            "build", "--keep_going", "//kinds:host_library", "//kinds:missing_library"
        )
        self.assertIn("--hermetic forbids reading /usr/lib", messages)
        for library in ["z", ":libz.so.1"]:
            self.assertIn(f'add `libraries = ["{library}"]` to held.toolchain()', messages)
        self.assertNotIn("--allow-root", messages)
        self.project.configure(toolchain='held.toolchain(libraries = [":libz.so.1"])')
        self.addCleanup(self.project.configure)
        self.project.bazel("build", "//kinds:host_library")
        self.assertIn("libz.so.1", run("readelf", "--dynamic", self.project.output("kinds/host_library")))

    def test_other_rule_sets_link_by_held(self) -> None:
        self.assert_serves_other_rule_sets()

    def test_headers_are_checked(self) -> None:
        self.assert_checks_headers(is_clang=False)

    def test_each_sanitizer_fails_at_its_fault(self) -> None:
        self.assert_sanitizers_fail("asan", "lsan", "tsan", "ubsan")

    def test_a_feature_that_gcc_lacks_is_refused_by_name(self) -> None:
        self.assertIn("the feature msan needs Clang", self.project.fails("build", "//kinds:msan"))

    def test_coverage_counts_each_line(self) -> None:
        self.assert_covers_lines()

    def test_a_process_has_one_runtime(self) -> None:
        self.assert_has_one_runtime()

    def test_lto_needs_no_lock(self) -> None:
        self.assert_optimises_across_files("--copt=-flto=auto", "--linkopt=-flto=auto")

    def test_lto_keeps_the_checks(self) -> None:
        self.project.bazel("build", "-c", "opt", "--features=lto", "//kinds:ubsan", "//kinds:buffer")
        self.assertNotEqual(attempt(self.project.output("kinds/ubsan")).returncode, 0)
        self.assertIn("__stack_chk_fail", run("nm", "--dynamic", self.project.output("kinds/buffer")))

    def test_what_gnu_ld_allows_links_and_runs(self) -> None:
        self.project.bazel("test", "//kinds:nested_function")

    def test_a_genrule_gets_the_tools(self) -> None:
        self.project.bazel("build", "//kinds:by_make_variables")
        self.assertLess({"answer", "main"}, self.symbols("kinds/by_make_variables.o").keys())

    def test_a_static_library_may_not_define_a_name_twice(self) -> None:
        # Bazel 7 has the rule built in, and the stand-in for rules_cc lacks it.
        load = 'load("@rules_cc//cc:cc_static_library.bzl", "cc_static_library")\n'
        self.project.write(
            "archives/BUILD.bazel",
            (load if "HELD_TEST_BAZEL" in os.environ else "")
            + 'cc_static_library(name = "once", deps = ["//kinds:answer", "//kinds:main"])\n'
            + 'cc_static_library(name = "twice", deps = ["//kinds:answer", "//kinds:wrong"])\n',
        )
        flags = ["--experimental_cc_static_library", "--nocheck_visibility"]
        self.project.bazel("build", *flags, "//archives:once")
        self.assertIn(">>> answer is in ", self.project.fails("build", *flags, "//archives:twice"))

    def test_the_variables_of_rules_cc_still_apply(self) -> None:
        variables = ['BAZEL_CONLYOPTS=-O1:-DNAME="a%:b"', "BAZEL_LINKLIBS=-l%:libstdc++.a:-lm"]
        flags = [f"--repo_env={variable}" for variable in variables]
        self.assertIn('-DNAME="a:b"', self.project.attempt("aquery", *flags, "//kinds:answer").stdout)
        self.project.bazel("test", *flags, "//:greeting_test", "--dynamic_mode=off")
        needed = run("readelf", "--dynamic", self.project.output("greeting_test"))
        self.assertNotIn("libstdc++", needed)
        self.assertIn("libm.so", needed)

    def test_fission_gives_an_index_and_no_absolute_path(self) -> None:
        self.project.bazel("build", "-c", "dbg", "--fission=yes", "//kinds:twins", "//kinds:twins.stripped")
        binary = self.project.output("kinds/twins")
        self.assertIn(".gdb_index", run("readelf", "--sections", binary))
        answer = run("gdb", "--batch", "-ex", "info line called_b", binary, cwd=self.project.folder)
        self.assertIn('Line 6 of "kinds/twins.c"', answer)
        for place in [str(self.project.home), "/proc/self"]:
            self.assertNotIn(place.encode(), binary.read_bytes())
        stripped = self.project.output("kinds/twins.stripped")
        self.assertNotIn(".debug_", run("readelf", "--sections", stripped))
        self.assertIn("apart", run(stripped))

    def test_gdb_reads_the_debug_files_of_a_stripped_binary(self) -> None:
        self.assert_gdb_debugs("twins_files")
        self.assert_gdb_debugs("twins_fission_files", "--fission=yes")
        messages = self.project.fails("build", "--linkopt=-Wl,--separate-debug-file", "//kinds:twins")
        self.assertIn("use the rule held_debug_files", messages)

    def test_attestations_name_the_file_that_ships(self) -> None:
        self.project.bazel("build", "//kinds:twins_attestation", "//kinds:twins_files")
        statement = json.loads(self.project.output("kinds/twins_attestation.intoto.json").read_text())
        shipped = self.project.output("kinds/twins_files/twins")
        name = "bazel-out/k8-fastbuild/bin/kinds/twins_files/twins"
        self.assertEqual(statement["subject"], [{"name": name, "digest": {"sha256": sha256(shipped)}}])
        self.assertIn("libc.so.6", self.project.output("kinds/twins_attestation.spdx.json").read_text())

    def test_a_profile_orders_the_binary(self) -> None:
        for first, second in [("_Z8greeting", "_Z8farewell"), ("_Z8farewell", "_Z8greeting")]:
            string = "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
            self.project.write("hello.callgraph", f"{first}{string} {second}{string} 9\n")
            self.project.bazel("build", "-c", "opt", "--linkopt=-Wl,--no-gc-sections", "//:hello")
            symbols = self.symbols("hello")
            self.assertLess(symbols[first + string], symbols[second + string])

    def test_records_describe_the_binary(self) -> None:
        self.project.bazel(
            "build", "//:hello", "//:hello_record", "//:hello_report", "--output_groups=+traces"
        )
        binary = self.project.output("hello")
        manifest = tomllib.loads(self.project.output("hello_record.link/hello.manifest.toml").read_text())
        self.assertEqual(manifest["output"]["sha256"], sha256(binary))
        self.assertEqual([file["path"] for file in manifest["input"] if file["path"].startswith("/")], [])
        self.assertIn("main", self.project.output("hello_record.link/hello.map").read_text())
        self.assertTrue(json.loads(self.project.output("hello_record.trace.json").read_text()))
        self.assertIn("greeting", self.project.output("hello_record.log.jsonl").read_text())
        report = self.project.output("hello_report.json").read_text()
        self.assertEqual(json.loads(report)["size"], binary.stat().st_size)
        self.assertIn('"//:greeting"', report)
        self.assertIn("<title>held report", self.project.output("hello_report.html").read_text())

    def test_a_link_that_writes_its_manifest_is_not_run_again(self) -> None:
        build = self.project.bazel("build", "--features=generate_manifest", "//:hello_report")
        self.assertEqual(
            {action.mnemonic for action in build.actions} - {"CppCompile"}, {"CppLink", "HeldReport"}
        )
        manifest = tomllib.loads(self.project.output("hello.map").read_text())
        self.assertEqual(manifest["output"]["path"], "bazel-out/k8-fastbuild/bin/hello")
        self.assertIn("(RELR)", run("readelf", "--dynamic", self.project.output("hello")))

    def test_a_record_can_be_replayed_in_the_execution_root(self) -> None:
        self.project.bazel("build", "-c", "opt", "//:hello_record")
        root = Path(self.project.attempt("info", "execution_root").stdout.strip())
        held, manifest = (
            self.project.folder / "held",
            self.project.output("hello_record.link/hello.manifest.toml"),
        )
        self.assertIn("hello reproduces", run(held, "verify", manifest, cwd=root))
        self.assertIn("collected", run(held, "explain", manifest, "farewell*", cwd=root))
        self.project.write("ci.toml", manifest.read_text().replace("GCC: (", "Another GCC: ("))
        answer = self.project.attempt("run", "-c", "opt", "//:hello_record", "--", "ci.toml")
        self.assertIn("B used another compiler", answer.stdout, answer.stderr)

    def test_a_binary_over_budget_fails_with_its_sizes(self) -> None:
        messages = self.project.fails("test", "//kinds:over_budget")
        self.assertIn("its budget is 1024", messages)
        self.assertIn("libc.a", messages)

    def test_a_gate_on_growth_takes_any_file(self) -> None:
        self.project.bazel("test", "//kinds:stripped_is_no_larger")
        self.assertIn("the limit is 5%", self.project.fails("test", "//kinds:has_grown"))
