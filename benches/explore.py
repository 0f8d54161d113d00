#!/usr/bin/env python3
"""Explore tiles for the ten loop kernels: the rate, the gain from a second core, and the best tile.

The best tile's cycles are counted again by `bowyer run`. Prints Markdown. Exits with status 1 if a
goal is missed. Needs Linux and two idle cores.
"""

import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from checkout import ROOT, argument_parser, build
from common import PROGRAMS, TILE, arguments, run, verdict

SPACE = ROOT / "examples/explore/loops.yaml"
LEAST_TILES = 200
MOST_SHARE_OF_CYCLES = 0.85


def main() -> int:
    bowyer = str(argument_parser(__doc__).parse_args().bowyer or build())
    with tempfile.TemporaryDirectory() as scratch:
        whole, single, sharded = (Path(scratch, name) for name in ("whole", "single", "sharded"))

        # A shard only screens, so these times leave out the exact engine.
        one = explore(bowyer, 1, single, ["--shard", "1/1"])
        two = explore(bowyer, 2, whole, ["--shard", "1/1"])
        refining = explore(bowyer, 2, whole, [])
        shards = explore(bowyer, 2, sharded, ["--shard", "1/2"], ["--shard", "2/2"])
        explore(bowyer, 2, sharded, ["--merge"])

        tiles = rows(whole / "tiles.csv")
        print("| screening | seconds | tiles per second | speed-up |\n|---|--:|--:|--:|")
        for name, seconds in ("one core", one), ("two cores", two), ("two shards on two cores", shards):
            print(f"| {name} | {seconds:.1f} | {len(tiles) / seconds:.1f} | {one / seconds:.2f} |")
        failed = sum(bool(tile["failure"]) for tile in tiles)
        print(f"\nRefining took {refining:.1f} s more on two cores. Each tile runs ten programs.\n")
        same = (whole / "front.csv").read_text() == (sharded / "front.csv").read_text()
        met = [
            best_tile(bowyer, whole, float(tiles[0]["estimated_cost"])),
            verdict(
                f"{len(tiles)} tiles tried, {failed} failed", f"{LEAST_TILES}", len(tiles) >= LEAST_TILES
            ),
            verdict(f"merged shards give {'the same' if same else 'another'} front", "the same", same),
        ]
    return 0 if all(met) else 1


def explore(bowyer: str, cores: int, folder: Path, *processes: list[str]) -> float:
    """Runs the processes side by side, confined to that many cores, and returns the seconds."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    if len(allowed) < cores:
        sys.exit(f"this benchmark needs {cores} cores")
    confined = ["taskset", "--cpu-list", ",".join(map(str, allowed))]
    command = [*confined, bowyer, "explore", str(SPACE), f"-o{folder}", f"--jobs={cores // len(processes)}"]
    start = time.perf_counter()
    running = [subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL) for options in processes]
    statuses = [process.wait() for process in running]
    if any(statuses):
        sys.exit("an exploration failed")
    return time.perf_counter() - start


def best_tile(bowyer: str, folder: Path, budget: float) -> bool:
    best = [tile for tile in rows(folder / "front.csv") if float(tile["estimated_cost"]) <= budget][-1]
    path = next((folder / "front").glob(f"{best['tile']}*.yaml"))
    print(f"| kernel | `{TILE}` | `{best['tile']}` |\n|---|--:|--:|")
    shares = []
    for program in sorted(PROGRAMS.glob("loops/*.kc")):
        before, after = (cycles(bowyer, program, tile) for tile in (TILE, str(path)))
        shares.append(after / before)
        print(f"| {program.stem} | {before} | {after} |")
    share = statistics.geometric_mean(shares)
    figure = (
        f"{best['units']}, at an estimated cost of {best['estimated_cost']} against {budget:g}, "
        f"takes {share:.1%} of the cycles by geometric mean"
    )
    return verdict(figure, f"{MOST_SHARE_OF_CYCLES:.0%}", share <= MOST_SHARE_OF_CYCLES)


def cycles(bowyer: str, program: Path, tile: str) -> int:
    summary = run(bowyer, "run", str(program), "--verify", "--target", tile, "--", *arguments(program))
    return int(summary.split()[0])


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


if __name__ == "__main__":
    sys.exit(main())
