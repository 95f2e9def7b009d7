"""held's toolchain beside the one that Bazel finds by itself: the same actions with the same flags, but for those named here.

That toolchain is Bazel 7's own, or with HELD_TEST_BAZEL that of the real rules_cc.
"""

import json
import re
import shutil
import unittest
from dataclasses import dataclass

from harness import Project, is_slow

MODES = [
    [],
    ["-c", "dbg", "--fission=yes"],
    ["-c", "opt"],
    ["-c", "opt", "--force_pic", "--fdo_instrument=/counts"],
    ["-c", "opt", "--cs_fdo_instrument=/counts"],
    ["--collect_code_coverage", "--instrumentation_filter=//"],
]

# Each difference has a pattern of the flags that only their toolchain passes, and one of those that only held's does.
# A flag with MNEMONIC: before it may differ in that kind of action only.
DIFFERENCES = {
    "held is the link's tool, and reads only its sysroot": (
        r"-fuse-ld=.*|-B/usr/.*bin|-pass-exit-codes",
        r"-Wl,-(config|sysroot|build-system)=.*|-Wl,-hermetic|-[BL]external/.*",
    ),
    "the default libraries end the link, as needed": (r"-Wl,-(push|pop)-state", r"-Wl,-as-needed"),
    "held-c++ would add the C++ library a second time": ("", r"-nostdlib\+\+"),
    "C++17 is rules_cc's default, and C++14 was Bazel 7's": (r"-std=c\+\+14", r"-std=c\+\+17"),
    "LTO runs the compiler from held": ("", r"-Wl,-(lto-compiler|allow-file)=.*"),
    "held is asked to allow what GNU ld does": ("", r"-Wl,-zexecstack-if-needed|-Wl,-undefined-version"),
    "-Werror spares the flags that a later step has no use for": ("", r"-Qunused-arguments"),
    "a sanitizer's finding is fatal after LTO too": ("", r"CppLink:-fno-sanitize-recover=all"),
    "every output has a build ID": ("", r"-Wl,-build-id"),
    "safe folding is on with -c opt": ("", r"-Wl,-icf=safe"),
    "the machine's loader reads packed relocations": ("", r"-Wl,-zpack-relative-relocs"),
    "dependents link against a stub": (
        r"-l\w+_Sliblibrary.*",
        r"-Wl,-(interface-library|soname)=.*|.*\.ifso",
    ),
    "a shared library has a map too": ("", r"-Wl,-Map=.*\.so\.map"),
    "a soname may hold a comma, so it goes through -Xlinker": (r"-Wl,-soname|-Wl,\w+\.so", ""),
    "the assembler is the one of the fingerprint": ("", r"-B/usr/bin/"),
    "no object names the folder of its build": (
        "",
        r"-ffile-(compilation-dir|prefix-map)=.*|-Xclang|-fmodule-map-file-home-is-cwd",
    ),
    "gdb needs more with --fission": ("", r"-ggnu-pubnames|-gdwarf-4"),
    "Bazel's built-in coverage spells out --coverage": (r"--coverage", r"-fprofile-arcs|-ftest-coverage"),
    "a header is parsed by compiling an empty file, with no wrapper": (
        r"-xc(\+\+)?-header|-fsyntax-only",
        r"-include|-c|-xc|.*/empty\.cc",
    ),
    "modules are scanned with no wrapper": ("", r"-format=p1689|--|.*/clang-19"),
    "a scan sees the macros that the compile will": ("", r"CppDepsScanning:-fPIC"),
    "with Clang, -iquote would undo external_include_paths": (r"-iquote", r"-I"),
    "ThinLTO's flags are one word each": (
        r"-Xclang|-Wl,-plugin-opt|-Wl,(thinlto-|obj-path=).*|-x|ir|-o|.*\.o",
        r"-Wl,-plugin-opt=.*|-o.*\.o|-xir",
    ),
    "ThinLTO is hardened as other builds are": ("", r"-U_FORTIFY_SOURCE"),
}
ONLY_THEIRS = re.compile("|".join(theirs for theirs, _ in DIFFERENCES.values()))
ONLY_OURS = re.compile("|".join(ours for _, ours in DIFFERENCES.values()))

# The features of theirs that held refuses by name.
REFUSED = {"libtool", "static_link_cpp_runtimes"}
REFUSED_WITH_GCC = {"cpp_modules", "serialized_diagnostics_file", "thin_lto"}

TARGETS = """
cc_library(name = "library_{name}", srcs = ["a.c", "b.cc", "c.S"], hdrs = ["d.h"], defines = ["D"], features = {features})
cc_binary(name = "shared_{name}.so", srcs = ["a.c"], linkshared = True, features = {features})
cc_binary(name = "program_{name}", linkstatic = False, deps = ["library_{name}"], features = {features})
"""
LOADS = 'load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")\n'


