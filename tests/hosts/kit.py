"""Makes the kit on Linux: inputs for every format, and what Linux's held makes of them. Any host can then be held against it."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

from commands import CASES, commands_of, results

GOLDEN = Path(__file__).resolve().parents[1] / "cases"

SOURCES = {
    "src/start.c": "int twice(int);\nint start(void) { return twice(21); }\nvoid _start(void) { start(); }\n",
    "src/parts.c": "int twice(int n) { return 2 * n; }\nint doubled(int n) { return 2 * n; }\nint unused(void) { return 7; }\n",
    "src/other.c": 'const char *note = "other";\nint twice(int n) { return n + n + note[0]; }\n',
    # As most programs for Windows do, it lets no other rename the file that it has open.
    "src/holder.c": """
        #include <stdio.h>
        int main(int count, char **words) {
          if (!fopen(words[1], "rb")) return 1;
          puts("open");
          fflush(stdout);
          getchar();
        }
    """,
    "src/asks.c": "#pragma comment(lib, LIBRARY)\n",
    "src/main.cc": """
        #include <cstdio>
        #include <stdexcept>
        extern "C" int twice(int), doubled(int);
        thread_local int depth;
        int main() {
          try { throw std::runtime_error("caught"); } catch (std::exception &error) { puts(error.what()); }
          return twice(depth) + doubled(depth);
        }
    """,
}

# As Windows' editors save them.
TEXTS = {
    "arguments": "\ufeffx86_64/start.o\r\n\r\n'-Lx86_64/lib'\r\n".encode(),
    "arguments.rsp": '\ufeff"msvc/start.obj"\r\nmsvc/parts.obj\r\n'.encode("utf-16-le"),
    "callgrind.out": b"events: Ir\r\nfn=start\r\n0 1\r\ncfn=twice\r\ncalls=5 0\r\n0 9\r\n",
    "data.txt": b"one\r\ntwo\n\x1a\xff",
    "declared": b"x86_64/start.o\r\n",
    # Its nesting is beyond held's limit, which a small stack would not reach.
    "deep.ld": b"x = " + b"(" * 100_000,
    "libSystem.tbd": (
        b"--- !tapi-tbd\r\ntbd-version: 4\r\ntargets: [ arm64-macos ]\r\ninstall-name: /usr/lib/libSystem.B.dylib\r\n"
    ),
    "objects": b"macos\\start.o\r\n",
    "escapes": rb"-soname a\ b.so -rpath \$ORIGIN/a\\c",
    "windows-quoted": rb"""-soname "it's \"a\".so" -rpath a\b\ -s""",
    "exports.map": b"V1 {\r\n  global: twice;\r\n  local: *;\r\n};\r\n",
    "script.ld": b"INCLUDE sections.ld\r\nINPUT(-lparts)\r\n",
    "windows.ld": b"SEARCH_DIR(x86_64\\lib) INCLUDE texts\\windows-inputs.ld",
    "windows-output.ld": b"OUTPUT(out\\named)",
    "windows-declared": b"texts\\\r\nx86_64\\start.o\r\nx86_64\\other.o\r\nx86_64\\lib\\\r\n",
    "windows-inputs.ld": b"INPUT(x86_64\\other.o -lparts)",
    "sections.ld": b"SECTIONS {\r\n  . = 0x10000;\r\n  .text : { *x86_64/start.o(.text*) *(.text*) }\r\n}\r\n",
}

SCRIPT = """
mkdir -p x86_64/lib aarch64 macos mingw msvc linked/a/deep linked/b/deep
flags=(-c -g -O1 -ffunction-sections -fdata-sections)
for name in start parts other; do
  gcc "${flags[@]}" -fPIC src/$name.c -o x86_64/$name.o
  aarch64-linux-gnu-gcc "${flags[@]}" -fPIC src/$name.c -o aarch64/$name.o
  x86_64-w64-mingw32-gcc-posix "${flags[@]}" src/$name.c -o mingw/$name.o
  clang-19 --target=x86_64-pc-windows-msvc "${flags[@]}" -gcodeview src/$name.c -o msvc/$name.obj
  clang-19 --target=arm64-apple-macos14 "${flags[@]}" src/$name.c -o macos/$name.o
done
g++ "${flags[@]}" src/main.cc -o x86_64/main.o
x86_64-w64-mingw32-gcc-posix -s src/holder.c -o holder.exe
clang-19 -c -flto src/parts.c -o x86_64/bitcode.o
(cd x86_64 && ar rcD lib/libparts.a parts.o && ar rcD libother.a other.o && ar rcDT thin.a parts.o)
ar rcDT thin.a x86_64/parts.o && sed 's,x86_64/parts,x86_64\\\\parts,' thin.a >windows-thin.a
clang-19 -c src/asks.c -DLIBRARY='"x86_64\\\\libother.a"' -o x86_64/asks.o
clang-19 -c src/asks.c -DLIBRARY='"msvc\\\\other.lib"' --target=x86_64-pc-windows-msvc -o msvc/asks.obj
"$HELD" -flavor link /lib msvc/other.obj /out:msvc/other.lib
"$HELD" sysroot --cc=gcc --no-runtime sysroot
rm -f sysroot/lib/lib*san* sysroot/lib/libstdc++*.a sysroot/lib/libc.a sysroot/lib/libm*.a
"$HELD" x86_64/start.o x86_64/parts.o --gc-sections --build-id -o linked/a/app --manifest=linked/a/app.toml
"$HELD" x86_64/start.o x86_64/other.o --gc-sections --build-id -o linked/b/app --manifest=linked/b/app.toml
"$HELD" -flavor link /entry:start /subsystem:console msvc/start.obj msvc/parts.obj /debug /out:linked/windows.exe \\
  --manifest=linked/windows.toml
echo "built on 2001-02-03" >linked/a/deep/stamp
echo "built on 2004-05-06" >linked/b/deep/stamp
chmod -R a-x,a+X linked
"""

# The cases in which a command is meant to fail, or to answer "they differ".
MAY_FAIL = {"messages", "subcommands"}


def make_inputs(held: Path, folder: Path) -> None:
    files = {name: text.encode() for name, text in SOURCES.items()}
    files |= {f"texts/{name}": contents for name, contents in TEXTS.items()}
    files["fixed.o"] = (GOLDEN / "golden.o").read_bytes()
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    subprocess.run(["env", f"HELD={held}", "bash", "-euc", SCRIPT], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("held", type=Path, help="Linux's held")
    parser.add_argument("kit", type=Path, help="a new folder")
    arguments = parser.parse_args()
    held = arguments.held.resolve()
    inputs = arguments.kit / "inputs"
    inputs.mkdir(parents=True)
    make_inputs(held, inputs)

    expected = {}
    for case in CASES:
        expected[case] = results([str(held)], commands_of(case), inputs)
        for line, ending in zip(CASES[case], expected[case]["endings"], strict=True):
            allowed = [0, 1] if case in MAY_FAIL else [0]
            if ending["status"] not in allowed:
                raise SystemExit(f"held {line}: {ending['stderr']}")
    lto = [
        "x86_64/start.o",
        "x86_64/bitcode.o",
        "-o",
        "out/app",
        f"--lto-compiler={shutil.which('clang-19')}",
    ]
    expected["lto"] = results([str(held)], [lto], inputs)
    shutil.rmtree(inputs / "out")
    (arguments.kit / "expected.json").write_text(json.dumps(expected, indent=1))


if __name__ == "__main__":
    main()
