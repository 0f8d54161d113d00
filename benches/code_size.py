#!/usr/bin/env python3
"""Measure the bits that an instruction takes in the binary code. Prints Markdown.

Exits with status 1 if the goal is missed.
"""

import json
import sys

from checkout import argument_parser, build
from common import PROGRAMS, TILE, output, verdict

SETS = ("signal", "control")
TILES = (TILE, "dsp")
MOST_BITS = 48


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--solver", default="fast", choices=("fast", "optimal"), help="default: fast")
    options = parser.parse_args()
    bowyer = str(options.bowyer or build())
    print("| tile | programs | bundles | instructions | bytes | bits per instruction | most in one program |")
    print("|---|---|--:|--:|--:|--:|--:|")
    on_stock_tile = []
    for tile in TILES:
        for name in SETS:
            command = (bowyer, "compile", "--target", tile, "--solver", options.solver, "-o", "/dev/null")
            programs = sorted((PROGRAMS / name).glob("*.c"))
            reports = [json.loads(output(*command, "--report", "-", str(it))) for it in programs]
            totals = (sum(it[key] for it in reports) for key in ("bundles", "instructions", "code_bytes"))
            sizes, most = " | ".join(map(str, totals)), max(bits([it]) for it in reports)
            print(f"| `{tile}` | `{name}` | {sizes} | {bits(reports):.1f} | {most:.1f} |", flush=True)
            on_stock_tile += reports if tile == TILE else []
    mean = bits(on_stock_tile)
    figure = f"an instruction of `{TILE}` takes {mean:.1f} bits"
    return 0 if verdict(figure, f"at most {MOST_BITS}", mean <= MOST_BITS) else 1


def bits(reports: list[dict[str, int]]) -> float:
    return 8 * sum(it["code_bytes"] for it in reports) / sum(it["instructions"] for it in reports)


if __name__ == "__main__":
    sys.exit(main())
