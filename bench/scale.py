#!/usr/bin/env python3
"""Links generated programs of growing size, and prints the time and memory of each.

Usage: scale.py LINKER [OBJECTS...]   (default: 3000 30000)

At 3000 objects a program has about as many sections, symbols and relocations as the clang workload.
Each object takes 80 KiB of disk. The links run under the default limit of 1024 open files and with
16 GiB of address space.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FUNCTIONS = 70
INLINES = 20
CALLS = 12
RUNS = 5
# Placeholders for the numbers of an object, of two that it calls, and of those that share its inline functions.
OWN, NEXT, FAR, SHARED = (letter * 7 for letter in "ABCD")


def name(owner: str, nth: int) -> str:
    return f"_ZN9generated{owner}8function{nth:03}EPKcRKSt6vectorIiSaIiEE"


def function(owner: str, nth: int, section: str) -> str:
    callees = [name((OWN, NEXT, FAR)[call % 3], (7 * nth + call) % FUNCTIONS) for call in range(CALLS)]
    callees.append(name(SHARED, nth % INLINES))
    body = "".join(f"mov ${nth}, %edi\n.nops 12\ncall {callee}\n" for callee in callees)
    return (
        f'.section .rodata.str1.1,"aMS",@progbits,1\n1: .string "{owner} {nth}"\n'
        f"{section}\n{name(owner, nth)}:\n.cfi_startproc\nlea 1b(%rip), %rsi\n{body}ret\n.cfi_endproc\n"
    )


def template(folder: Path) -> bytes:
    source = ""
    for nth in range(FUNCTIONS):
        source += function(OWN, nth, f'.section .text.{name(OWN, nth)},"ax"\n.globl {name(OWN, nth)}')
    for nth in range(INLINES):
        symbol = name(SHARED, nth)
        source += function(
            SHARED, nth, f'.section .text.{symbol},"axG",@progbits,{symbol},comdat\n.weak {symbol}'
        )
    subprocess.run(["as", "-o", folder / "template.o"], input=source.encode(), check=True)
    return (folder / "template.o").read_bytes()


def generate(folder: Path, count: int) -> None:
    pattern = template(folder)
    for own in range(count):
        contents = pattern
        for placeholder, number in {OWN: own, NEXT: own + 1, FAR: 31 * own + 7, SHARED: own // 8}.items():
            contents = contents.replace(placeholder.encode(), b"%07d" % (number % count))
        (folder / f"{own}.o").write_bytes(contents)
    flags = ["-pie", "--gc-sections", "--icf=all", "--eh-frame-hdr", "--build-id", "-e", name("0" * 7, 0)]
    (folder / "args").write_text("\n".join([*flags, *(f"{own}.o" for own in range(count))]))


def limit() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))


def measure(linker: str, folder: Path) -> tuple[float, float]:
    """Wall ms and peak MiB."""
    (folder / "out").unlink(missing_ok=True)
    start = time.perf_counter()
    child = subprocess.Popen([linker, "@args", "-o", "out"], cwd=folder)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("the link failed")
    return 1e3 * (time.perf_counter() - start), usage.ru_maxrss / 1024


def main() -> None:
    linker = os.path.abspath(sys.argv[1])
    limit()
    print("| objects | wall ms | peak MiB |\n|---|---|---|")
    for count in map(int, sys.argv[2:] or ["3000", "30000"]):
        with tempfile.TemporaryDirectory() as scratch:
            generate(Path(scratch), count)
            os.sync()
            runs = [measure(linker, Path(scratch)) for _ in range(RUNS)]
        wall, peak = (statistics.median(column) for column in zip(*runs, strict=True))
        print(f"| {count} | {wall:.0f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
