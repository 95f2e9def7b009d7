"""The Buck2 example, under the Buck2 that HELD_TEST_BUCK2 names. No registry has one to install."""

import json
import os
import re
import shutil
import subprocess
import threading
import unittest
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar

from harness import ARCHIVES, ROOT, attempt, pin, remote, run, scratch, sha256, static_held

BUCK2 = os.environ.get("HELD_TEST_BUCK2", "")
NO_BUCK2 = "HELD_TEST_BUCK2 names no Buck2"
TARGETS = [
    "//:hello",
    "//:greeting_test",
    "//:greeting[shared]",
    "//:greeting[static]",
    "//options:program_record[manifest]",
    "//options:library_record[map]",
]
STYLES = ["static", "static_pic", "shared"]
GCC = ("--compiler-version=13", "--glibc=2.17")

STRAYS = """
cxx_binary(name = "host_library", srcs = ["hello.cc"], deps = [":greeting"],
           linker_flags = ["/usr/lib/x86_64-linux-gnu/libz.so.1"])
cxx_binary(name = "stale_library", srcs = ["hello.cc"], deps = [":greeting"], linker_flags = ["-L.", "-lstale"])
"""

ZLIB = """
cxx_binary(name = "zlib", srcs = ["zlib.c"], linker_flags = ["-lz"])
"""
ZLIB_SOURCE = """
unsigned long adler32(unsigned long, const unsigned char *, unsigned);
int main(void) { return adler32(1, (const unsigned char *)"a", 1) != 0x620062; }
"""

RUST = """
load("@prelude//toolchains:genrule.bzl", "system_genrule_toolchain")
load("@prelude//toolchains:rust.bzl", "system_rust_toolchain")
system_genrule_toolchain(name = "genrule", visibility = ["PUBLIC"])
system_rust_toolchain(name = "rust", default_edition = "2021", visibility = ["PUBLIC"])
"""
PINNED = """
held_pinned_cxx_toolchain(name = "cxx", held = "held", lock = lock, visibility = ["PUBLIC"], %s)
"""
FOR_TWO_PROCESSORS = """
held_pinned_cxx_toolchain(name = "x86_64", held = "held", lock = lock)
held_pinned_cxx_toolchain(name = "arm64", held = "held", lock = lock | {"target": "aarch64"})
toolchain_alias(
    name = "cxx",
    actual = select({"prelude//cpu/constraints:" + cpu: ":" + cpu for cpu in ["arm64", "x86_64"]}),
    visibility = ["PUBLIC"],
)
"""
MACHINES_COMPILER = """
load("@prelude//toolchains:cxx.bzl", "system_cxx_toolchain")
load(":held.bzl", "held_cxx_toolchain")
system_cxx_toolchain(name = "gcc", compiler = "gcc", compiler_type = "gcc", cxx_compiler = "g++", link_flags = ["-Wl,-z,nodump"])
held_cxx_toolchain(name = "cxx", base = ":gcc", held = "held", sysroot = "sysroot", visibility = ["PUBLIC"], %s)
"""

# Buck2's output paths depend on the execution platform, so local and remote builds use the same one.
PLATFORM = """
def _impl(ctx):
    executor = CommandExecutorConfig(
        local_enabled = True,
        remote_enabled = ctx.attrs.is_remote,
        use_limited_hybrid = True,
        remote_execution_properties = {},
        remote_execution_use_case = "buck2-default",
        remote_output_paths = "output_paths",
    )
    configuration = ctx.attrs.host[PlatformInfo].configuration
    platform = ExecutionPlatformInfo(label = ctx.label.raw_target(), configuration = configuration, executor_config = executor)
    return [DefaultInfo(), ExecutionPlatformRegistrationInfo(platforms = [platform])]

execution_platform = rule(
    impl = _impl,
    attrs = {"host": attrs.dep(default = "prelude//platforms:default"), "is_remote": attrs.bool()},
)

def _in_order_impl(ctx):
    platforms = [part[ExecutionPlatformRegistrationInfo].platforms[0] for part in ctx.attrs.parts]
    return [DefaultInfo(), ExecutionPlatformRegistrationInfo(platforms = platforms)]

in_order = rule(impl = _in_order_impl, attrs = {"parts": attrs.list(attrs.dep())})
"""
PLATFORM_TARGET = """
load(":platform.bzl", "execution_platform")
execution_platform(name = "platform", is_remote = read_config("buck2_re_client", "tls") != None)
"""
WORKER_PLATFORM = """
load(":platform.bzl", "execution_platform")
platform(name = "worker", constraint_values = [
    "prelude//cpu/constraints:" + read_config("worker", "cpu", "x86_64"),
    "prelude//os/constraints:" + read_config("worker", "system", "linux"),
])
execution_platform(name = "platform", host = ":worker", is_remote = read_config("buck2_re_client", "tls") != None)
"""
MAC_FIRST = """
load(":platform.bzl", "execution_platform", "in_order")
platform(name = "mac", constraint_values = ["prelude//cpu/constraints:arm64", "prelude//os/constraints:macos"])
execution_platform(name = "on_mac", host = ":mac", is_remote = False)
execution_platform(name = "here", is_remote = False)
in_order(name = "platform", parts = [":on_mac", ":here"])
"""
GENERATOR = 'genrule(name = "generated", out = "greeting.txt", cmd = "$(exe //:hello) > $OUT")'
USE_PLATFORM = "[build]\nexecution_platforms = root//platform:platform\n"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


