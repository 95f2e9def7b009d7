"""Bazel on a Mac or on Windows, with workers of any host. Java is told that it runs on that system.

HELD_TEST_CLIENT=PATH is a held for macOS on arm64, which then serves the Mac under tests/macos. It is slower than the default, Linux's held.
"""

import json
import os
import re
import shlex
import unittest
from pathlib import Path

from harness import HOST, ROOT, Project, pin, remote, static_held

GCC = ("--compiler-version=13", "--glibc=2.17")
HEADERS = {
    "aarch64-linux": b"\x7fELF" + bytes(14) + b"\xb7\x00",
    "aarch64-macos": b"\xcf\xfa\xed\xfe\x0c",
    "x86_64-linux": b"\x7fELF" + bytes(14) + b"\x3e\x00",
    "x86_64-macos": b"\xcf\xfa\xed\xfe\x07",
    "x86_64-windows": b"MZ",
}
LIBRARIES = 'libraries = ["itm"]'
MAC = "aarch64-macos"
AS_A_MAC = ("--host_jvm_args=-Dos.name=Mac OS X", "--host_jvm_args=-Dos.arch=aarch64")

PLATFORMS = f"""
[platform(
    name = host,
    constraint_values = ["@platforms//cpu:" + host.split("-")[0], "@platforms//os:" + host.split("-")[1]],
) for host in {list(HEADERS)}]

platform(name = "riscv", constraint_values = ["@platforms//cpu:riscv64", "@platforms//os:linux"])

genrule(name = "version", outs = ["version.txt"], cmd = "$(execpath @held) --version >$@", tools = ["@held"])
"""

# From docs/hosts.md.
ON_WORKERS = [
    f"--platforms=//hosts:{HOST}",
    f"--extra_execution_platforms=//hosts:{HOST}",
    "--cpu=k8",
    "--host_cpu=k8",
    "--incompatible_strict_action_env",
]
TARGETS = [
    "-c",
    "dbg",
    "//:hello.stripped",
    "//:hello_report",
    "//:hello_is_small",
    "//kinds:shared_library",
]


def project_with_platforms() -> Project:
    project = Project().use_static_held()
    project.write("hosts/BUILD.bazel", PLATFORMS)
    return project


def become_a_mac(project: Project) -> None:
    # Bazel itself must go on using Linux's sandbox and file system.
    project.startup = (*AS_A_MAC, "--host_jvm_args=-Dblaze.os=Linux")


