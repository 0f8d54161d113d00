#!/usr/bin/env python3
"""Run the image example on ever larger grids, until common memory saturates.

Prints Markdown. Exits with status 1 if the goal is missed or an image differs. Needs clang.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from checkout import ROOT, argument_parser, build
from common import run, verdict

WIDTH, ROWS, STRIPS = 256, 4, 256
GRIDS = ("1x1", "2x1", "2x2", "4x2", "3x3", "4x3", "4x4", "8x4", "8x8")
LEAST_GAIN = 3.2


def main() -> int:
    bowyer = str(argument_parser(__doc__).parse_args().bowyer or build())
    with tempfile.TemporaryDirectory() as folder:
        listing, image, result, report = (Path(folder, it) for it in ("a.s", "a.raw", "b.raw", "a.json"))
        image.write_bytes(random.Random(0).randbytes(WIDTH * (ROWS * STRIPS + 2)))
        run(bowyer, "compile", str(ROOT / "examples/grid/blur.c"), "--target", "grid", "-o", str(listing))
        command = [bowyer, "run", str(listing), "--target", "grid", "--report", str(report)]
        arguments = [f"@{image}", f"zeros:{WIDTH * ROWS * STRIPS}", str(STRIPS)]
        print("| tiles | cycles | gain | tiles wait | common memory is busy |\n|---|--:|--:|--:|--:|")
        cycles, results = {}, set()
        for grid in GRIDS:
            run(*command, "--tiles", grid, "--save", f"2={result}", "--", *arguments)
            figures = json.loads(report.read_text())
            results.add(result.read_bytes())
            own = cycles[grid] = figures["cycles"]
            waits = sum(it["copy_waits"] for it in figures["tiles"]) / len(figures["tiles"])
            shares = f"{waits / own:.0%} | {figures['common_busy'] / own:.0%}"
            print(f"| {grid} | {own:,} | {cycles['1x1'] / own:.2f} | {shares} |")
    if len(results) > 1:
        sys.exit("the image depends on the grid")
    gain = cycles["1x1"] / cycles["2x2"]
    met = verdict(
        f"2x2 tiles are {gain:.2f} times as fast as one", f"at least {LEAST_GAIN}", gain >= LEAST_GAIN
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
