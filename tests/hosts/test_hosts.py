"""Holds the held of another host against a kit from Linux. It needs only Python, so it also runs on that host itself.

HELD_TEST_KIT is the folder that kit.py made, and HELD_TEST_HELD the held. On Linux, a held for Windows runs under Wine,
one for macOS under the stand-in, and one for Linux on AArch64 under QEMU.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from commands import CASES, commands_of, digest, results, run

TESTS = Path(__file__).resolve().parents[1]
KIT = Path(os.environ["HELD_TEST_KIT"]).resolve()
PROGRAM = Path(os.environ["HELD_TEST_HELD"]).resolve()
IMAGE = PROGRAM.read_bytes()
IS_WINDOWS = IMAGE.startswith(b"MZ")
IS_REAL = sys.platform != "linux"
RUNNER = [] if IS_REAL else [str(TESTS / ("wine" if IS_WINDOWS else "macos"))]
if IMAGE.startswith(b"\x7fELF"):
    RUNNER = ["qemu-aarch64"]
HELD = [*RUNNER, str(PROGRAM)]
EXPECTED = json.loads((KIT / "expected.json").read_text())

OBJECTS = "x86_64/start.o x86_64/parts.o"

on_windows = unittest.skipUnless(IS_WINDOWS, "it is about Windows")
on_macos = unittest.skipIf(IS_WINDOWS, "it is about macOS")


class HostTest(unittest.TestCase):
    maxDiff = 4000
    folder: Path
    out: Path

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name).resolve() / "Work é"
        shutil.copytree(KIT / "inputs", cls.folder)
        cls.out = cls.folder / "out"

    def setUp(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()

    def held(self, line: str, *more: str) -> str:
        ended = run(HELD, line.split() + list(more), self.folder)
        self.assertEqual(ended.returncode, 0, ended.stderr)
        return ended.stdout.decode()

    def refusal(self, line: str, *more: str) -> str:
        ended = run(HELD, line.split() + list(more), self.folder)
        self.assertIn(ended.returncode, [1, 2], ended.stderr)
        return ended.stderr.decode()

    def copy(self, source: str, name: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.folder / source, self.folder / name)

    def plain(self) -> str:
        self.held(f"{OBJECTS} -o plain")
        return digest(self.folder / "plain")

    def absolute(self, path: Path) -> str:
        """Wine has Linux's root as its drive Z."""
        if IS_WINDOWS and not IS_REAL:
            return "Z:" + str(path).replace("/", "\\")
        return str(path)

    def texts_in_out(self) -> dict[str, str]:
        return {path.name: path.read_text() for path in self.out.iterdir()}

    def names_in_out(self) -> list[str]:
        return sorted(path.name for path in self.out.iterdir())


class SameBytes(HostTest):
    def test_the_golden_digests(self) -> None:
        self.held("fixed.o --hermetic --gc-sections --icf=all --build-id --manifest=m.toml --log-json=log")
        self.assertRegex((self.folder / "m.toml").read_text(), 'held_build = "[0-9a-f]{32,40}"')
        for line in (TESTS / "cases/golden.sha256").read_text().splitlines():
            expected, name = line.split()
            self.assertEqual(digest(self.folder / name), expected, name)

    def test_every_case(self) -> None:
        for case in CASES:
            with self.subTest(case):
                self.assertEqual(results(HELD, commands_of(case), self.folder), EXPECTED[case])

    @on_windows
    def test_backslashes_change_nothing(self) -> None:
        # The slashes of link.exe's flags and of /dev stay.
        folders = r"\b(x86_64|aarch64|mingw|msvc|sysroot|texts|linked|linked\\[ab]|out|lib)/"
        for case in CASES.keys() - {"manuals"}:
            commands = commands_of(case)
            for _ in range(2):
                commands = [[re.sub(folders, r"\1\\", word) for word in command] for command in commands]
            with self.subTest(case):
                self.assertEqual(results(HELD, commands, self.folder), EXPECTED[case])