class Project:
    """The example and the tests' own packages in a new folder, with a server on loopback for a lock's archives."""

    def __init__(self, place: str, lock_arguments: tuple[str, ...]) -> None:
        self.folder = scratch() / place
        shutil.copytree(ROOT / "toolchain/buck2", self.folder, ignore=shutil.ignore_patterns("buck-out"))
        shutil.copytree(ROOT / "tests/bazel/buck2", self.folder, dirs_exist_ok=True)
        shutil.copy(static_held(), self.folder / "toolchains/held")
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=str(ARCHIVES)))
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.use_lock(*lock_arguments)
        self.example = (self.folder / "toolchains/BUCK").read_text()

    def close(self) -> None:
        self.attempt("kill")
        self.server.shutdown()
        self.server.server_close()

    def use_lock(self, *arguments: str) -> None:
        lock = json.loads(pin(*arguments).read_text())
        for archive in lock["hosts"][0]["archives"]:
            archive["url"] = f"http://127.0.0.1:{self.server.server_port}/{archive['url'].rpartition('/')[2]}"
        self.write("toolchains/held.lock.json", json.dumps(lock))

    def use_toolchain(self, toolchain: str) -> None:
        before, _, rest = self.example.partition("held_pinned_cxx_toolchain(\n")
        self.write("toolchains/BUCK", before + RUST + toolchain + rest.partition("\n)\n")[2])

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return attempt(BUCK2, *arguments, cwd=self.folder)

    def buck2(self, *arguments: str | Path) -> str:
        return run(BUCK2, *arguments, cwd=self.folder)

    def build(self, target: str) -> Path:
        return self.folder / self.buck2("build", "--show-simple-output", target).strip()

    def failure(self, target: str) -> str:
        result = self.attempt("build", target)
        assert result.returncode != 0, f"{target} was built"
        return result.stderr

    def digests(self, targets: list[str]) -> dict[str, str]:
        outputs = json.loads(self.buck2("build", "--show-json-output", *targets))
        assert len(outputs) == len(targets)
        return {target: sha256(self.folder / path) for target, path in outputs.items()}


def symbols(binary: Path, *flags: str) -> dict[str, int]:
    """The address of each symbol that is defined."""
    rows = [line.split() for line in run("nm", "--defined-only", *flags, binary).splitlines()]
    return {name: int(address, 16) for address, _, name in rows}


