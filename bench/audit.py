#!/usr/bin/env python3
"""Times `held audit` on generated execution logs of a growing C++ build, and checks its answers.

Usage: bench/audit.py [--held PATH] [--actions N] [--runs N] [--folder PATH]

Each library has eight sources and an archive, and depends on three earlier ones. Every tenth also has a program.
A compile has 40 arguments. In a compact log it reads the headers of all that its library depends on. A JSON log lists
each input again for each action, so there it reads only the headers of its own library and of those three.
"""

import argparse
import hashlib
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

BIN = "bazel-out/k8-opt/bin"
SOURCES = 8
FLAGS = [f"-fflag-of-the-toolchain-{number}" for number in range(28)]
ENVIRONMENT = {"PATH": "/bin:/usr/bin:/usr/local/bin", "PWD": "/proc/self/cwd"}
# In B, one of so many compiles gives another object.
SCENARIOS = {"same": 0, "few roots": 1000, "all roots": 1}

# A path, with what its bytes depend on.
File = tuple[str, str]


@dataclass
class Action:
    library: int
    mnemonic: str
    arguments: list[str]
    inputs: list[File]
    # The libraries whose headers it reads.
    headers_of: list[int]
    output: File


def package(library: int) -> str:
    return f"services/area{library % 100}/component{library}"


def headers(library: int) -> list[File]:
    return [(f"{package(library)}/part{part}.h", "") for part in range(2)]


def dependencies(library: int) -> list[int]:
    choice = random.Random(library)
    return sorted({choice.randrange(library) for _ in range(3)}) if library else []


def actions(count: int, every: int) -> Iterator[Action]:
    """At least `count` actions. One in `every` compiles has other bytes, if that is not zero."""
    archives: list[File] = []
    while len(archives) * (SOURCES + 1.1) < count:
        library = len(archives)
        folder = package(library)
        used = dependencies(library)
        objects = []
        for part in range(SOURCES):
            source = f"{folder}/part{part}.cc"
            path = f"{BIN}/{folder}/_objs/lib/part{part}.o"
            objects.append((path, "other" if every and (library * SOURCES + part) % every == 0 else ""))
            includes = [word for other in used for word in ("-iquote", package(other))]
            arguments = ["gcc", *FLAGS, *includes, f"-frandom-seed={path}", "-c", source, "-o", path]
            yield Action(library, "CppCompile", arguments, [(source, "")], [library, *used], objects[-1])
        archives.append((f"{BIN}/{folder}/liblib.a", "".join(seed for _, seed in objects)))
        arguments = ["ar", "rcsD", archives[-1][0], *(path for path, _ in objects)]
        yield Action(library, "CppArchive", arguments, objects, [], archives[-1])
        if library % 10 == 0:
            inputs = [archives[other] for other in [library, *used]]
            program = (f"{BIN}/{folder}/program", "".join(seed for _, seed in inputs))
            arguments = ["gcc", "-o", program[0], *(path for path, _ in inputs)]
            yield Action(library, "CppLink", arguments, inputs, [], program)


def digest(file: File) -> str:
    return hashlib.sha256("".join(file).encode()).hexdigest()


def write_json(log: BinaryIO, build: Iterator[Action]) -> None:
    def describe(file: File) -> dict[str, object]:
        described = {"hash": digest(file), "sizeBytes": "1000", "hashFunctionName": "SHA-256"}
        return {"path": file[0], "digest": described, "isTool": False, "symlinkTargetPath": ""}

    for action in build:
        inputs = action.inputs + [file for library in action.headers_of for file in headers(library)]
        spawn = {
            "commandArgs": action.arguments,
            "environmentVariables": [{"name": name, "value": value} for name, value in ENVIRONMENT.items()],
            "inputs": [describe(file) for file in inputs],
            "listedOutputs": [action.output[0]],
            "mnemonic": action.mnemonic,
            "actualOutputs": [describe(action.output)],
            "runner": "linux-sandbox",
            "targetLabel": f"//{package(action.library)}:lib",
        }
        log.write(json.dumps(spawn).encode() + b"\n")


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    return bytes([*encoded, number])