class Names(HostTest):
    def replayed(self, *flags: str) -> Path:
        """The output of the link in out/r.tar."""
        shutil.unpack_archive(self.out / "r.tar", self.out)
        ended = run(HELD, ["@../response.txt", *flags], self.out / "repro/work")
        self.assertEqual(ended.returncode, 0, ended.stderr)
        return self.out / "repro/a.out"

    def test_a_search_finds_the_file_that_linux_finds(self) -> None:
        self.copy("x86_64/libother.a", "out/first/libPARTS.a")
        self.copy("x86_64/libother.a", "out/SECOND/libparts.a")
        absolute = "-L" + self.absolute(self.out / "second")
        line = "x86_64/start.o -Lout/first -Lout/second -lparts -o out/app"
        self.held(line, absolute, "-Lx86_64/lib")
        self.assertEqual(digest(self.out / "app"), self.plain())
        self.assertIn(
            "does not find out/first/libPARTS.a", self.refusal(line, "-Lx86_64/lib", "--fatal-warnings")
        )

    def test_a_search_for_windows_finds_the_file_that_linux_finds(self) -> None:
        self.held("-flavor link /lib msvc/other.obj /out:out/p.lib")
        self.copy("out/p.lib", "out/first/p.lib")
        self.held("-flavor link /lib msvc/parts.obj /out:out/p.lib")
        self.copy("out/p.lib", "out/second/P.lib")
        line = (
            "-flavor link /entry:start /subsystem:console msvc/start.obj /out:out/app.exe /libpath:out/FIRST"
        )
        self.assertIn("out/second/P.lib", self.held(line, "/libpath:out/second", "p.lib", "--trace"))
        self.copy("out/p.lib", "out/third/p.lib")
        self.assertIn(
            "does not find out/first/p.lib", self.refusal(line, "/libpath:out/third", "p.lib", "/wx")
        )

    def test_another_letter_case_serves_where_linux_finds_nothing(self) -> None:
        self.held("X86_64/Start.o -Lx86_64/LIB -lParts -o out/app")
        self.assertEqual(digest(self.out / "app"), self.plain())

    def test_a_sysroot_in_another_letter_case_still_holds_its_scripts(self) -> None:
        self.copy("x86_64/lib/libparts.a", "out/root/lib/libreal.a")
        (self.out / "root/lib/libq.so").write_text("GROUP(/lib/libreal.a)")
        self.held("x86_64/start.o --sysroot=out/ROOT -L=/lib -lq -o out/app")
        self.assertEqual(digest(self.out / "app"), self.plain())

    def test_a_library_is_needed_by_the_name_that_it_has(self) -> None:
        self.held("-shared x86_64/parts.o -o out/libParts.so")
        self.held("-shared x86_64/start.o -Lout -lparts -o out/user.so --repro=out/r.tar")
        self.assertIn(b"\0libParts.so\0", (self.out / "user.so").read_bytes())
        self.assertEqual(digest(self.replayed()), digest(self.out / "user.so"))

    def test_patterns_and_flags_know_an_input_by_the_name_that_was_given(self) -> None:
        (self.out / "script").write_text("SECTIONS { .chosen : { *libPARTS.a:*(.text*) } }")
        line = "-shared x86_64/start.o -Lx86_64/lib -lPARTS --exclude-libs=libPARTS.a -T out/script -s"
        self.held(line, "-b", "binary", "texts/Data.txt", "-o", "out/lib.so")
        library = (self.out / "lib.so").read_bytes()
        self.assertIn(b".chosen\0", library)
        self.assertIn(b"_binary_texts_Data_txt_start\0", library)
        self.assertNotIn(b"twice\0", library)

    def test_a_pattern_may_have_an_absolute_path(self) -> None:
        folder = self.absolute(self.folder / "x86_64").replace("\\", "/")
        sections = f'.one : {{ "{folder}/start.o"(.text*) }} .two : {{ "{folder}/lib/libparts.a:*"(.text*) }}'
        (self.out / "script").write_text(f"SECTIONS {{ {sections} }}", encoding="utf-8")
        self.held("-T out/script -o out/app", f"{folder}/start.o", f"{folder}/lib/libparts.a")
        self.assertIn(b".one\0.two\0", (self.out / "app").read_bytes())

    @on_windows
    def test_dots_after_an_absent_folder_serve_where_linux_finds_nothing(self) -> None:
        self.copy("x86_64/libother.a", "out/libparts.a")
        self.held(
            "absent/../x86_64/start.o -Labsent/more/../../out -Lx86_64/lib -lparts -o absent/../out/app"
        )
        self.assertEqual(digest(self.out / "app"), self.plain())
        line = "x86_64/start.o -Labsent/../x86_64/lib -lparts -o out/app"
        self.held(line)
        self.assertIn("it is stored as x86_64/lib/libparts.a", self.refusal(line, "--hermetic"))

    @on_windows
    @unittest.skipIf(IS_REAL, "making a link needs a right")
    def test_dots_after_a_symbolic_link_lead_where_they_do_on_linux(self) -> None:
        self.copy("x86_64/libother.a", "out/lib/libparts.a")
        self.copy("x86_64/parts.o", "out/only_here.o")
        (self.out / "link").symlink_to(self.folder / "x86_64/lib", target_is_directory=True)
        line = "x86_64/start.o --hermetic -o out/app"
        self.held(line, "-Lout/link/../lib", "-Lout/lib", "-lparts")
        self.assertEqual(digest(self.out / "app"), self.plain())
        self.assertIn("it is stored as out/only_here.o", self.refusal(line, "out/link/../only_here.o"))

    @on_windows
    def test_a_drive_without_a_separator_stays_out_of_the_output(self) -> None:
        drive = self.absolute(self.folder)[:2]
        line = "-flavor link /dll /noentry /export:twice /debug"
        self.held(line, "msvc/parts.obj", "/out:named.dll")
        expected = [digest(self.folder / name) for name in ["named.dll", "named.lib"]]
        self.held(line, "msvc/parts.obj", f"/out:{drive}named.dll")
        self.assertEqual([digest(self.folder / name) for name in ["named.dll", "named.lib"]], expected)
        self.held("x86_64/start.o -o out/app --repro=out/r.tar", f"{drive}x86_64/parts.o")
        self.assertEqual(digest(self.replayed()), self.plain())

    @on_windows
    def test_a_sysroot_may_be_the_root(self) -> None:
        folder = self.absolute(self.folder / "x86_64/lib")[2:]
        self.held("x86_64/start.o --sysroot=/ -lparts -o out/app", f"-L={folder}")
        self.assertEqual(digest(self.out / "app"), self.plain())

    @unittest.skipIf(IS_REAL and IS_WINDOWS, "making a link needs a right")
    def test_dots_in_an_input_lead_from_its_real_folder(self) -> None:
        self.copy("x86_64/parts.o", "out/build/parts.o")
        self.copy("x86_64/other.o", "out/parts.o")
        (self.out / "build/lib").mkdir()
        (self.out / "build/lib/libq.so").write_text("INPUT(../parts.o)")
        (self.out / "lib").symlink_to("build/lib", target_is_directory=True)
        self.held("x86_64/start.o -Lout/lib -lq --hermetic -o out/app")
        self.assertEqual(digest(self.out / "app"), self.plain())

    @on_windows
    def test_only_the_path_in_a_named_stream_is_respelled(self) -> None:
        line = (
            "-flavor link /entry:start /subsystem:console msvc/start.obj msvc/parts.obj /debug /out:out/a.exe"
        )
        self.held(line, r"/pdbstream:my\stream=texts\data.txt", "--manifest=out/m.toml")
        self.assertIn(b"my\\stream\0", (self.out / "a.pdb").read_bytes())
        self.assertIn("stream=texts/data.txt", (self.out / "m.toml").read_text())

    def test_a_library_is_updated_under_another_letter_case(self) -> None:
        self.held("-flavor link /lib msvc/parts.obj /out:out/Parts.lib")
        self.held("-flavor link /lib OUT/parts.lib msvc/start.obj /out:out/parts.lib")
        self.assertEqual(len(self.held("-flavor link /lib /list out/parts.lib").splitlines()), 2)

    def test_names_that_differ_in_case_are_one_file(self) -> None:
        self.assertIn("also the output", self.refusal(f"{OBJECTS} -o out/app -Map=out/APP"))
        self.assertIn("it is the input", self.refusal(f"{OBJECTS} -o x86_64/PARTS.O"))
        self.assertEqual(self.names_in_out(), [])

    def test_long_paths_and_unicode(self) -> None:
        folder = "out/" + "/".join(["größe 漢字 😀 " + "x" * 60] * 6)
        self.copy("x86_64/lib/libparts.a", f"{folder}/libparts.a")
        map_text = self.held("x86_64/start.o --hermetic -lparts -M", f"-L{folder}", "-o", f"{folder}/app")
        self.assertIn(f"{folder}/libparts.a(parts.o)", map_text)
        self.assertEqual(digest(self.folder / folder / "app"), self.plain())

    def test_bytes_that_are_not_utf8_reach_the_output_and_name_no_file(self) -> None:
        (self.out / "arguments").write_bytes(b"-soname s\xe9")
        self.held("-shared x86_64/parts.o @out/arguments -o out/lib.so")
        self.assertIn(b"\0s\xe9\0", (self.out / "lib.so").read_bytes())
        self.copy("x86_64/parts.o", "out/p\ufffd.o")
        (self.out / "arguments").write_bytes(b"out/p\xe9.o")
        self.assertIn("cannot open out/p", self.refusal("-shared @out/arguments -o out/lib.so"))

    def test_absolute_paths_go_into_a_repro_tar(self) -> None:
        self.held(
            "x86_64/start.o -o out/app --repro=out/r.tar", self.absolute(self.folder / "x86_64/parts.o")
        )
        self.assertEqual(digest(self.replayed("--dependency-file=../deps")), self.plain())
        self.assertIn(" ../root/", (self.out / "repro/deps").read_text(encoding="utf-8"))

    @on_windows
    def test_a_depfile_leaves_a_drives_colon_plain(self) -> None:
        parts = self.absolute(self.folder / "x86_64/parts.o")
        self.held("x86_64/start.o -o out/app --dependency-file=out/deps", parts)
        self.assertIn(f" {parts[:2]}/", (self.out / "deps").read_text(encoding="utf-8"))

    @on_windows
    def test_backslashes_in_files(self) -> None:
        (self.out / "arguments").write_text("x86_64\\start.o\nout\\\\script\n--declared-inputs=out\\declared")
        (self.out / "script").write_text("INPUT(x86_64\\parts.o)")
        (self.out / "declared").write_text("out\\\nx86_64\\start.o\nx86_64/parts.o\n")
        self.assertNotIn("\\", self.held("@out\\arguments -o out\\app -M"))
        self.assertEqual(digest(self.out / "app"), self.plain())

    @on_windows
    def test_a_name_that_windows_would_change_is_refused(self) -> None:
        for name in ["out/app.", "out/app ", "out/app:stream", "out/what?"]:
            self.assertIn("on Windows, a file's name must", self.refusal(f"{OBJECTS} -o", name))
        self.assertIn("the name of a device", self.refusal(f"{OBJECTS} -o out/nul.so"))
        self.assertEqual(self.names_in_out(), [])
        self.assertIn("the name of a device", self.refusal(f"{OBJECTS} out/nul.o -o NUL"))
        self.assertIn("not end in a dot", self.refusal(f"{OBJECTS}. -o NUL"))
        self.held(f"{OBJECTS} -o NUL")

    @on_windows
    def test_a_response_file_may_have_either_quoting(self) -> None:
        self.copy("x86_64/lib/libparts.a", "out/d/+a/@b/(c)/libparts.a")
        self.copy("x86_64/lib/libparts.a", "out/d e/libparts.a")
        self.copy("x86_64/lib/libparts.a", "out/d - Copy/O'Brien/libparts.a")
        expected = self.plain()
        for text in [
            "-Lout/O'Brien x86_64/start.o -Lout/O'Neil x86_64/parts.o",
            r"x86_64/start.o -Lout/d\ -\ Copy/O\'Brien -lparts",
            "x86_64/start.o -L'out/d e' -lparts",
            r'''"-Lout\James' PC" x86_64\start.o "x86_64/parts.o"''',
            "x86_64/start.o -Lx86_64/lib\\ \r\n-lparts",
            r"x86_64/start.o -Lx86_64/lib\  -lparts",
            "-Lout\\d\\+a\\@b\\(c)\\\r\nx86_64\\start.o -Lout\\ -lparts -Lout\\",
            "-Lout\\\nx86_64/start.o -Lout\\ x86_64/parts.o",
            r'"x86_64\start.o" "-Lout\d e\\" -lparts',
            "x86_64\\\\start.o \\\n-Lout\\\\d\\ e\\\\\n-lparts",
            r"""'x86_64\\start.o' "-Lout\\d e" -Lout/absent\ folder -lparts""",
        ]:
            with self.subTest(text):
                (self.out / "arguments").write_bytes(text.encode())
                self.held("@out/arguments -o out/app")
                self.assertEqual(digest(self.out / "app"), expected)

    @on_windows
    def test_a_response_file_that_either_quoting_may_fit_is_refused(self) -> None:
        escapes = [r"-o out\@app", r"-soname libc\+\+.so", r"-Lout\ -s", r"-L out\ x86_64/other.o"]
        mixtures = [r"-Lout\a -rpath '$ORIGIN'", r"-Lout\a -rpath \$ORIGIN", "-Lout\\a \\\n-s"]
        escapes += [r"-Labsent\ -s", r"-Labsent\ x86_64/other.o", r"-Lout\$a", r'-L"my lib"\ -s']
        mixtures += [r"-Lout\a -rpath '$ORIGIN'/../lib", r"-Lout\a -rpath=a:'$ORIGIN':b"]
        mixtures += ["--wrap=twice\\\n -s", "-rpath out\\\n -s"]
        for text in escapes + mixtures:
            (self.out / "arguments").write_text(text)
            self.assertIn("could be read in two ways", self.refusal(f"{OBJECTS} @out/arguments"))
        (self.out / "arguments").write_text(r"x86_64/start.o -Lout\ x86_64/parts.o")
        self.held("--rsp-quoting=windows @out/arguments -o out/app")
        self.assertEqual(digest(self.out / "app"), self.plain())

    @on_windows
    def test_a_folder_that_escapes_its_closing_quote_is_refused(self) -> None:
        for text in [r'-L"out\"', r'-L"out\" -s -L"texts\"', r'-L"out\a\" -s -L"out\b\"']:
            (self.out / "arguments").write_text(text)
            self.assertIn("before a quote escapes it", self.refusal(f"{OBJECTS} @out/arguments"))
        self.assertIn("before a quote escapes it", self.refusal("-flavor link", '/libpath:out" msvc/a.obj'))

    @on_windows
    def test_a_backslash_in_a_scripts_pattern_is_refused(self) -> None:
        (self.out / "script").write_text("SECTIONS { .fast : { x86_64\\parts.o(.text*) } }")
        self.assertIn("is no separator", self.refusal(f"{OBJECTS} -T out/script -o out/app"))

    @on_windows
    def test_the_name_of_the_program_chooses_its_flags(self) -> None:
        program = shutil.copy(PROGRAM, self.out / "LLD-Link.EXE")
        self.assertIn(b"-flavor link", run([*RUNNER, str(program)], ["/help"], self.folder).stdout)


