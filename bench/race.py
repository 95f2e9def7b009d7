#!/usr/bin/env python3
"""Races linkers on the workloads that bench/corpus built, and prints a Markdown table.

The first linker is the subject: each row ends with its ratio to the best of the others. Figures are
medians of interleaved runs. Every run writes a new file, as a build system's action does, every
output has to pass its workload's check, and no linker may hide its exit in a background child.
`copy` is a floor: `cp` of a file of the output's size. Peak memory counts mapped files, and never
reads below this script's own 16 MiB.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CORPUS = Path(os.environ.get("LINK_CORPUS", Path.home() / ".cache/link-corpus"))
MIB = 2**20
FIGURES = ["wall ms", "cpu ms", "peak MiB", "output MiB"]
PASSES = {
    "no pass": ["--no-gc-sections", "--icf=none"],
    "GC": ["--gc-sections", "--icf=none"],
    "GC, safe ICF": ["--gc-sections", "--icf=safe"],
    "GC, full ICF": ["--gc-sections", "--icf=all"],
}

# What a row measures, and its value for each linker that works.
Row = tuple[str, dict[str, float]]


@dataclass
class Job:
    command: list[str]
    workload: Path
    output: Path

    def measure(self) -> list[float] | None:
        """The FIGURES of one run, or None if it fails."""
        self.output.unlink(missing_ok=True)
        start = time.perf_counter()
        child = subprocess.Popen(
            self.command, cwd=self.workload, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        if status:
            return None
        cpu = usage.ru_utime + usage.ru_stime
        return [wall * 1e3, cpu * 1e3, usage.ru_maxrss / 1024, self.output.stat().st_size / MIB]

    def works(self) -> bool:
        return self.measure() is not None and succeeds([self.workload / "check", self.output])


def succeeds(command: list[str | Path]) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def working_jobs(workload: Path, linkers: dict[str, str], flags: list[str], scratch: Path) -> dict[str, Job]:
    jobs = {}
    for name, path in linkers.items():
        foreground = ["--no-fork"] if succeeds([path, "--no-fork", "--version"]) else []
        output = scratch / name
        jobs[name] = Job([path, "@args", *flags, *foreground, "-o", str(output)], workload, output)
    return {name: job for name, job in jobs.items() if job.works()}


def race(jobs: dict[str, Job], runs: int) -> Iterator[Row]:
    if first := next(iter(jobs.values()), None):
        copy = first.output.with_name("copy")
        floor = Job(["cp", "--reflink=never", str(first.output), str(copy)], first.workload, copy)
        jobs = {**jobs, "copy": floor}
    samples: dict[str, list[list[float]]] = {name: [] for name in jobs}
    for _ in range(runs):
        for name, job in jobs.items():
            if sample := job.measure():
                samples[name].append(sample)
    complete = {name: rows for name, rows in samples.items() if len(rows) == runs}
    for column, figure in enumerate(FIGURES):
        yield figure, {name: statistics.median(row[column] for row in complete[name]) for name in complete}


def sizes(workload: Path, linkers: dict[str, str], flags: list[str], scratch: Path) -> Iterator[Row]:
    for name, passes in PASSES.items():
        jobs = working_jobs(workload, linkers, [*flags, "-s", *passes], scratch)
        yield f"MiB, {name}", {linker: job.output.stat().st_size / MIB for linker, job in jobs.items()}


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-n", dest="runs", type=int, default=9)
    parser.add_argument("-w", dest="workloads", action="append", metavar="WORKLOAD")
    parser.add_argument("-x", dest="flags", action="append", default=[], help="for all linkers: -x=-s")
    parser.add_argument("--passes", action="store_true", help="compare stripped sizes after each pass")
    parser.add_argument("linkers", nargs="+", metavar="NAME=PATH")
    options = parser.parse_args()
    built = sorted(args.parent.name for args in CORPUS.glob("*/args"))
    options.workloads = options.workloads or [name for name in built if name != "protoc-debug"]
    if not built or not set(options.workloads) <= set(built):
        parser.error(f"{CORPUS} has only these workloads: {built}; bench/corpus builds them")
    if options.runs < 1 or not all("=" in linker for linker in options.linkers):
        parser.error("expected at least one run, and each linker as NAME=PATH")
    return options


def main() -> None:
    options = parse_arguments()
    linkers = {name: os.path.abspath(path) for name, path in (pair.split("=", 1) for pair in options.linkers)}
    subject, *peers = linkers
    columns = [*linkers] if options.passes else [*linkers, "copy"]
    print_row("workload", "figure", *columns, "ratio")
    print_row(*["---"] * (len(columns) + 3))
    for name in options.workloads:
        with tempfile.TemporaryDirectory(dir=CORPUS) as scratch:
            setting = (CORPUS / name, linkers, options.flags, Path(scratch))
            for figure, values in (
                sizes(*setting) if options.passes else race(working_jobs(*setting), options.runs)
            ):
                cells = [f"{values[column]:.1f}" if column in values else "fails" for column in columns]
                best = min((values[peer] for peer in peers if peer in values), default=None)
                ratio = f"{values[subject] / best:.2f}" if best and subject in values else "-"
                print_row(name, figure, *cells, ratio)


if __name__ == "__main__":
    main()
