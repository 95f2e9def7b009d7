"""The fingerprint of the machine's compiler: it covers all that a compile reads and runs."""

import json
import re
import shutil
import unittest
from pathlib import Path

from harness import Project, is_slow, run, scratch

# What a compile may open that the fingerprint does not list, each with the reason.
UNLISTED = {
    r"/(dev|proc|sys|tmp/cc)[^ ]*": "these are the kernel's, or the compile's own",
    r"/etc/ld\.so\.cache": "the libraries that it leads to are listed",
    r"/(etc|usr/lib)/(os-release|lsb-release|debian_version)": "the commands that Clang derives from it are listed",
    r"/(etc/localtime|usr/share/zoneinfo/.*)": "dates are redacted",
}


def write_script(path: Path, command: str) -> None:
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)


class Fingerprint(unittest.TestCase):
    project: Project

    @classmethod
    def setUpClass(cls) -> None:
        cls.project = Project().use_static_held()
        cls.addClassCleanup(cls.project.stop)

    def use(self, compiler: Path | str) -> None:
        self.project.configure(toolchain=f'held.toolchain(compiler = "{compiler}")')

    def listed_files(self) -> set[Path]:
        fingerprint = next((self.project.home / "out/external").glob("*held_cc_host/fingerprint.txt"))
        paths = re.findall(r"^[0-9a-f]{64}  (.*)", fingerprint.read_text(), re.MULTILINE)
        return {Path(path).resolve() for path in paths}

    def files_of_a_compile(self) -> set[Path]:
        """Runs Bazel's own command under strace, and gives the machine's files that it opened or started."""
        self.project.bazel("build", "//:greeting")
        answer = self.project.attempt("aquery", "--output=jsonproto", "mnemonic(CppCompile, //:greeting)")
        action = json.loads(answer.stdout)["actions"][0]
        command = [re.sub("^bazel-out/.*", f"{scratch()}/out", word) for word in action["arguments"]]
        log = scratch() / "log"
        tracer = [
            "strace",
            "--follow-forks",
            "--successful-only",
            "--trace=execve,open,openat",
            f"--output={log}",
        ]
        run(*tracer, "env", "--ignore-environment", "PATH=/bin:/usr/bin", *command, cwd=self.project.folder)
        files = set()
        for path, rest in re.findall(
            r'"(/[^"]*)"(.*)', log.read_text().partition(f'execve("{command[0]}"')[2]
        ):
            is_input = Path(path).is_file() and "O_CREAT" not in rest
            if is_input and not any(re.fullmatch(pattern, path) for pattern in UNLISTED):
                files.add(Path(path).resolve())
        return files | {Path(command[0]).resolve()}

    def assert_each_change_compiles_again(self, changes: dict[Path, str]) -> None:
        build = ["build", f"--disk_cache={scratch()}", "//rule_sets:answer"]
        self.project.bazel(*build)
        for path, text in changes.items():
            with path.open("a") as file:
                file.write(text)
            actions = self.project.bazel(*build).actions
            runners = [action.runner for action in actions if action.mnemonic == "CppCompile"]
            self.assertEqual(["sandbox" in runner for runner in runners], [True], path)

    def assert_lists_all_that_a_compile_uses(self) -> None:
        used = self.files_of_a_compile()
        self.assertGreater(len(used), 50)
        self.assertEqual(used - self.listed_files(), set())

    def test_gcc_behind_wrappers(self) -> None:
        machine = scratch()
        (machine / "include").mkdir()
        (machine / "include/settings.h").write_text("")
        write_script(machine / "gcc", f"gcc -B{machine} -isystem {machine}/include -include settings.h")
        write_script(machine / "as", "/usr/bin/as")
        self.use(machine / "gcc")
        changes = {machine / name: "\n" for name in ["gcc", "as", "include/settings.h", "include/new.h"]}
        specs = run("gcc", "-dumpspecs")
        self.assert_each_change_compiles_again(changes | {machine / "specs": specs})
        self.assert_lists_all_that_a_compile_uses()

    @is_slow
    def test_a_new_file_that_is_found_first_takes_the_place_of_the_old_one(self) -> None:
        machine = scratch()
        flags = [f"-L{machine}/{name} -isystem {machine}/{name}/include" for name in ["first", "second"]]
        write_script(machine / "gcc", f"gcc {' '.join(flags)}")
        (machine / "first").mkdir()
        self.project.configure(toolchain=f'held.toolchain(compiler = "{machine}/gcc", libraries = ["found"])')
        self.project.write(
            "found/main.c",
            '#include <found.h>\n#include <stdio.h>\nextern int found;\nint main() { printf("%d %d", FOUND, found); }',
        )
        self.project.write(
            "found/BUILD.bazel",
            'load("@rules_cc//cc:defs.bzl", "cc_binary")\ncc_binary(name = "found", srcs = ["main.c"], linkopts = ["-lfound"])',
        )

        def add_header(folder: str, number: int) -> None:
            (machine / folder / "include").mkdir(parents=True)
            (machine / folder / "include/found.h").write_text(f"#define FOUND {number}\n")

        def add_library(folder: str, number: int) -> None:
            (machine / "found.c").write_text(f"int found = {number};")
            run("gcc", "-c", "found.c", cwd=machine)
            run("ar", "rc", f"{folder}/libfound.a", "found.o", cwd=machine)

        def printed() -> str:
            self.project.bazel("build", "//found")
            return run(self.project.output("found/found"))

        add_header("second", 1)
        add_library("second", 1)
        self.assertEqual(printed(), "1 1")
        add_library("first", 2)
        self.assertEqual(printed(), "1 2")
        add_header("first", 2)
        self.assertEqual(printed(), "2 2")

    @is_slow
    def test_clang_with_configuration_files(self) -> None:
        machine = scratch()
        real = Path(shutil.which("clang-19") or "").resolve()
        (machine / "bin").mkdir()
        (machine / "lib").symlink_to(real.parent.parent / "lib")
        shutil.copy(real, machine / "bin/clang")
        (machine / "bin/more").write_text("")
        self.use(machine / "bin/clang")
        self.assert_each_change_compiles_again(
            {machine / "bin/clang.cfg": "@more\n", machine / "bin/more": "-DA\n"}
        )
        self.assert_lists_all_that_a_compile_uses()
