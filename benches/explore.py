#!/usr/bin/env python3
"""Explore tiles for the ten loop kernels: the rate, the gain from a second core, and the best tile.

Prints Markdown. Exits with status 1 if a goal is missed. Needs Linux and two idle cores.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from checkout import ROOT, argument_parser, build
from common import rows, verdict

SPACE = ROOT / "examples/explore/loops.yaml"
LEAST_RATE = 20


def main() -> int:
    bowyer = str(argument_parser(__doc__).parse_args().bowyer or build())
    with tempfile.TemporaryDirectory() as scratch:
        whole, single, sharded = (Path(scratch, name) for name in ("whole", "single", "sharded"))

        # A shard only screens, so these times leave out verifying and refining.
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
        print(
            f"\nVerifying and refining took {refining:.1f} s more on two cores. Each tile runs ten programs.\n"
        )
        same = (whole / "front.csv").read_text() == (sharded / "front.csv").read_text()
        best = min(rows(whole / "front.csv"), key=lambda tile: float(tile["estimated_area_time_of_base"]))
        share = float(best["estimated_area_time_of_base"])
        print(
            f"The best tile is {best['units']}, with an estimated {share:.1%} of the base's area times run time."
        )
        rate = len(tiles) / two
        met = [
            verdict(f"{rate:.1f} tiles a second on two cores", f"{LEAST_RATE}", rate >= LEAST_RATE),
            verdict(f"{failed} of {len(tiles)} tiles failed", "none", failed == 0),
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


if __name__ == "__main__":
    sys.exit(main())