class Checks(unittest.TestCase):
    """What holds for each toolchain. Its checks share a project."""

    lock: ClassVar[tuple[str, ...]] = GCC
    toolchain: ClassVar[str] = PINNED
    has_static_pie: ClassVar[bool] = False
    runtime: ClassVar[list[str]] = ["libgcc_s", "libstdc++"]
    project: ClassVar[Project]

    @classmethod
    def setUpClass(cls) -> None:
        cls.project = Project("here", cls.lock)
        cls.addClassCleanup(cls.project.close)

    def setUp(self) -> None:
        self.configure("")

    def configure(self, options: str) -> None:
        self.project.use_toolchain(self.toolchain % options)

    def provide_zlib(self) -> None:
        self.project.use_lock(*self.lock, "--package=zlib")
        self.addCleanup(self.project.use_lock, *self.lock)

    def assert_one_runtime(self, loaded: str) -> None:
        paths = set(loaded.splitlines())
        self.assertEqual(sorted(Path(path).name.split(".")[0] for path in paths), self.runtime)
        for path in paths:
            self.assertEqual("/buck-out/" in path, self.toolchain == PINNED, path)

    def assert_passes(self, targets: list[str]) -> None:
        messages = self.project.attempt("test", *targets).stderr
        self.assertEqual(messages.count("Pass: root//"), len(targets), messages)

    def test_the_example(self) -> None:
        self.assertEqual(self.project.buck2("run", "//:hello"), "Hello, held!\n")
        self.assert_passes(["//:greeting_test"])
        self.assertIn(b"Linker: held", self.project.build("//:hello").read_bytes())

    def test_threads_and_plugins_share_one_runtime(self) -> None:
        plugin = self.project.build("//runtime:plugin[shared]")
        self.assert_one_runtime(self.project.buck2("run", "//runtime:c_host", "--", plugin))
        # With a lock, the host chooses the C++ library for its plugins.
        needed = run("readelf", "-d", self.project.build("//runtime:c_host"))
        self.assertEqual("c++" in needed, self.toolchain == PINNED)
        for style in STYLES:
            self.assert_one_runtime(self.project.buck2("run", f"//runtime:host_{style}", "--", plugin))
            self.assert_one_runtime(self.project.build(f"//runtime:tool_{style}").read_text())
        self.assert_passes([f"//runtime:test_{style}" for style in STYLES])

    def test_a_program_moves_with_its_tree(self) -> None:
        program = self.project.build("//:greeting_test")
        place = scratch()
        shutil.copy(program, place)
        tree = "__greeting_test__shared_libs_symlink_tree"
        shutil.copytree(program.parent / tree, place / tree)
        run(place / program.name)
        is_taken_along = f"{tree}/runtime/libgcc_s" in run("ldd", place / program.name)
        self.assertEqual(is_taken_along, self.toolchain == PINNED)

    def test_a_wholly_static_program_runs(self) -> None:
        self.assertEqual(self.project.buck2("run", "//runtime:static", "--", "a"), "a redacted redacted\n")
        if self.has_static_pie:
            self.assertEqual(
                self.project.buck2("run", "//runtime:static-pie", "--", "a"), "a redacted redacted\n"
            )
            self.assertEqual(self.project.buck2("run", "//rust:crt_static"), "true\n")

    def test_a_small_library_stays_small(self) -> None:
        library = self.project.build("//runtime:threads[shared]")
        self.assertLess(library.stat().st_size, 30_000)
        self.assertEqual(
            set(symbols(library, "-D")) - {"_init", "_fini"}, {"_Z30destructors_run_by_two_threadsv"}
        )
        self.assertEqual("/runtime/libgcc_s" in run("ldd", library), self.toolchain == PINNED)

    def test_a_static_cxx_library_keeps_the_shared_unwinder(self) -> None:
        self.configure("static_cxx_library = True")
        needed = run("readelf", "-d", self.project.build("//runtime:host_static_pic"))
        self.assertIn("libgcc_s.so.1", needed)
        self.assertNotIn("c++", needed)
        self.assertEqual(self.project.buck2("run", "//:hello"), "Hello, held!\n")
        # libc++ tells types apart by address, so one copy cannot catch what another throws.
        if "libstdc++" in self.runtime:
            self.assert_passes(["//runtime:test_static_pic"])

    def test_hardening_and_dates(self) -> None:
        self.assertEqual(self.project.buck2("run", "//runtime:overflow", "--", "a"), "a redacted redacted\n")
        for target, complaint in [
            ("overflow", "buffer overflow detected"),
            ("unoptimised", "stack smashing detected"),
            ("own_level", "stack smashing detected"),
            ("sanitized", "AddressSanitizer: stack-buffer-overflow"),
        ]:
            self.assertIn(
                complaint, self.project.attempt("run", f"//runtime:{target}", "--", "a" * 40).stderr
            )
        headers = run("readelf", "-dlW", self.project.build("//runtime:overflow"))
        self.assertIn("GNU_RELRO", headers)
        self.assertIn("BIND_NOW", headers)

    def test_rust(self) -> None:
        self.assertEqual(self.project.buck2("run", "//rust:alone"), "true\n")
        self.assertIn(b"Linker: held", self.project.build("//rust:alone").read_bytes())
        for style in STYLES:
            self.assertEqual(self.project.buck2("run", f"//rust:main_{style}"), "42 0\n")
            self.project.buck2("run", f"//rust:caller_{style}")
        self.assert_passes(["//rust:binding"] + [f"//rust:test_{style}" for style in STYLES])
        self.assertIn("forbids reading inputs/exports.map", self.project.failure("//rust:undeclared"))

    def test_only_tracked_files_are_read(self) -> None:
        project, inputs = self.project, self.project.folder / "inputs"
        run("gcc", "-c", "-fPIC", "library.c", cwd=inputs)
        run("gcc", "-shared", "library.o", "-o", "libvalue.so", cwd=inputs)
        run("ar", "rcs", "libvalue.a", "library.o", cwd=inputs)
        for target in ["with_archive", "with_installed", "with_shared"]:
            self.assertEqual(project.buck2("run", f"//inputs:{target}"), "1\n")
        for target, file in [
            ("script[shared]", "exports.map"),
            ("exported[shared]", "exports.map"),
            ("archive[shared]", "libvalue.a"),
            ("last[shared]", "libvalue.a"),
            ("in_program", "libvalue.a"),
        ]:
            message = project.failure(f"//inputs:untracked_{target}")
            self.assertIn(f"forbids reading inputs/{file}", message)
            self.assertIn(f"$(location :{file})", message)
        for name in ["first", "second"]:
            project.write("inputs/exports.map", f"{{ global: {name}; absent; local: *; }};")
            self.assertEqual(list(symbols(project.build("//inputs:tracked[shared]"), "-D")), [name])

        project.write("BUCK", (project.folder / "BUCK").read_text() + STRAYS)
        project.write("libstale.a", "!<arch>\n")
        for target, file in [("host_library", "libz.so.1"), ("stale_library", "libstale.a")]:
            self.assertRegex(project.failure(f"//:{target}"), f"forbids reading .*{file}")

    def test_the_cure_for_a_missing_library_works(self) -> None:
        self.project.write("zlib/BUCK", ZLIB)
        self.project.write("zlib/zlib.c", ZLIB_SOURCE)
        message = self.project.failure("//zlib:zlib")
        self.assertIn("held lock --package", message)
        self.assertIn("held sysroot -l z", message)
        self.provide_zlib()
        self.project.write("zlib/zlib.c", "#include <zlib.h>\n" + ZLIB_SOURCE)
        self.project.buck2("run", "//zlib:zlib")
        is_pinned = "/runtime/libz.so.1" in run("ldd", self.project.build("//zlib:zlib"))
        self.assertEqual(is_pinned, self.toolchain == PINNED)

    def test_each_option_shows_in_the_program(self) -> None:
        def built_with(options: str) -> dict[str, int]:
            self.configure(options)
            program = self.project.build("//options:program")
            run(program)
            return symbols(program)

        plain = built_with("")
        self.assertIn("unused", plain)
        self.assertLess(plain["twin"], plain["other_twin"])
        self.assertLess(plain["twin"], plain["hot"])
        self.assertNotIn("unused", built_with("gc_sections = True"))
        for mode in ["safe", "all"]:
            folded = built_with(f'icf = "{mode}"')
            self.assertEqual(folded["twin"], folded["other_twin"])
        self.assertNotEqual(built_with("stable_layout = True")["_fini"], plain["_fini"])
        for first, second in [("hot", "twin"), ("other_twin", "hot")]:
            self.project.write("toolchains/order", f"{first}\nof_another_program\n{second}\n")
            ordered = built_with('symbol_order = "order"')
            self.assertLess(ordered[first], ordered[second])
        self.project.write("toolchains/calls", "main hot 100\n")
        clustered = built_with('call_graph = "calls"')
        self.assertLess(clustered["main"], clustered["hot"])
        self.assertLess(clustered["hot"], clustered["twin"])
        self.configure('call_graph = "calls", symbol_order = "order"')
        self.assertIn("can follow only one", self.project.failure("//options:program"))

    def test_records_are_outputs(self) -> None:
        self.configure("gc_sections = True, linker_map = True")
        build = self.project.build
        self.assertIn("other_twin", build("//options:program[linker-map]").read_text())
        for record, target in [
            ("program_record", "//options:program"),
            ("library_record", "//options:library[shared]"),
        ]:
            manifest = build(f"//options:{record}[manifest]")
            self.assertIn(sha256(build(target)), manifest.read_text())
            run(static_held(), "verify", manifest, cwd=self.project.folder)
        self.assertIn("other_twin", build("//options:program_record[map]").read_text())
        self.assertIn(".text.unused", build("//options:program_record[log]").read_text())
        self.assertTrue(json.loads(build("//options:program_record[trace]").read_text())["traceEvents"])


