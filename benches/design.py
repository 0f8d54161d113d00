#!/usr/bin/env python3
"""Discover operations and explore tiles for the twelve signal programs, and confirm the best tile.

Prints Markdown. Exits with status 1 if a goal is missed. Needs two idle cores, clang, Yosys,
qflow-tech-osu018 and Verilator.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

from checkout import ROOT, argument_parser, build
from common import output, rows, verdict

SPACES = ROOT / "examples/explore"
MOST_CYCLES_LEFT = 70
MOST_DISCOVERY_SECONDS = 300
LEAST_RATE = 1.5
MOST_EXPLORATION_SECONDS = 900
MOST_PRODUCT = 0.5


def main() -> int:
    bowyer = str(argument_parser(__doc__).parse_args().bowyer or build())
    with tempfile.TemporaryDirectory() as scratch:
        met = discover(bowyer, Path(scratch, "isa.yaml")) + explore(bowyer, Path(scratch, "found"))
    return 0 if all(met) else 1


def timed(*command: str) -> tuple[str, float]:
    start = time.perf_counter()
    return output(*command, "--jobs=2"), time.perf_counter() - start


def discover(bowyer: str, isa: Path) -> list[bool]:
    table, seconds = timed(bowyer, "discover", str(SPACES / "signal-black-arrow.yaml"), f"-o{isa}")
    print("| operation on `black-arrow` | saves | estimated area | latency |\n|---|--:|--:|--:|")
    for line in table.partition("\n\n")[0].splitlines()[1:]:
        name, saving, area, latency = re.split(r"  +", line)[:4]
        print(f"| `{name}` | {saving} | {area} | {latency} |")
    found = re.search(r"leave ([\d.]+)% of the cycles", table)
    left = float(found[1]) if found else 100.0
    return [
        verdict(f"they leave {left}% of the cycles", f"{MOST_CYCLES_LEFT}%", left <= MOST_CYCLES_LEFT),
        verdict(
            f"`discover` takes {seconds:.0f} s", f"{MOST_DISCOVERY_SECONDS}", seconds < MOST_DISCOVERY_SECONDS
        ),
    ]


def explore(bowyer: str, folder: Path) -> list[bool]:
    command = bowyer, "explore", str(SPACES / "signal-dsp.yaml"), f"-o{folder}"
    # A shard only screens.
    _, screening = timed(*command, "--shard=1/1")
    seconds = screening + timed(*command)[1]
    timed(*command, "--synth=1", "--rtl=1")
    tiles = rows(folder / "tiles.csv")
    base, best = tiles[0], next(tile for tile in tiles if tile["verilog"])
    print(
        "| tile | units | cycles | synthesised logic | its estimate | period, ns | its estimate | memories |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for tile in base, best:
        areas = (f"{float(tile[it + '_area']):,.0f}" for it in ("synthesised_logic", "estimated_logic"))
        periods = (f"{float(tile[it + '_period_ns']):.1f}" for it in ("synthesised", "estimated"))
        cells = [
            f"{float(tile['cycles']):,.0f}",
            *areas,
            *periods,
            f"{float(tile['estimated_memory_area']):,.0f}",
        ]
        print(f"| `{tile['tile']}` | {tile['units']} | {' | '.join(cells)} |")
    whole, logic = (product(best, memories) / product(base, memories) for memories in (True, False))
    rate = len(tiles) / screening
    return [
        verdict(
            f"by synthesis the tile has {whole:.1%} of the base's area times run time, "
            f"or {logic:.1%} without the memories",
            f"{MOST_PRODUCT:.0%}",
            max(whole, logic) <= MOST_PRODUCT,
        ),
        verdict(f"its Verilog {best['verilog']} on every program", "agrees", best["verilog"] == "agrees"),
        verdict(f"`explore` screens {rate:.2f} tiles a second", f"{LEAST_RATE}", rate >= LEAST_RATE),
        verdict(
            f"it takes {seconds:.0f} s for {len(tiles)} tiles, before synthesis",
            f"{MOST_EXPLORATION_SECONDS}",
            seconds <= MOST_EXPLORATION_SECONDS,
        ),
    ]


def product(tile: dict[str, str], with_memories: bool) -> float:
    area = float(tile["synthesised_logic_area"]) + with_memories * float(tile["estimated_memory_area"])
    return area * float(tile["synthesised_period_ns"]) * float(tile["cycles"])


if __name__ == "__main__":
    sys.exit(main())