def field(tag: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    encoded = value.encode() if isinstance(value, str) else value
    return varint(tag << 3 | 2) + varint(len(encoded)) + encoded


class CompactLog:
    """The numbers are those of Bazel's spawn.proto."""

    def __init__(self, log: BinaryIO) -> None:
        self.log = log
        self.last_id = 0
        self.files: dict[str, int] = {}
        self.header_sets: dict[int, int] = {}
        self.arguments = {flag: field(1, flag) for flag in FLAGS}
        self.write(field(2, field(1, "SHA-256") + field(2, "_main")))

    def write(self, entry: bytes) -> None:
        self.log.write(varint(len(entry)) + entry)

    def add(self, tag: int, message: bytes) -> int:
        self.last_id += 1
        self.write(field(1, self.last_id) + field(tag, message))
        return self.last_id

    def file(self, file: File) -> int:
        if file[0] not in self.files:
            self.files[file[0]] = self.add(
                3, field(1, file[0]) + field(2, field(1, digest(file)) + field(2, 1000))
            )
        return self.files[file[0]]

    def input_set(self, files: list[File], sets: list[int]) -> int:
        ids = b"".join(varint(self.file(file)) for file in files)
        return self.add(6, field(5, ids) + field(4, b"".join(map(varint, sets))))

    def spawn(self, action: Action) -> None:
        if action.library not in self.header_sets:
            below = [self.header_sets[other] for other in dependencies(action.library)]
            self.header_sets[action.library] = self.input_set(headers(action.library), below)
        inputs = self.input_set(action.inputs, [self.header_sets[other] for other in action.headers_of[:1]])
        parts = [self.arguments.get(argument) or field(1, argument) for argument in action.arguments]
        parts += [field(2, field(1, name) + field(2, value)) for name, value in ENVIRONMENT.items()]
        parts += [field(4, inputs), field(6, field(5, self.file(action.output)))]
        parts += [
            field(7, f"//{package(action.library)}:lib"),
            field(8, action.mnemonic),
            field(11, "linux-sandbox"),
        ]
        self.write(field(7, b"".join(parts)))


def write_compact(log: BinaryIO, build: Iterator[Action]) -> None:
    with subprocess.Popen(["zstd", "-q"], stdin=subprocess.PIPE, stdout=log) as zstd:
        assert zstd.stdin
        compact = CompactLog(zstd.stdin)  # type: ignore[arg-type]
        for action in build:
            compact.spawn(action)


WRITERS: dict[str, Callable[[BinaryIO, Iterator[Action]], None]] = {
    "compact": write_compact,
    "json": write_json,
}


def log_of(folder: Path, encoding: str, count: int, every: int) -> Path:
    path = folder / f"{encoding}-{count}-{every}"
    if not path.exists():
        with path.with_suffix(".partial").open("wb") as log:
            WRITERS[encoding](log, actions(count, every))
        path.with_suffix(".partial").rename(path)
    return path


def measure(held: str, logs: list[Path]) -> tuple[float, float, str]:
    """The seconds, the peak MiB and the last line of one audit."""
    start = time.monotonic()
    with subprocess.Popen([held, "audit", *logs], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        verdict = process.stdout.read().splitlines()[-1]
        usage = os.wait4(process.pid, 0)[2]
    return time.monotonic() - start, usage.ru_maxrss / 1024, verdict


def race(held: str, folder: Path, count: int, runs: int) -> None:
    print("log      differences    actions  seconds     MiB  (each against a tenth of the actions)")
    for encoding in WRITERS:
        for scenario, every in SCENARIOS.items():
            smaller = None
            for size in (count, 10 * count):
                logs = [log_of(folder, encoding, size, 0), log_of(folder, encoding, size, every)]
                results = [measure(held, logs) for _ in range(runs)]
                seconds = statistics.median(result[0] for result in results)
                _, memory, verdict = results[0]
                roots = sum(
                    action.mnemonic == "CppCompile" and bool(action.output[1])
                    for action in actions(size, every)
                )
                assert (f"differ: {roots} root" if roots else "are the same") in verdict, verdict
                growth = f"{seconds / smaller[0]:5.1f}x {memory / smaller[1]:5.1f}x" if smaller else ""
                print(
                    f"{encoding:8} {scenario:12} {size:9,} {seconds:8.2f} {memory:7.0f}  {growth}", flush=True
                )
                smaller = (seconds, memory)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--held", default="target/release/held")
    parser.add_argument("--actions", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the logs here, which take about 10 GB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        race(options.held, options.folder or Path(temporary), options.actions, options.runs)


if __name__ == "__main__":
    main()
