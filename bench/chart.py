#!/usr/bin/env python3
"""Draws the wall times in a race's table as an SVG bar chart.

Usage: chart.py < docs/performance.md > docs/performance.svg
"""

import sys
from html import escape

BAR, LEFT, WIDTH = 15, 150, 470


def main() -> None:
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in sys.stdin if line.startswith("|")]
    header = next(row for row in rows if row[:2] == ["workload", "figure"])
    linkers = header[2:-2]
    shapes, top = [], 30
    for row in (row for row in rows if len(row) == len(header) and row[1] == "wall ms"):
        times = [float(cell) for cell in row[2 : 2 + len(linkers)]]
        shapes.append(f'<text x="8" y="{top + 12}" font-weight="bold">{escape(row[0])}</text>')
        for linker, time in zip(linkers, times, strict=True):
            length, colour = WIDTH * time / max(times), "#1f6feb" if linker == linkers[0] else "#afb8c1"
            shapes += [
                f'<text x="{LEFT - 6}" y="{top + 12}" text-anchor="end">{escape(linker)}</text>',
                f'<rect x="{LEFT}" y="{top + 1}" width="{length:.0f}" height="{BAR - 2}" fill="{colour}"/>',
                f'<text x="{LEFT + length + 6:.0f}" y="{top + 12}">{time:.0f}</text>',
            ]
            top += BAR
        top += BAR
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{top}" font-family="sans-serif" font-size="12">'
    )
    print('<rect width="100%" height="100%" fill="white"/>')
    print(
        '<text x="8" y="18">Wall time in ms. Each workload has its own scale.</text>',
        *shapes,
        "</svg>",
        sep="\n",
    )


if __name__ == "__main__":
    main()