class Choices(unittest.TestCase):
    """Analysis runs no held, so each is only the first bytes of a program."""

    project: Project

    @classmethod
    def setUpClass(cls) -> None:
        cls.project = project_with_platforms()
        cls.addClassCleanup(cls.project.stop)
        become_a_mac(cls.project)
        for host, header in HEADERS.items():
            (cls.project.folder / f"held.{host}").write_bytes(header)

    def configure(self, hosts: list[str], toolchain: str = "held.toolchain()") -> None:
        tags = [f'held.linker(label = "//:held.{host}")' for host in hosts if host != HOST]
        self.project.configure(*tags, toolchain=toolchain)

    def helds_of(self, *query: str) -> set[str]:
        result = self.project.attempt(*query)
        self.assertEqual(result.returncode, 0, result.stderr)
        return set(re.findall(r"held_((?:aarch64|x86_64)_\w+/held(?:\.exe)?)\b", result.stdout))

    def failure_on(self, host: str, target: str) -> str:
        flags = ["--nobuild", f"--platforms=//hosts:{HOST}", f"--extra_execution_platforms=//hosts:{host}"]
        return self.project.fails("build", *flags, target)

    def test_an_action_gets_the_held_of_its_platform_and_bazel_run_the_clients(self) -> None:
        self.configure(list(HEADERS))
        for host in HEADERS:
            with self.subTest(host):
                expected = host.replace("-", "_") + ("/held.exe" if "windows" in host else "/held")
                flags = [f"--extra_execution_platforms=//hosts:{host}", f"--platforms=//hosts:{host}"]
                self.assertEqual(self.helds_of("aquery", *flags, "//hosts:version"), {expected})
                for_target = "config(@held//:for_target, target)"
                self.assertEqual(self.helds_of("cquery", *flags, "--output=files", for_target), {expected})
                self.assertEqual(
                    self.helds_of("cquery", *flags, "--output=files", "config(@held, target)"),
                    {"aarch64_macos/held"},
                )

    def test_each_host_of_a_lock_has_its_toolchain(self) -> None:
        hosts = ["x86_64-linux", "aarch64-linux", "x86_64-macos"]
        pins = [{"host": host, "compiler": "bin/clang", "archives": []} for host in hosts]
        self.project.write(
            "lock.json", json.dumps({"format": 3, "target": HOST.split("-")[0], "hosts": pins})
        )
        self.configure(list(HEADERS), toolchain='held.toolchain(lock = "//:lock.json")')
        for host in hosts:
            with self.subTest(host):
                self.assertIn(
                    f"@held_toolchains//:host/{host}.answers.json", self.failure_on(host, "//:hello")
                )
                query = [
                    "aquery",
                    f"--extra_execution_platforms=//hosts:{host}",
                    f"deps(@held_toolchains//:{host}.answers.json)",
                ]
                self.assertEqual(self.helds_of(*query), {host.replace("-", "_") + "/held"})

        self.configure(
            list(HEADERS), toolchain='held.toolchain(lock = "//:lock.json", link_with_compiler = True)'
        )
        self.assertIn("needs a client of the workers' own host", self.failure_on(HOST, "//:hello"))

    def test_what_is_missing_is_named(self) -> None:
        self.configure([MAC])
        self.assertIn(
            'held.linker(host = "x86_64-windows")', self.failure_on("x86_64-windows", "//hosts:version")
        )
        self.assertIn(
            "without a lock needs Linux, and this is aarch64-macos", self.failure_on(HOST, "//:hello")
        )
        messages = self.project.fails("build", "--platforms=//hosts:riscv", "@held//:for_target")
        self.assertIn("held runs only on aarch64-linux,", messages)
        self.project.configure('held.linker(host = "x86_64-windows")')
        self.assertIn(
            "only Linux builds held for another", self.failure_on("x86_64-windows", "//hosts:version")
        )


class MacWithLinuxWorkers(unittest.TestCase):
    def mac(self) -> Project:
        project = project_with_platforms()
        self.addCleanup(project.stop)
        become_a_mac(project)
        held = [str(static_held())]
        if "HELD_TEST_CLIENT" in os.environ:
            held = [str(ROOT / "tests/macos"), str(Path(os.environ["HELD_TEST_CLIENT"]).resolve())]
        project.write(
            "held.mac", f'#!/bin/sh\necho "$1" >>{project.home}/commands\nexec {shlex.join(held)} "$@"\n'
        )
        (project.folder / "held.mac").chmod(0o755)
        project.module += f'held.linker(label = "//:held.mac", host = "{MAC}")\n'
        return project

    def test_it_builds_and_linux_finds_every_action_in_the_cache(self) -> None:
        mac = self.mac().use_lock(pin(*GCC), f'answers = {{"{HOST}": "//:answers.json"}}, {LIBRARIES}')
        linux = project_with_platforms().use_lock(pin(*GCC), LIBRARIES)
        self.addCleanup(linux.stop)
        with remote() as address:
            flags = [*ON_WORKERS, f"--remote_executor={address}"]
            recorded = mac.bazel("build", *flags, f"@held_toolchains//:{HOST}.answers.json")
            mac.write("answers.json", (mac.folder / next(iter(recorded.outputs))).read_text())
            built = mac.bazel("build", *flags, *TARGETS)
            cached = linux.bazel("build", *flags, *TARGETS)
        self.assertEqual(recorded.runners | built.runners, {"remote"})
        self.assertEqual(cached.runners, {"remote cache hit"})
        self.assertEqual(cached.outputs, built.outputs)
        self.assertEqual((mac.home / "commands").read_text(), "install\n")
