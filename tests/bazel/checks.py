"""What every toolchain must do, whether its compiler is the machine's or a pinned one."""

import unittest

from harness import Project, run, scratch

RULE_SETS = ["rules_foreign_cc", "rules_go", "rules_rust"]


class ToolchainCase(unittest.TestCase):
    project: Project

    def assert_serves_other_rule_sets(self) -> None:
        self.project.bazel("build", "--features=icf_safe", *[f"//rule_sets:{name}" for name in RULE_SETS])
        for name in RULE_SETS:
            program = self.project.output(f"rule_sets/{name}")
            self.assertEqual(run(program), "42\n")
            self.assertIn(b"Linker: held", program.read_bytes())
        self.assertNotIn("PATH", run("readelf", "--dynamic", self.project.output("rule_sets/rules_go")))
        refused = [f"//rule_sets:{name}_with_host_library" for name in RULE_SETS]
        messages = self.project.fails("build", "--keep_going", *refused)
        self.assertEqual(messages.count("--hermetic forbids reading /usr/lib"), len(RULE_SETS), messages)
        self.assertEqual(messages.count('>>> add `libraries = [":libz.so.1"]`'), len(RULE_SETS), messages)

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
