"""The Buck2 example, under the Buck2 that HELD_TEST_BUCK2 names. No registry has one to install."""

import json
import os
import shutil
import subprocess
import threading
import unittest
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import ARCHIVES, ROOT, attempt, pin, remote, run, scratch, sha256, static_held

BUCK2 = os.environ.get("HELD_TEST_BUCK2", "")
TARGETS = ["//:hello", "//:greeting_test", "//:greeting[shared]", "//:greeting[static]"]

STRAYS = """
cxx_binary(name = "host_library", srcs = ["hello.cc"], deps = [":greeting"],
           linker_flags = ["/usr/lib/x86_64-linux-gnu/libz.so.1"])
cxx_binary(name = "stale_library", srcs = ["hello.cc"], deps = [":greeting"], linker_flags = ["-L.", "-lstale"])
"""

MACHINES_COMPILER = """
load("@prelude//toolchains:cxx.bzl", "system_cxx_toolchain")
load(":held.bzl", "held_cxx_toolchain")
system_cxx_toolchain(name = "gcc", compiler = "gcc", compiler_type = "gcc", cxx_compiler = "g++")
held_cxx_toolchain(name = "cxx", base = ":gcc", held = "held", sysroot = "sysroot", visibility = ["PUBLIC"])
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
"""
PLATFORM_TARGET = """
load(":platform.bzl", "execution_platform")
execution_platform(name = "platform", is_remote = read_config("buck2_re_client", "tls") != None)
"""
USE_PLATFORM = "[build]\nexecution_platforms = root//platform:platform\n"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@unittest.skipUnless(BUCK2, "HELD_TEST_BUCK2 names no Buck2")
class Buck2(unittest.TestCase):
    def setUp(self) -> None:
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=str(ARCHIVES)))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.mirror = f"http://127.0.0.1:{server.server_port}"

    def project(self, place: str, *lock_arguments: str) -> Path:
        folder = scratch() / place
        shutil.copytree(ROOT / "toolchain/buck2", folder, ignore=shutil.ignore_patterns("buck-out"))
        shutil.copy(static_held(), folder / "toolchains/held")
        lock = json.loads(pin(*lock_arguments or ["--compiler-version=13", "--glibc=2.17"]).read_text())
        for archive in lock["archives"]:
            archive["url"] = f"{self.mirror}/{archive['url'].rpartition('/')[2]}"
        (folder / "toolchains/held.lock.json").write_text(json.dumps(lock))
        self.addCleanup(self.attempt, folder, "kill")
        return folder

    def attempt(self, folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        return attempt(BUCK2, *arguments, cwd=folder)

    def digests(self, folder: Path) -> dict[str, str]:
        outputs = json.loads(run(BUCK2, "build", "--show-json-output", *TARGETS, cwd=folder))
        self.assertEqual(len(outputs), len(TARGETS))
        return {target: sha256(folder / path) for target, path in outputs.items()}

    def assert_runs_and_refuses_strays(self, folder: Path) -> None:
        self.assertEqual(run(BUCK2, "run", "//:hello", cwd=folder), "Hello, held!\n")
        self.assertIn("Pass: root//:greeting_test", self.attempt(folder, "test", "//:greeting_test").stderr)
        program = run(BUCK2, "build", "--show-simple-output", "//:hello", cwd=folder).strip()
        self.assertIn(b"Linker: held", (folder / program).read_bytes())
        with (folder / "BUCK").open("a") as targets:
            targets.write(STRAYS)
        (folder / "libstale.a").write_text("!<arch>\n")
        for target, file in [("host_library", "libz.so.1"), ("stale_library", "libstale.a")]:
            self.assertRegex(
                self.attempt(folder, "build", f"//:{target}").stderr, f"forbids reading .*{file}"
            )

    def test_two_folders_and_a_bare_worker_make_the_same_bytes(self) -> None:
        here, there = self.project("here"), self.project("another/place")
        for folder in [here, there]:
            (folder / "platform").mkdir()
            (folder / "platform/platform.bzl").write_text(PLATFORM)
            (folder / "platform/BUCK").write_text(PLATFORM_TARGET)
            (folder / ".buckconfig.local").write_text(USE_PLATFORM)
        expected = self.digests(here)
        self.assertEqual(self.digests(there), expected)
        self.assert_runs_and_refuses_strays(here)

        self.attempt(there, "clean")
        with remote() as address:
            addresses = "".join(f"{kind}_address = {address}\n" for kind in ["action_cache", "cas", "engine"])
            (there / ".buckconfig.local").write_text(
                f"{USE_PLATFORM}[buck2_re_client]\ntls = false\n{addresses}"
            )
            summary = self.attempt(there, "build", *TARGETS).stderr
            self.assertEqual(self.digests(there), expected)
        # Only `held install` and `held sysroot` run locally.
        self.assertRegex(summary, r"\(cached: 0, remote: [1-9]\d*, local: 2\)")

    def test_a_pinned_clang(self) -> None:
        self.assert_runs_and_refuses_strays(
            self.project("here", "--compiler=clang", "--compiler-version=19", "--glibc=2.17")
        )

    def test_the_machines_compiler(self) -> None:
        folder = self.project("here")
        run(static_held(), "sysroot", "--cc=gcc", folder / "toolchains/sysroot")
        toolchains = folder / "toolchains/BUCK"
        before, _, pinned = toolchains.read_text().partition("held_pinned_cxx_toolchain(\n")
        toolchains.write_text(before + MACHINES_COMPILER + pinned.partition("\n)\n")[2])
        self.assert_runs_and_refuses_strays(folder)