class Hermetic(HostTest):
    def setUp(self) -> None:
        super().setUp()
        self.copy("x86_64/parts.o", "../Outside/parts.o")

    def outside_spellings(self) -> list[str]:
        absolute = self.absolute(self.folder.parent / "Outside" / "parts.o")
        spellings = ["../Outside/parts.o", "x86_64/../../Outside/parts.o", absolute]
        if IS_WINDOWS:
            spellings += ["..\\Outside\\parts.o", "x86_64\\..\\..\\Outside/parts.o", "\\\\?\\" + absolute]
            spellings += [absolute[2:], absolute.lower(), absolute[:2] + "..\\Outside\\parts.o"]
        return spellings

    def test_no_spelling_leads_outside(self) -> None:
        for path in self.outside_spellings():
            with self.subTest(path):
                self.held("x86_64/start.o -o out/app", path)
                self.assertIn(
                    "--hermetic forbids", self.refusal("x86_64/start.o --hermetic -o out/app", path)
                )
                (self.out / "script").write_text(f'INPUT("{path}")', encoding="utf-8")
                self.assertIn(
                    "--hermetic forbids", self.refusal("x86_64/start.o out/script --hermetic -o out/app")
                )

    def test_held_cc_declares_no_path_that_leads_outside(self) -> None:
        (self.out / "declared").write_text("sysroot/\n")
        for path in self.outside_spellings():
            if not path.startswith("x86_64"):
                line = "cc --config=sysroot/held.toml --declared-inputs=out/declared -shared -o out/lib.so"
                self.assertIn("--hermetic forbids", self.refusal(line, path))

    def test_what_is_allowed_may_be_spelled_as_the_host_does(self) -> None:
        outside = self.folder.parent / "Outside"
        inputs = [self.absolute(self.folder / "x86_64" / "start.o"), self.absolute(outside / "parts.o")]
        self.held("--hermetic -o out/app", "--allow-root=" + self.absolute(outside), *inputs)
        self.assertEqual(digest(self.out / "app"), self.plain())

    def test_an_allowed_folder_may_have_another_letter_case(self) -> None:
        root = "--allow-root=" + self.absolute(self.folder.parent / "OUTSIDE")
        self.held(
            "x86_64/start.o --hermetic -o out/app",
            root,
            self.absolute(self.folder.parent / "outside/parts.o"),
        )
        self.assertEqual(digest(self.out / "app"), self.plain())

    def test_a_relative_permission_must_have_the_right_case(self) -> None:
        line = "x86_64/start.o ../Outside/parts.o --hermetic -o out/app --allow-root=../"
        self.held(line + "Outside")
        self.assertIn("--hermetic forbids", self.refusal(line + "outside"))
        (self.out / "declared").write_text("x86_64/start.o\nx86_64/Parts.o\n")
        self.assertIn("--hermetic forbids", self.refusal(f"{OBJECTS} --declared-inputs=out/declared"))
        without_drive = self.absolute(self.folder / "X86_64/parts.o").split(":")[-1]
        self.assertIn("it is stored as", self.refusal("x86_64/start.o --hermetic", without_drive))

    def test_another_letter_case_is_refused_as_on_linux(self) -> None:
        for line in ["x86_64/Parts.o", "X86_64/parts.o", "-Lx86_64/lib -lPARTS"]:
            self.assertIn(
                "it is stored as x86_64/", self.refusal(f"x86_64/start.o {line} --hermetic -o out/app")
            )

    def test_a_sysroot_that_holds_the_build_allows_nothing(self) -> None:
        sysroot = "--sysroot=" + self.absolute(self.folder.parent)
        self.assertIn(
            "--hermetic forbids", self.refusal("x86_64/start.o ../Outside/parts.o --hermetic", sysroot)
        )

    def test_the_working_directory_stays_out_of_the_output(self) -> None:
        folder = self.absolute(self.folder)
        self.assertIn("absolute path", self.refusal(f"{OBJECTS} -pie --hermetic -rpath", folder))
        link = "-flavor link /entry:start msvc/start.obj msvc/parts.obj /debug --hermetic"
        self.assertIn("absolute path", self.refusal(link, f"/pdbsourcepath:{folder}"))