@dataclass(frozen=True, order=True)
class Step:
    target: str
    mnemonic: str
    output: str


def plain_flags(arguments: list[str]) -> set[str]:
    """Each flag for the linker stands alone, with one dash."""
    flags = set()
    words = iter(arguments[1:])
    for word in words:
        if word == "-Xlinker":
            for_linker = [next(words)]
        elif word.startswith("--for-linker="):
            for_linker = [word.partition("=")[2]]
        elif word.startswith("-Wl,"):
            for_linker = word.split(",")[1:]
        else:
            flags.add(re.sub(r"external/[^/]*/module\.modulemap", "module.modulemap", word))
            continue
        flags |= {"-Wl," + re.sub("^--", "-", flag) for flag in for_linker}
    return flags


def unexplained(step: Step, flags: set[str], named: re.Pattern[str]) -> set[str]:
    return {
        flag for flag in flags if not (named.fullmatch(flag) or named.fullmatch(f"{step.mnemonic}:{flag}"))
    }


class Parity(unittest.TestCase):
    project: Project

    @classmethod
    def setUpClass(cls) -> None:
        cls.project = Project().use_static_held()
        cls.addClassCleanup(cls.project.stop)
        for name in ["a.c", "b.cc", "c.S", "d.h"]:
            cls.project.write(f"modes/{name}", "")
            cls.project.write(f"features/{name}", "")
        cls.project.write("modes/BUILD.bazel", LOADS + TARGETS.format(name="", features=[]))

    def steps(self, *arguments: str) -> tuple[dict[Step, set[str]], str]:
        """The flags of each action, and what Bazel said."""
        query = ["aquery", "--output=jsonproto", "--include_param_files", "--keep_going"]
        result = self.project.attempt(*query, *arguments)
        graph = json.loads(result.stdout or "{}")
        labels = {target["id"]: target["label"] for target in graph.get("targets", [])}
        names = {fragment["id"]: fragment["label"] for fragment in graph.get("pathFragments", [])}
        files = {artifact["id"]: names[artifact["pathFragmentId"]] for artifact in graph.get("artifacts", [])}
        steps = {}
        for action in graph.get("actions", []):
            if "arguments" in action:
                step = Step(labels[action["targetId"]], action["mnemonic"], files[action["primaryOutputId"]])
                steps[step] = plain_flags(action["arguments"])
        self.assertTrue(steps, result.stderr)
        return steps, result.stderr

    def write_a_target_for_each_feature(self) -> None:
        base = self.project.home / "out/external"
        configuration = next(base.glob("*local_config_cc/cc_toolchain_config.bzl")).read_text()
        targets = LOADS
        for name, rest in set(re.findall(r'feature\(\s*name = "(\w+)",?\s*(enabled = True)?', configuration)):
            # Bazel 7 crashes if these are asked for by name, so MODES has their flags.
            if name.endswith("fdo_instrument"):
                continue
            request = "-" + name if rest else name
            targets += TARGETS.format(name=request, features=[request])
        self.project.write("features/BUILD.bazel", targets)

    def compare(self, compiler: str, refused: set[str]) -> None:
        choice = f"--repo_env=CC={shutil.which(compiler)}"
        queries = [[choice, *mode, "//modes:all"] for mode in MODES]
        self.project.configure(toolchain="")
        theirs = [self.steps(*query)[0] for query in queries]
        self.write_a_target_for_each_feature()
        queries.append([choice, "--process_headers_in_dependencies", "//features:all"])
        theirs.append(self.steps(*queries[-1])[0])

        self.project.configure()
        differences: dict[str, Step] = {}
        for query, expected in zip(queries, theirs, strict=True):
            found, messages = self.steps(*query)
            for step, flags in sorted(expected.items()):
                feature = step.target.partition("_")[2].removesuffix(".so")
                if feature in refused:
                    self.assertIn(f"<the feature {feature} ", messages)
                elif step not in found:
                    differences.setdefault(f"no {step.mnemonic} with {feature}", step)
                else:
                    for flag in unexplained(step, flags - found[step], ONLY_THEIRS):
                        differences.setdefault(f"lost {flag}", step)
                    for flag in unexplained(step, found[step] - flags, ONLY_OURS):
                        differences.setdefault(f"added {flag}", step)
        if differences:
            self.fail("\n".join(f"{what}: {step}" for what, step in differences.items()))

    def test_gcc(self) -> None:
        self.compare("gcc", REFUSED | REFUSED_WITH_GCC)

    @is_slow
    def test_clang(self) -> None:
        self.compare("clang-19", REFUSED)
