"""What every toolchain must do, whether its compiler is the machine's or a pinned one."""

import json
import os
import re
import unittest

from harness import Project, attempt, run, scratch

RULE_SETS = ["rules_foreign_cc", "rules_go", "rules_rust"]

FINDINGS = {
    "asan": "heap-buffer-overflow",
    "lsan": "detected memory leaks",
    "msan": "use-of-uninitialized-value",
    "tsan": "data race",
    "ubsan": "signed integer overflow",
}
LLVM_COVERAGE = ["--experimental_use_llvm_covmap", "--experimental_generate_llvm_lcov"]


def line_counts(report: str) -> dict[tuple[str, int], int]:
    """How often each line ran, from GCC's JSON, gcov's older text or lcov's."""
    counts: dict[tuple[str, int], int] = {}
    source = ""
    decoder = json.JSONDecoder()
    while report.startswith("{"):
        unit, end = decoder.raw_decode(report)
        report = report[end:].lstrip()
        for file in unit["files"]:
            counts |= {(file["file"], line["line_number"]): line["count"] for line in file["lines"]}
    for line in report.splitlines():
        if found := re.fullmatch(r"(?:file|SF):(.*)", line):
            source = found[1]
        elif found := re.fullmatch(r"(?:lcount|DA):(\d+),(\d+)", line):
            counts[source, int(found[1])] = int(found[2])
    return counts


class ToolchainCase(unittest.TestCase):
    project: Project

    def assert_serves_other_rule_sets(self) -> None:
        self.project.bazel("build", "--features=icf_safe", *[f"//rule_sets:{name}" for name in RULE_SETS])
        for name in RULE_SETS:
            program = self.project.output(f"rule_sets/{name}")
            self.assertEqual(run(program), "42\n")
            self.assertIn(b"Linker: held", program.read_bytes())
        self.assertNotRegex(run("readelf", "--dynamic", self.project.output("rule_sets/rules_go")), r"[\[:]/")
        refused = [f"//rule_sets:{name}_with_host_library" for name in RULE_SETS]
        messages = self.project.fails("build", "--keep_going", *refused)
        self.assertEqual(messages.count("--hermetic forbids reading /usr/lib"), len(RULE_SETS), messages)
        self.assertEqual(messages.count('>>> add `libraries = [":libz.so.1"]`'), len(RULE_SETS), messages)

    def assert_sanitizers_fail(self, *names: str) -> None:
        self.project.bazel("build", *[f"//kinds:{name}" for name in names])
        for name in names:
            # GCC 12's runtimes cannot cope with as many random address bits as newer kernels use.
            result = attempt("setarch", "--addr-no-randomize", self.project.output(f"kinds/{name}"))
            self.assertIn(FINDINGS[name], result.stderr)
            self.assertNotEqual(result.returncode, 0, name)

    def assert_covers_lines(self, *flags: str) -> None:
        tools = [f"--coverage_{kind}_generator=//covered:keep_counts" for kind in ["output", "report"]]
        self.project.bazel("coverage", *tools, *flags, "//covered:sign_test")
        report = self.project.folder / "bazel-testlogs/covered/sign_test/coverage.dat"
        counts = line_counts(report.read_text())
        expected = {("sign.cc", 4): 3, ("sign.cc", 5): 0, ("sign.cc", 7): 3, ("sign.h", 4): 3}
        self.assertEqual({key: counts.get((f"covered/{key[0]}", key[1])) for key in expected}, expected)

    def assert_has_one_runtime(self, *flags: str) -> list[str]:
        """Gives the paths of the C++ library and the unwinder, as the tests loaded them."""
        self.project.bazel("test", *flags, "//runtime:all")
        self.assertLess(self.project.output("runtime/plugin.so").stat().st_size, 20_000)
        self.assertNotIn(
            "c++", run("readelf", "--dynamic", self.project.output("runtime/static_runtime_libraries"))
        )
        loaded = []
        self.assertIn(
            "c++.so", run("readelf", "--dynamic", self.project.output("runtime/dynamic_despite_the_feature"))
        )
        for name in ["dynamic", "named", "static", "with_a_flag_of_gxx"]:
            log = (self.project.folder / f"bazel-testlogs/runtime/{name}/test.log").read_text()
            paths = re.findall("^loaded (.*)", log, re.MULTILINE)
            self.assertEqual(len(paths), 2, log)
            loaded += paths
        return loaded

    def assert_optimises_across_files(self, *flags: str) -> None:
        self.project.bazel("test", "-c", "opt", *flags, "//kinds:static", "//kinds:shared_library")
        self.assertNotIn(" answer", run("nm", self.project.output("kinds/static")))

    def assert_builds_modules(self) -> None:
        with self.subTest("C++20 modules"):
            if "HELD_TEST_BAZEL" not in os.environ:
                self.skipTest("they need Bazel 9, in HELD_TEST_BAZEL")
            self.project.bazel("test", "--experimental_cpp_modules", "//modules:words_test")

    def assert_gdb_debugs(self, rule: str, *flags: str) -> None:
        """With nothing but what a held_debug_files gives."""
        self.project.bazel("build", "-c", "dbg", *flags, f"//kinds:{rule}")
        folder = scratch()
        outputs = [self.project.output(f"kinds/{rule}{rest}") for rest in ["/twins", ".debug"]]
        run("cp", "--recursive", "--dereference", *outputs, folder)
        self.assertNotIn(".debug_", run("readelf", "--sections", folder / "twins"))
        setting = f"--init-eval-command=set debug-file-directory {rule}.debug"
        commands = [f"--eval-command={command}" for command in ["break called_b", "run", "print x"]]
        self.assertIn("$1 = 1", run("gdb", "--batch", setting, *commands, "twins", cwd=folder))

    def assert_checks_headers(self, is_clang: bool) -> None:
        """Each faulty target builds without the feature, and fails with it."""
        faults = {"parse_headers": ("not_self_contained", "lacks_an_include.h:1")}
        if is_clang:
            faults["layering_check"] = (
                "skips_a_layer",
                "does not depend on a module exporting 'headers/inner.h'",
            )
        else:
            messages = self.project.fails("build", "--features=layering_check", "//headers:sound")
            self.assertIn("--features=layering_check needs Clang", messages)
        targets = [f"//headers:{target}" for target, _ in faults.values()]
        self.project.bazel("build", *targets)
        checked = ["--process_headers_in_dependencies", *[f"--features={feature}" for feature in faults]]
        self.project.bazel("build", *checked, "//headers:sound", "//headers:outer")
        messages = self.project.fails("build", "--keep_going", *checked, *targets)
        for _, message in faults.values():
            self.assertIn(message, messages)
        self.assertIn("unused variable", self.project.fails("build", "//headers:uses_a_vendor"))
        self.project.bazel("build", "--features=external_include_paths", "//headers:uses_a_vendor")