@unittest.skipUnless(BUCK2, NO_BUCK2)
class PinnedGcc(Checks):
    pass


@unittest.skipUnless(BUCK2, NO_BUCK2)
class PinnedClang(Checks):
    lock: ClassVar[tuple[str, ...]] = ("--compiler=clang", "--compiler-version=19", "--glibc=2.28")
    has_static_pie = True


class PinnedLibcxx(PinnedClang):
    lock = (*PinnedClang.lock, "--stdlib=libc++")
    runtime: ClassVar[list[str]] = ["libc++", "libc++abi", "libgcc_s"]


@unittest.skipUnless(BUCK2, NO_BUCK2)
class MachinesGcc(Checks):
    toolchain = MACHINES_COMPILER
    has_static_pie = True

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.make_sysroot()

    @classmethod
    def make_sysroot(cls, *flags: str) -> None:
        sysroot = cls.project.folder / "toolchains/sysroot"
        shutil.rmtree(sysroot, ignore_errors=True)
        run(static_held(), "sysroot", "--cc=gcc", *flags, sysroot)

    def provide_zlib(self) -> None:
        self.make_sysroot("-l", "z")

    def test_the_flags_of_the_base_still_apply(self) -> None:
        self.assertIn("NODUMP", run("readelf", "--dynamic", self.project.build("//:hello")))


