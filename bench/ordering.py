#!/usr/bin/env python3
"""Profiles the clang workload on one source, orders it by that, and runs it on another.

Usage: bench/corpus clang && bench/ordering.py HELD LLD
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = 4096
RUNS = 41
COMPILE = ["-triple", "x86_64-linux-gnu", "-O2", "-emit-obj", "-o", "/dev/null"]
TRAINING = """
struct node { struct node *left, *right; int key; };
int depth(struct node *n) {
  if (!n) return 0;
  int a = depth(n->left), b = depth(n->right);
  return 1 + (a > b ? a : b);
}
void sort(int *v, int n) {
  for (int i = 1; i < n; i++)
    for (int j = i; j && v[j - 1] > v[j]; j--) { int t = v[j]; v[j] = v[j - 1]; v[j - 1] = t; }
}
double dot(double *a, double *b, int n) { double s = 0; while (n--) s += a[n] * b[n]; return s; }
"""
OTHER = """
struct table { const char *keys[64]; long values[64]; };
static unsigned long hash(const char *s) { unsigned long h = 5381; while (*s) h = h * 33 ^ *s++; return h; }
int same(const char *a, const char *b) { while (*a && *a == *b) a++, b++; return *a == *b; }
long *find(struct table *t, const char *k) {
  for (unsigned long i = hash(k);; i++) {
    if (!t->keys[i % 64]) t->keys[i % 64] = k;
    if (same(t->keys[i % 64], k)) return &t->values[i % 64];
  }
}
int run(const unsigned char *p) {
  for (int s[16], n = 0;;) switch (*p++) {
    case 0: return s[n - 1];
    case 1: s[n++] = *p++; break;
    case 2: n--; s[n - 1] += s[n]; break;
    case 3: n--; s[n - 1] /= s[n]; break;
  }
}
"""


def run(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def pages(program: Path, names: set[str]) -> str:
    """The pages that the functions lie on, against the fewest that could hold them."""
    rows = [line.split() for line in run("nm", "--print-size", "--defined-only", program).splitlines()]
    spans = {(int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4 and row[3] in names}
    used = {page for start, size in spans for page in range(start // PAGE, (start + size - 1) // PAGE + 1)}
    fewest = -(-sum(size for _, size in spans) // PAGE)
    return f"{len(used)} pages of at least {fewest} ({len(used) / fewest:.2f})"


def cost(program: Path, source: Path) -> tuple[float, float, float]:
    """Page faults, resident MiB and CPU milliseconds."""
    process = os.posix_spawn(program, (program, *COMPILE, source), {})
    _, status, usage = os.wait4(process, 0)
    if status:
        sys.exit(f"{program} failed")
    return usage.ru_minflt + usage.ru_majflt, usage.ru_maxrss / 1024, 1000 * (usage.ru_utime + usage.ru_stime)


def main(held: str, lld: str, work: Path) -> None:
    corpus = Path(os.environ.get("LINK_CORPUS", Path.home() / ".cache/link-corpus"), "clang")
    training, other, counts, calls = (work / name for name in ("training.c", "other.c", "counts", "calls"))
    training.write_text(TRAINING)
    other.write_text(OTHER)
    programs = [work / name for name in ("unordered", "held", "lld")]
    run(held, "@args", "-o", programs[0], folder=corpus)
    callgrind = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={counts}"]
    run(*callgrind, programs[0], *COMPILE, training)
    run(held, "profile", counts, "-o", calls)
    for linker, program in zip((held, lld), programs[1:], strict=True):
        run(linker, "@args", f"--call-graph-ordering-file={calls}", "-o", program, folder=corpus)

    names = {name for line in calls.read_text().splitlines() for name in line.split()[:2]}
    rounds = [[cost(program, other) for program in programs] for _ in range(RUNS)]
    print(f"{len(names)} functions; medians and quartiles of {RUNS} runs")
    for program, costs in zip(programs, zip(*rounds, strict=True), strict=True):
        print(f"{program.name}: {pages(program, names)}")
        for unit, values in zip(("faults", "MiB", "ms"), zip(*costs, strict=True), strict=True):
            low, median, high = statistics.quantiles(values)
            print(f"  {median:.0f} {unit} ({low:.0f} to {high:.0f})")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(os.path.abspath(sys.argv[1]), os.path.abspath(sys.argv[2]), Path(folder))
