"""held from outside its checkout: from a registry, from the release archive, and in the demo."""

import json
import os
import re
import tarfile
import tomllib
import unittest
from base64 import b64encode
from pathlib import Path

from downloads import BASIC, BEARER, PASSWORD, USER, Server
from harness import HOST, ROOT, Project, attempt, is_slow, run, scratch, sha256, static_held

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
NAME = f"held-{VERSION}"
HOST_ARCHIVE = f"{NAME}-{HOST}.tar.gz"
FOR_WINDOWS = f"MZ held v{VERSION} ".encode()
URL = "https://example.invalid/releases"


def release_command(folder: Path, *flags: str) -> list[str | Path]:
    return [ROOT / "toolchain/release", f"--held={static_held()}", *flags, folder]


def digests(folder: Path) -> dict[Path, str]:
    return {path.relative_to(folder): sha256(path) for path in folder.rglob("*") if path.is_file()}


def path_without(*programs: str) -> str:
    """A PATH with all of this one's programs, but for those."""
    folders = []
    for folder in map(Path, os.get_exec_path()):
        if any((folder / program).exists() for program in programs):
            rest = [file for file in folder.iterdir() if file.name not in programs]
            folder = scratch()
            for file in rest:
                (folder / file.name).symlink_to(file)
        folders.append(str(folder))
    return ":".join(folders)


def fetched_held(project: Project) -> Path:
    return next((project.home / "out/external").glob(f"*held_{HOST.replace('-', '_')}/held"))


class DistributionCase(unittest.TestCase):
    def check(self, project: Project, *flags: str) -> Path:
        """Runs the example, and gives the held that linked it."""
        project.bazel("test", *flags, "//:hello", "//:hello_reproduces")
        self.assertEqual(run(project.output("hello")), "Hello, held!\n")
        return fetched_held(project)


class Release(unittest.TestCase):
    def refusal(self, folder: Path, *flags: str) -> str:
        result = attempt(*release_command(folder, *flags))
        self.assertNotEqual(result.returncode, 0)
        self.assertNotIn("Traceback", result.stderr)
        return result.stderr

    def test_two_releases_have_the_same_bytes(self) -> None:
        first, second = scratch(), scratch() / "another place"
        printed = run(*release_command(first, f"--url={URL}"))
        run("sh", "-c", 'umask 077 && exec "$@"', "-", *release_command(second, f"--url={URL}/"), cwd=first)
        self.assertEqual(digests(first), digests(second))
        self.assertEqual(printed, run("sha256sum", first / HOST_ARCHIVE, first / f"{NAME}.tar.gz"))

    def test_the_module_names_the_archive_of_each_host(self) -> None:
        folder = scratch()
        run(*release_command(folder))
        self.assertEqual(os.listdir(folder), [HOST_ARCHIVE])
        # The first bytes tell a program's host.
        others = {"aarch64-macos": b"\xcf\xfa\xed\xfe\x0c", "x86_64-windows": b"MZ"}
        for host, header in others.items():
            (folder / host).write_bytes(header + f" held v{VERSION} ".encode())
            run(ROOT / "toolchain/release", f"--held={folder / host}", folder)
        other = folder / f"{NAME}-x86_64-windows.tar.gz"
        self.assertIn(f"{NAME}/bin/held.exe\n", run("tar", "--list", f"--file={other}"))
        run(*release_command(folder, f"--url={URL}"))
        listing = f"{NAME}/toolchain/private/host_archives.json"
        named = json.loads(run("tar", "--extract", "--to-stdout", f"--file={folder}/{NAME}.tar.gz", listing))
        self.assertEqual(set(named), {HOST, *others})
        self.assertEqual(named["x86_64-windows"], {"url": f"{URL}/{other.name}", "sha256": sha256(other)})

        with tarfile.open(other, "w:gz") as stale:
            stale.add(ROOT / "README.md", f"{NAME}/bin/held.exe")
        self.assertIn(f"{other} was not released from this source", self.refusal(folder, f"--url={URL}"))

    def test_the_entry_has_the_metadata_and_keeps_earlier_versions(self) -> None:
        folder = scratch()
        given = {"homepage": URL, "maintainers": [{"name": 'a "test"'}], "versions": ["0.1.10", "0.1.9"]}
        (folder / "given.json").write_text(json.dumps(given))
        run(*release_command(folder, f"--url={URL}", f"--metadata={folder}/given.json"))
        module = folder / "registry/modules/held"
        added = {"versions": ["0.1.9", "0.1.10", VERSION], "repository": [URL], "yanked_versions": {}}
        self.assertEqual(json.loads((module / "metadata.json").read_text()), given | added)
        self.assertIn("module_path: toolchain/example", (module / VERSION / "presubmit.yml").read_text())

    def test_bad_arguments_write_nothing(self) -> None:
        metadata = scratch() / "metadata.json"
        metadata.write_text('{"homepage": "https://example.invalid"}')
        for flags, message in [
            (["--url=example.invalid"], "https, http or file address"),
            (["--url=https://user:word@example.invalid"], "belong in .netrc"),
            ([f"--metadata={metadata}"], "--metadata needs --url"),
            ([f"--url={URL}", f"--metadata={metadata}"], f'{metadata} needs "maintainers"'),
            ([f"--url={URL}", f"--metadata={ROOT}/README.md"], "README.md is not JSON"),
            (["--held=/bin/true"], f"true is not held {VERSION}"),
            (["--held=missing"], "No such file"),
        ]:
            with self.subTest(flags):
                folder = scratch()
                self.assertIn(message, self.refusal(folder, *flags))
                self.assertEqual(os.listdir(folder), [])

    def test_the_module_has_the_crates_version(self) -> None:
        for file in ["MODULE.bazel", "toolchain/example/MODULE.bazel", "README.md", "docs/tutorial.md"]:
            self.assertIn(f'version = "{VERSION}"', (ROOT / file).read_text())