# Only its subclasses are to be found and run.
del Checks


@unittest.skipUnless(BUCK2, NO_BUCK2)
class Sharing(unittest.TestCase):
    def test_two_folders_and_a_bare_worker_make_the_same_bytes(self) -> None:
        here, there = Project("here", GCC), Project("another/place", GCC)
        for project in [here, there]:
            self.addCleanup(project.close)
            project.write("platform/platform.bzl", PLATFORM)
            project.write("platform/BUCK", PLATFORM_TARGET)
            project.write(".buckconfig.local", USE_PLATFORM)
        expected = here.digests(TARGETS)
        self.assertEqual(there.digests(TARGETS), expected)

        there.attempt("clean")
        with remote() as address:
            addresses = "".join(f"{kind}_address = {address}\n" for kind in ["action_cache", "cas", "engine"])
            there.write(".buckconfig.local", f"{USE_PLATFORM}[buck2_re_client]\ntls = false\n{addresses}")
            summary = there.attempt("build", *TARGETS).stderr
            self.assertEqual(there.digests(TARGETS), expected)
            self.assertEqual(there.buck2("run", "//:hello"), "Hello, held!\n")
        # Only `held install` and `held sysroot` run locally.
        self.assertRegex(summary, r"\(cached: 0, remote: [1-9]\d*, local: 2\)")


