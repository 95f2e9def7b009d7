#!/usr/bin/env python3
"""Says how much of a link is serial, and projects its speed on more cores by Amdahl's law.

Usage: serial.py TRACE   (from a link with --threads=1 --time-trace=TRACE)
"""

import json
import sys
from pathlib import Path

Interval = tuple[float, float]


def covered(intervals: list[Interval], within: Interval) -> float:
    """The length of the union of `intervals`, which are sorted, inside `within`."""
    total, reached = 0.0, within[0]
    for start, end in intervals:
        start, end = max(start, reached), min(end, within[1])
        if end > start:
            total, reached = total + end - start, end
    return total


def main() -> None:
    events = [
        event for event in json.loads(Path(sys.argv[1]).read_text())["traceEvents"] if event["ph"] == "X"
    ]
    spans = [(event, (event["ts"], event["ts"] + event["dur"])) for event in events]
    parallel = sorted(span for event, span in spans if event["name"] == "parallel")
    print(f"{'phase':10} {'ms':>7} {'serial':>7}")
    for event, span in spans:
        if event["cat"] == "phase":
            print(
                f"{event['name']:10} {event['dur'] / 1e3:7.1f} {(event['dur'] - covered(parallel, span)) / 1e3:7.1f}"
            )
    length = max(end for _, (_, end) in spans)
    share = 1 - covered(parallel, (0, length)) / length
    print(f"serial: {share:.1%}")
    for cores in (2, 16, 64):
        print(f"projected for {cores} cores: {1 / (share + (1 - share) / cores):.1f} times as fast")


if __name__ == "__main__":
    main()
