#!/usr/bin/env python3
"""Measures how one linker uses its cores: on one thread, beside seven other links, and with a manifest.

Usage: threads.py LINKER [WORKLOAD]   (default: clang)
"""

import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from race import CORPUS, Job, print_row

RUNS = 11


def measure(linker: str, workload: Path, flags: list[str], outputs: list[Path]) -> tuple[float, float]:
    """The mean wall and CPU ms of links that run at once, one for each of `outputs`."""
    jobs = [Job([linker, "@args", *flags, "-o", str(output)], workload, output) for output in outputs]
    with ThreadPoolExecutor(len(jobs)) as pool:
        # A virtual machine's host takes idle memory back, and the first links to need it pay for that.
        list(pool.map(Job.measure, jobs))
        samples = [sample or sys.exit("a link failed") for sample in pool.map(Job.measure, jobs)]
    for output in outputs:
        output.unlink()
    return statistics.mean(sample[0] for sample in samples), statistics.mean(sample[1] for sample in samples)


def main() -> None:
    linker, workload = os.path.abspath(sys.argv[1]), CORPUS / [*sys.argv[2:], "clang"][0]
    with tempfile.TemporaryDirectory(dir=CORPUS) as scratch:
        outputs = [Path(scratch, str(nth)) for nth in range(8)]
        settings = {
            "default": ([], outputs[:1]),
            "--threads=1": (["--threads=1"], outputs[:1]),
            "eight links at once": ([], outputs),
            "--manifest": ([f"--manifest={scratch}/manifest"], outputs[:1]),
        }
        rounds = [[measure(linker, workload, *setting) for setting in settings.values()] for _ in range(RUNS)]
    print_row("setting", "wall, to the default's", "CPU, to the default's")
    print_row(*["---"] * 3)
    for nth, name in list(enumerate(settings))[1:]:
        ratios = [statistics.median(row[nth][figure] / row[0][figure] for row in rounds) for figure in (0, 1)]
        print_row(name, *(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