class Published(DistributionCase):
    """A release on a server that demands a password, for a machine with no Rust. One Bazel serves all."""

    server: Server
    project: Project
    example: str
    flags: list[str]

    @classmethod
    def setUpClass(cls) -> None:
        cls.server = cls.enterClassContext(Server(scratch()))
        windows = scratch() / "held.exe"
        windows.write_bytes(FOR_WINDOWS)
        run(*release_command(cls.server.folder, f"--url={cls.server.url}", f"--held={windows}"))
        cls.project = Project(override="")
        cls.addClassCleanup(cls.project.stop)
        cls.project.prefix = (
            "env",
            f"PATH={path_without('cargo', 'rustc')}",
            f"NETRC={cls.project.folder}/netrc",
        )
        cls.example = cls.project.module
        # The only addresses that these projects name are the server's.
        cls.flags = ["--noexperimental_repository_disable_download", "--repository_cache="]
        cls.flags.append(f"--registry={cls.server.folder.as_uri()}/registry")

    def setUp(self) -> None:
        self.project.module = self.example
        self.project.write("netrc", f"machine 127.0.0.1 login {USER} password {PASSWORD}\n")
        self.server.authorization = BASIC

    def use_checkout(self) -> None:
        self.project.module += f'local_path_override(module_name = "held", path = "{ROOT}")\n'

    def linker_tag(self, more: str = "") -> str:
        digest = sha256(self.server.folder / HOST_ARCHIVE)
        # Bazel remembers a helper's answer by the address, so each test has its own.
        url = f"{self.server.url}/{self.id()}/{HOST_ARCHIVE}"
        return f'held.linker(urls = ["{url}"], sha256 = "{digest}", {more})'

    def test_the_lines_of_the_readme_work_through_a_registry(self) -> None:
        lines = (ROOT / "README.md").read_text().partition("```starlark\n")[2].partition("```")[0]
        self.assertNotIn("override", lines)
        others = re.findall(r'^bazel_dep\(name = "(?:platforms|rules_cc)".*\n', self.example, re.MULTILINE)
        self.project.write("MODULE.bazel", "".join(others) + lines)
        self.assertEqual(sha256(self.check(self.project, *self.flags)), sha256(static_held()))

    def test_bazel_takes_the_module_and_the_linker_from_the_hosts_archive(self) -> None:
        digest = b64encode(bytes.fromhex(sha256(self.server.folder / HOST_ARCHIVE))).decode()
        source = f'urls = ["{self.server.url}/{HOST_ARCHIVE}"], integrity = "sha256-{digest}"'
        override = f'archive_override(module_name = "held", {source}, strip_prefix = "{NAME}")'
        self.project.configure(override, self.linker_tag())
        self.assertEqual(sha256(self.check(self.project, *self.flags)), sha256(static_held()))

    def test_a_checkout_says_that_it_needs_cargo(self) -> None:
        self.use_checkout()
        self.project.configure()
        self.assertIn(
            f"no archive of a held for {HOST}, and cargo", self.project.fails("build", *self.flags, "@held")
        )

    def test_a_credential_helper_gives_the_password(self) -> None:
        self.use_checkout()
        self.project.configure(self.linker_tag('netrc = "/dev/null"'))
        self.assertIn("401", self.project.fails("build", *self.flags, "@held"))
        answer = json.dumps({"headers": {"Authorization": [BASIC]}})
        self.project.write("helper", f"#!/bin/sh\ncat >/dev/null\necho '{answer}'\n")
        (self.project.folder / "helper").chmod(0o755)
        self.project.bazel("build", *self.flags, "--credential_helper=%workspace%/helper", "@held")
        self.assertEqual(sha256(fetched_held(self.project)), sha256(static_held()))

    @is_slow
    def test_a_pattern_makes_a_token_of_the_password(self) -> None:
        self.server.authorization = BEARER
        self.use_checkout()
        self.project.configure(self.linker_tag('auth_patterns = {"127.0.0.1": "Bearer <password>"}'))
        self.project.bazel("build", *self.flags, "@held")
        self.assertEqual(sha256(fetched_held(self.project)), sha256(static_held()))

    @is_slow
    def test_a_pattern_without_a_host_serves_every_host_of_the_release(self) -> None:
        self.server.authorization = BEARER
        self.project.configure('held.linker(auth_patterns = {"127.0.0.1": "Bearer <password>"})')
        constraints = '["@platforms//cpu:x86_64", "@platforms//os:windows"]'
        self.project.write("windows/BUILD", f'platform(name = "windows", constraint_values = {constraints})')
        # The module's own archive is Bazel's to download, and it knows no patterns.
        module = scratch()
        run(
            "tar",
            "--extract",
            "--strip-components=1",
            "--file",
            self.server.folder / f"{NAME}.tar.gz",
            cwd=module,
        )
        flags = [*self.flags, f"--override_module=held={module}", "--platforms=//windows"]
        self.project.bazel("build", *flags, "@held//:for_target")
        fetched = next((self.project.home / "out/external").glob("*held_x86_64_windows/held.exe"))
        self.assertEqual(fetched.read_bytes(), FOR_WINDOWS)

    def test_the_archives_of_a_lock_get_the_password(self) -> None:
        archive = self.server.folder / "compiler.tar"
        with tarfile.open(archive, "w") as tar:
            tar.add(ROOT / "README.md", "README.md")
        archives = [{"url": f"{self.server.url}/{archive.name}", "sha256": sha256(archive)}]
        cpu = os.uname().machine
        lock = {"format": 1, "host": cpu, "target": cpu, "archives": archives, "compiler": "bin/absent-gcc"}
        self.project.write("held.lock.json", json.dumps(lock))
        self.project.configure(toolchain='held.toolchain(lock = "//:held.lock.json")')
        # The install that misses the compiler comes after the download.
        self.assertIn("absent-gcc", self.project.fails("build", *self.flags, "//:hello"))
        self.assertIn(f"/{archive.name}", self.server.served)


class FirstCommands(unittest.TestCase):
    @is_slow
    def test_the_demo_prints_one_digest_twice(self) -> None:
        built = [static_held()] if "HELD_TEST_STATIC" in os.environ else []
        printed = run(ROOT / "toolchain/demo", *built)
        self.assertEqual(printed.count(f"Hello, held!\nLinker: held {VERSION}\n"), 2)
        first, second = re.findall("^SHA-256 [0-9a-f]{64}$", printed, re.MULTILINE)
        self.assertEqual(first, second)

    def test_micromamba_is_installed_where_there_is_none(self) -> None:
        tools = scratch()
        variables = [f"PATH={path_without('micromamba')}", f"HELD_TOOLS={tools}"]
        micromamba = run("env", *variables, ROOT / "toolchain/install-micromamba").strip()
        self.assertEqual(micromamba, f"{tools}/micromamba/bin/micromamba")
        self.assertRegex(run(micromamba, "--version"), r"^2\.")
