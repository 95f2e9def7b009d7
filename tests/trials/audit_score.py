"""Holds `held audit` against diffoscope, on folders that each have the builds `first` and `the-second`.

diffoscope's answer and time are kept beside the builds, since it takes minutes.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

BUILDS = ["first", "the-second"]
# These kinds say where two files differ, and not why.
NO_CAUSE = {
    "bytes",
    "hash",
    "text",
    "string",
    "number",
    "section",
    "function",
    "data",
    "layout",
    "debug-info",
    "limit",
}


def timed(folder: Path, *command: str) -> tuple[str, float]:
    start = time.monotonic()
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert result.returncode in (0, 1), result.stderr
    return result.stdout, time.monotonic() - start


def files_in(difference: dict, folder: Path) -> set[str]:  # type: ignore[type-arg]
    """The files that a part of diffoscope's report is about."""
    source = difference["source1"]
    if not source.startswith(BUILDS[0]):
        return set()
    if (folder / source).is_symlink() or not (folder / source).is_dir():
        return {source.partition("/")[2]}
    return {file for detail in difference.get("details", []) for file in files_in(detail, folder)}


def ask_diffoscope(folder: Path) -> tuple[set[str], float]:
    kept = folder / "diffoscope.json"
    if not kept.exists():
        report, seconds = timed(folder, "diffoscope", "--exclude-directory-metadata=yes", "--json=-", *BUILDS)
        kept.write_text(
            json.dumps({"files": sorted(files_in(json.loads(report), folder)), "seconds": seconds})
        )
    answer = json.loads(kept.read_text())
    return set(answer["files"]), answer["seconds"]


def score(folder: Path) -> list[float]:
    """Prints a package's row, and gives its figures."""
    theirs, their_seconds = ask_diffoscope(folder)
    report, seconds = timed(folder, os.environ["HELD"], "audit", "--json", *BUILDS)
    found = set()
    named = set()
    for root in json.loads(report)["roots"]:
        found.update(root["outputs"])
        if root["causes"][0]["kind"] not in NO_CAUSE:
            named.update(root["outputs"])
    figures = [len(theirs), len(theirs & found), len(theirs & named), their_seconds, seconds]
    print_row(folder.name, figures)
    for file in sorted(theirs - named):
        print(f"    {'no cause for' if file in found else 'MISSED'} {file}")
    return figures


def print_row(name: str, figures: list[float]) -> None:
    files, found, named, their_seconds, seconds = figures
    print(f"{name:12} {files:5} {found:5} {named:5} {their_seconds:9.1f} s {seconds:6.2f} s", flush=True)


def main() -> int:
    print("package      files found named  diffoscope     held")
    rows = [score(Path(folder)) for folder in sys.argv[1:]]
    totals = [sum(column) for column in zip(*rows, strict=True)]
    print_row("all", totals)
    files, found, named, their_seconds, seconds = totals
    return 0 if found == files and named >= 0.9 * files and seconds <= their_seconds / 20 else 1


sys.exit(main())