class Outputs(HostTest):
    def test_a_failure_leaves_the_old_files(self) -> None:
        (self.out / "app").write_text("old")
        (self.out / "deps").write_text("old")
        self.refusal("x86_64/start.o -o out/app --dependency-file=out/deps")
        self.refusal(f"{OBJECTS} -o out/app --dependency-file=out/deps --manifest=out/absent/m.toml")
        self.assertEqual(self.texts_in_out(), {"app": "old", "deps": "old"})

    def test_an_output_gets_the_letter_case_that_was_asked_for(self) -> None:
        self.held(f"{OBJECTS} -o out/App -Map=out/MAP")
        self.held(f"{OBJECTS} -o out/app -Map=out/map")
        self.assertEqual(self.names_in_out(), ["app", "map"])

    @unittest.skipIf(IS_REAL and IS_WINDOWS, "making a link needs a right")
    def test_the_target_of_a_linked_side_output_is_not_lost(self) -> None:
        (self.out / "real").write_text("old")
        (self.out / "map").symlink_to("real")
        self.held(f"{OBJECTS} -o out/app -Map=out/map")
        self.assertEqual(self.names_in_out(), ["app", "map", "real"])
        self.assertIn("twice", (self.out / "map").read_text())

    def test_read_only_files_are_replaced(self) -> None:
        for name in ["app", "map"]:
            (self.out / name).write_text("old")
            (self.out / name).chmod(0o444)
        self.held(f"{OBJECTS} -o out/app -Map=out/map")
        self.assertEqual(self.names_in_out(), ["app", "map"])
        self.assertEqual(digest(self.out / "app"), self.plain())

    def test_an_input_that_is_mapped_can_be_updated(self) -> None:
        (self.out / "large.res").write_bytes((self.folder / "msvc/other.obj").read_bytes() + bytes(100_000))
        self.held("-flavor link /lib out/large.res /out:out/all.lib")
        self.held("-flavor link /lib out/all.lib msvc/start.obj /out:out/all.lib")
        self.assertEqual(len(self.held("-flavor link /lib /list out/all.lib").splitlines()), 2)
        self.assertEqual(self.names_in_out(), ["all.lib", "large.res"])

    def waiting_held(self, program: str | Path, *arguments: str) -> subprocess.Popen[bytes]:
        """A held that has started, and waits for its standard input."""
        command = [*RUNNER, str(program), *arguments, "@/dev/stdin"]
        waiting = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(waiting.kill)
        assert waiting.stdin
        # A pipe takes less than this, so the write ends only once held is reading.
        waiting.stdin.write(b" " * (1 << 20))
        waiting.stdin.flush()
        return waiting

    def test_a_program_that_is_running_is_replaced(self) -> None:
        running = self.waiting_held(shutil.copy(PROGRAM, self.out / "app.exe"))
        self.held(f"{OBJECTS} -o out/app.exe")
        self.assertEqual(digest(self.out / "app.exe"), self.plain())
        self.assertIn(b"held v", running.communicate(b"--version")[0])
        # Windows lets go of the old program a moment after it has ended. The next link then removes it.
        for _ in range(20):
            self.held(f"{OBJECTS} -o out/app.exe")
            if self.names_in_out() == ["app.exe"]:
                break
            time.sleep(0.5)
        self.assertEqual(self.names_in_out(), ["app.exe"])

    def test_a_file_that_another_held_has_mapped_is_replaced(self) -> None:
        (self.out / "app").write_bytes(b"--version" + b" " * 100_000)
        reader = self.waiting_held(PROGRAM, "@out/app")
        self.held(f"{OBJECTS} -o out/app")
        self.assertEqual(digest(self.out / "app"), self.plain())
        self.assertIn(b"held v", reader.communicate(b"")[0])

    @on_windows
    def test_a_file_that_is_held_open_stays_whole_with_its_companions(self) -> None:
        (self.out / "map").write_text("old")
        (self.out / "app").write_text("old")
        command = [*RUNNER, str(self.folder / "holder.exe"), "out/app"]
        with subprocess.Popen(
            command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as holder:
            assert holder.stdout
            holder.stdout.readline()
            self.assertIn("another program has it open", self.refusal(f"{OBJECTS} -o out/app -Map=out/map"))
        self.assertEqual(self.texts_in_out(), {"app": "old", "map": "old"})

    def test_a_log_that_standard_output_goes_to_is_appended_to(self) -> None:
        (self.out / "log").write_text("before\n")
        with (self.out / "log").open("ab") as log:
            command = HELD + shlex.split(f"{OBJECTS} -o out/app -Map=/dev/stdout")
            subprocess.run(command, cwd=self.folder, stdout=log, check=True)
        self.assertRegex((self.out / "log").read_text(), "(?s)^before\n.*twice")


class Abilities(HostTest):
    def test_what_the_host_cannot_do_is_refused_by_name(self) -> None:
        refusal = " does not work on " + ("Windows" if IS_WINDOWS else "macOS")
        self.assertIn("`held setup`" + refusal, self.refusal("setup clang"))
        self.assertIn("a build's command" + refusal, self.refusal("audit -- bazel build //..."))
        lto = "x86_64/start.o x86_64/bitcode.o -o out/app"
        self.assertIn("--plugin" + refusal, self.refusal(f"{lto} --plugin texts/data.txt"))
        if IS_WINDOWS:
            self.assertIn("--lto-compiler" + refusal, self.refusal(f"{lto} --lto-compiler=texts/data.txt"))

    @on_macos
    @unittest.skipIf(IS_REAL, "it needs the Clang that made the kit")
    def test_clang_does_the_lto(self) -> None:
        line = "x86_64/start.o x86_64/bitcode.o -o out/app --lto-compiler="
        self.held(f"{line}{shutil.which('clang-19')}")
        self.assertEqual(digest(self.out / "app"), EXPECTED["lto"]["files"]["app"])
        self.assertIn("--lto-compiler with GCC does not work", self.refusal(f"{line}{shutil.which('gcc')}"))

    @on_macos
    def test_a_program_for_arm64_has_a_signature_that_fits(self) -> None:
        cpu, command_count = struct.unpack_from("<4xI8xI", IMAGE)
        if cpu != 0x100000C:
            self.skipTest("macOS runs a program for x86-64 without one")
        position = 32
        commands = {}
        for _ in range(command_count):
            kind, size, first_word = struct.unpack_from("<3I", IMAGE, position)
            commands[kind] = first_word
            position += size
        # LC_CODE_SIGNATURE leads to a list of blobs. The first is the directory, which has a digest of each page.
        signature = commands[0x1D]
        directory = signature + struct.unpack_from(">16xI", IMAGE, signature)[0]
        digests, signed_size, page_bits = struct.unpack_from(">16xI12xI3xB", IMAGE, directory)
        self.assertEqual(signed_size, signature)
        for index, start in enumerate(range(0, signed_size, 1 << page_bits)):
            page = IMAGE[start : min(start + (1 << page_bits), signed_size)]
            recorded = directory + digests + 32 * index
            self.assertEqual(hashlib.sha256(page).digest(), IMAGE[recorded : recorded + 32])
