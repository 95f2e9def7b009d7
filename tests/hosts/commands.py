"""The commands that must give the same bytes on every host, and the way to run them.

Each case runs in a copy of the kit's inputs, which kit.py makes, and writes only into `out`.
"""

import hashlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any

SECONDS_BEFORE_A_HANG = 300

RECORDS = "-Map=out/map --log-json=out/log --manifest=out/m.toml --dependency-file=out/deps"
PE_RECORDS = "/map:out/map --log-json=out/log --manifest=out/m.toml --dependency-file=out/deps"
CC = "cc --config=sysroot/held.toml --driver-mode=g++"
THROUGH_CC = "-Wl," + RECORDS.replace(" ", ",")
MINGW = "-m i386pep -e start"
LINK = "-flavor link /entry:start /subsystem:console"
MACOS = "-flavor darwin -arch arm64 -platform_version macos 14 14 -Ltexts -lSystem"

CASES = {
    "elf_program": [
        (
            f"{CC} x86_64/main.o -Lx86_64/lib -lparts -o out/app {THROUGH_CC}"
            " -Wl,--hermetic,--gc-sections,--icf=all,--build-id,--print-icf-sections,--why-live=*twice*"
        ),
        "verify out/m.toml",
    ],
    "elf_debug_info": [
        (
            f"{CC} x86_64/main.o x86_64/thin.a -o out/app"
            " -Wl,--gdb-index,--compress-debug-sections=zstd,--build-id=sha1,--separate-debug-file=out/app.debug"
        ),
    ],
    "elf_library": [
        (
            f"-shared x86_64/parts.o --version-script=texts/exports.map -o out/libparts.so {RECORDS}"
            " --compress-debug-sections=zlib --stable-layout --interface-library=out/parts.ifso"
        ),
        "-shared x86_64/parts.o @texts/escapes -o out/escaped.so",
        "-shared x86_64/parts.o @texts/windows-quoted --rsp-quoting=windows -o out/quoted.so",
        # A library without a soname is needed by its path.
        "-shared x86_64/start.o out/libparts.so -rpath '$ORIGIN\\x' -o out/user.so",
    ],
    "elf_aarch64": [
        f"aarch64/start.o aarch64/parts.o -pie --icf=safe --build-id=md5 --cref -o out/app {RECORDS}",
        "-r aarch64/start.o aarch64/parts.o -o out/both.o",
    ],
    "elf_texts": [
        (
            f"@texts/arguments -T texts/script.ld -b binary texts/data.txt -o out/app {RECORDS}"
            " --repro=out/repro.tar"
        ),
    ],
    # Windows has written these inputs.
    "backslashes_in_inputs": [
        f"x86_64/start.o texts/windows.ld --declared-inputs=texts/windows-declared -o out/a {RECORDS}",
        "x86_64/start.o windows-thin.a --hermetic -o out/b -M",
        "x86_64/start.o x86_64/parts.o texts/windows-output.ld",
        "x86_64/start.o x86_64/asks.o --hermetic -o out/c",
        f"{LINK} msvc/start.obj msvc/asks.obj --hermetic /out:out/d.exe",
    ],
    "standard_streams": [
        "x86_64/start.o x86_64/parts.o -o - --why-extract=/dev/stderr",
        "x86_64/start.o x86_64/parts.o -o /dev/null -Map=/dev/stdout",
    ],
    "mingw": [
        (
            f"{MINGW} --shared mingw/parts.o mingw/start.o -o out/parts.dll --out-implib out/libparts.dll.a"
            " --output-def out/parts.def"
        ),
        f"{MINGW} --shared mingw/parts.o mingw/start.o --pdb= --Xlink=/natvis:texts/data.txt --Xlink=/out:out/named.dll",
        f"{MINGW} mingw/start.o -Lout -lPARTS --gc-sections --icf=all -o out/app.exe {RECORDS}",
        "verify out/m.toml",
    ],
    "link_exe": [
        "-flavor link /lib msvc/parts.obj /out:out/parts.lib",
        f"{LINK} msvc/START.OBJ /libpath:out Parts.Lib /debug /pdbstream:data=texts/data.txt /out:out/app.exe --hermetic {PE_RECORDS}",
        "verify out/m.toml",
        f"{LINK} @texts/arguments.rsp /dll /export:twice /out:out/parts.dll /reproduce:out/repro.tar",
    ],
    "macos": [
        f"{MACOS} -dylib macos/parts.o -o out/libparts.dylib -no_fixup_chains",
        (
            f"{MACOS} -e _start -filelist texts/objects -Lout -lparts -dead_strip --icf=all -o out/app"
            f" --hermetic {RECORDS.replace('-Map', '--Map')}"
        ),
        "verify out/m.toml",
    ],
    "messages": [
        "x86_64/start.o -o out/app",
        "x86_64/parts.o x86_64/parts.o -shared -o out/app",
        "x86_64/absent.o -o out/app",
        "x86_64/start.o texts -o out/app",
        "x86_64/start.o x86_64/parts.o -o out/absent/app",
        "x86_64/start.o x86_64/parts.o -o x86_64/parts.o",
        "x86_64/start.o -Lx86_64/lib -labsent -o out/app",
        "x86_64/start.o ../outside.o --hermetic -o out/app",
        "x86_64/start.o x86_64/parts.o --declared-inputs=texts/declared -o out/app",
        "x86_64/start.o -T texts/deep.ld -o out/app",
        f"{LINK} msvc/start.obj /out:out/app.exe",
        "vreify",
    ],
    "manuals": ["--version", "--help", "-flavor link /help", "diff --help", "man", "completions bash"],
    # The files in `linked` are Linux's.
    "subcommands": [
        "verify linked/a/app.toml",
        "verify linked/windows.toml",
        "diff linked/a/app linked/b/app",
        "diff linked/a/app.toml linked/b/app.toml --json",
        "diff linked/a linked/b",
        "audit linked/a linked/b",
        "explain linked/a/app.toml twice",
        "report linked/a/app.toml",
        "report linked/a/app.toml -o out/report.html",
        "attest linked/a/app.toml",
        "attest linked/a/app.toml --format=spdx",
        "split linked/a/app -o out/app --debug-dir out/debug",
        "profile texts/callgrind.out -o out/calls",
    ],
}


def run(held: list[str], arguments: list[str], folder: Path) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        held + arguments,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=SECONDS_BEFORE_A_HANG,
        check=False,
    )


def digest(path: Path) -> str:
    """A manifest names the build of held that wrote it, which is the one line that may differ."""
    contents = path.read_bytes()
    if path.suffix == ".toml":
        contents = re.sub(rb"(?m)^held_build = .*\n", b"", contents)
    return hashlib.sha256(contents).hexdigest()


def results(held: list[str], commands: list[list[str]], folder: Path) -> dict[str, Any]:
    """All that `commands` print and write, as JSON. Latin-1 keeps each byte."""
    out = folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    endings = []
    for arguments in commands:
        ended = run(held, arguments, folder)
        streams = {"stdout": ended.stdout.decode("latin-1"), "stderr": ended.stderr.decode("latin-1")}
        endings.append({"status": ended.returncode} | streams)
    files = {path.relative_to(out).as_posix(): digest(path) for path in out.rglob("*") if path.is_file()}
    return {"endings": endings, "files": files}


def commands_of(case: str) -> list[list[str]]:
    return [shlex.split(line) for line in CASES[case]]