@unittest.skipUnless(BUCK2, NO_BUCK2)
class Hosts(unittest.TestCase):
    """Buck2 is told that it runs on another host."""

    def project(self) -> Project:
        project = Project("here", GCC)
        self.addCleanup(project.close)
        project.write("platform/platform.bzl", PLATFORM)
        project.write("platform/BUCK", WORKER_PLATFORM)
        project.write(".buckconfig.local", USE_PLATFORM)
        return project

    def test_a_mac_builds_on_linux_workers_and_others_find_its_actions_in_the_cache(self) -> None:
        project = self.project()
        summaries = []
        with remote() as address:
            addresses = "".join(f"{kind}_address = {address}\n" for kind in ["action_cache", "cas", "engine"])
            project.write(".buckconfig.local", f"{USE_PLATFORM}[buck2_re_client]\ntls = false\n{addresses}")
            for client in [["--fake-host=macos", "--fake-arch=aarch64"], ["--fake-host=windows"], []]:
                project.attempt("clean")
                # Buck2 on Windows sees no source file as executable.
                (project.folder / "toolchains/held").chmod(
                    0o644 if "--fake-host=windows" in client else 0o755
                )
                built = project.attempt("build", *client, "--target-platforms=//platform:worker", "//:hello")
                summaries.append(built.stderr)
        self.assertRegex(summaries[0], r"\(cached: 0, remote: [1-9]\d*, local: 0\)")
        for summary in summaries[1:]:
            self.assertRegex(summary, r"\(cached: [1-9]\d*, remote: 0, local: 0\)")

    def test_each_platform_gets_its_held_and_its_compiler(self) -> None:
        project = self.project()
        hosts = {
            "x86_64-linux": "linux x86_64",
            "aarch64-linux": "linux arm64",
            "aarch64-macos": "macos arm64",
        }
        lock = json.loads((project.folder / "toolchains/held.lock.json").read_text())
        lock["hosts"] = [lock["hosts"][0] | {"host": host} for host in hosts]
        project.write("toolchains/held.lock.json", json.dumps(lock))
        self.assertIn("`held` must be a dict", project.failure("//:hello"))
        for host in hosts:
            project.write(f"toolchains/held.{host}", "")
        helds = {host: f"held.{host}" for host in hosts}
        project.use_toolchain((PINNED % "").replace('"held"', repr(helds)))
        for host, names in hosts.items():
            system, cpu = names.split()
            flags = [
                f"--config=worker.system={system}",
                f"--config=worker.cpu={cpu}",
                "--output-attribute=cmd",
            ]
            actions = project.buck2("aquery", *flags, "deps(//:hello)")
            self.assertEqual(set(re.findall(r"(?:toolchains/held\.|--host, )(\w+-\w+)", actions)), {host})
            self.assertIn(f"held.{host}, cc", actions)

    def test_a_target_platform_that_the_lock_is_not_for_is_refused(self) -> None:
        project = self.project()
        project.write(".buckconfig.local", "")
        for setting in ["cpu=arm64", "cpu=riscv64", "system=macos", "system=windows"]:
            flags = [f"--config=worker.{setting}", "--target-platforms=//platform:worker"]
            messages = project.attempt("build", *flags, "//:hello").stderr
            self.assertRegex(messages, r"toolchains//:cxx\s+is incompatible")

    def test_a_platform_that_the_lock_does_not_serve_is_passed_over(self) -> None:
        project = self.project()
        project.write("platform/BUCK", MAC_FIRST)
        project.write("BUCK", (project.folder / "BUCK").read_text() + GENERATOR)
        lock = json.loads((project.folder / "toolchains/held.lock.json").read_text())
        with_a_mac = lock | {"hosts": [lock["hosts"][0], lock["hosts"][0] | {"host": "aarch64-macos"}]}
        single = (
            PINNED % 'compatible_with = ["prelude//os/constraints:linux", "prelude//os/constraints:macos"]'
        )
        project.use_toolchain(single)
        output = project.buck2("build", "--show-full-simple-output", "//:generated").strip()
        self.assertEqual(Path(output).read_text(), "Hello, held!\n")
        project.write(".buckconfig.local", "")
        project.write("toolchains/held.lock.json", json.dumps(with_a_mac))
        project.use_toolchain(single.replace('"held"', '{"x86_64-linux": "held", "aarch64-macos": "held"}'))
        project.buck2("build", "toolchains//:")

    def test_an_alias_chooses_between_toolchains_for_two_processors(self) -> None:
        project = self.project()
        project.write(".buckconfig.local", "")
        project.use_toolchain(FOR_TWO_PROCESSORS)
        for cpu in ["x86_64", "arm64"]:
            flags = [f"--config=worker.cpu={cpu}", "--target-platforms=//platform:worker"]
            targets = project.buck2("cquery", *flags, "deps(//:hello)")
            self.assertEqual(set(re.findall(r"//:(\w+)-files", targets)), {cpu})

    def test_a_lock_of_format_2_opens(self) -> None:
        project = self.project()
        lock = json.loads((project.folder / "toolchains/held.lock.json").read_text())
        old = lock["hosts"][0] | {"format": 2, "host": lock["target"], "target": lock["target"]}
        project.write("toolchains/held.lock.json", json.dumps(old))
        self.assertEqual(project.buck2("run", "//:hello"), "Hello, held!\n")
