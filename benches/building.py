#!/usr/bin/env python3
"""Measure what a new tile costs: its expansion, and the rebuild that makes it a built-in target.

Builds a copy of the checkout in the usual target folder. Prints Markdown. Exits with status 1 if a
goal is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from checkout import ROOT, argument_parser, build, build_folder, copy_checkout
from common import PROGRAMS, output, run, verdict

MOST_SHARE_OF_BUILD = 1 / 3
RUNS = 9


def main() -> int:
    bowyer = str(argument_parser(__doc__).parse_args().bowyer or build())
    with tempfile.TemporaryDirectory() as folder:
        expansion(bowyer, Path(folder))
        return 0 if rebuild(bowyer, Path(folder, "copy")) else 1


def expansion(bowyer: str, folder: Path) -> None:
    print("| tile | instructions | check and expand, ms | with the Rust printed, ms |\n|---|--:|--:|--:|")
    large = folder / "130 units.yaml"
    run(bowyer, "new", "--units", ",".join(["BR", *["MEM", "ALU", "SHIFT"] * 43]), "-o", str(large))
    for tile in [*sorted(ROOT.glob("specs/tiles/*.yaml")), large]:
        count = len(output(bowyer, "gen", str(tile), "--emit", "instructions").splitlines())
        check, rust = (
            milliseconds(bowyer, "check", str(tile)),
            milliseconds(bowyer, "gen", str(tile), "--emit", "rust"),
        )
        print(f"| {tile.stem} | {count} | {check:.0f} | {rust:.0f} |", flush=True)
    print()


def milliseconds(*command: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        run(*command)
        return time.perf_counter() - start

    return 1000 * statistics.median(once() for _ in range(RUNS))


def rebuild(bowyer: str, copy: Path) -> bool:
    copy_checkout(copy)
    # This brings the dependencies up to date, so that the next build is of our own crates alone.
    cargo_build(copy)
    for crate_root in copy.glob("**/lib.rs"):
        crate_root.touch()
    whole, all_crates, _ = cargo_build(copy)
    tile = copy / "specs/tiles/added.yaml"
    run(bowyer, "new", "--units", "BR,MEM,ALU,SHIFT,ALU,ALU,MEM", "-o", str(tile))
    part, crates, binary = cargo_build(copy)

    print("| `cargo build`, not incremental | crates compiled | seconds |\n|---|---|--:|")
    print(f"| all of our own crates | {', '.join(all_crates)} | {whole:.1f} |")
    print(f"| after a tile is added | {', '.join(crates)} | {part:.1f} |")
    listings = {
        output(binary, "compile", str(PROGRAMS / "set-a/qs.kc"), "--solver", "fast", "--target", target)
        for target in ("added", str(tile))
    }
    if "added" not in output(binary, "targets") or len(listings) != 1:
        sys.exit("the built-in tile is missing, or differs from its file")
    met = part / whole < MOST_SHARE_OF_BUILD and crates == ["bowyer"]
    figure = f"a new tile takes {part / whole:.0%} of the time of a whole rebuild"
    return verdict(figure, "under a third, with the root crate alone", met)


def cargo_build(folder: Path) -> tuple[float, list[str], str]:
    """Returns the seconds, the crates that were compiled, and the binary."""
    command = ["cargo", "build", "--bin", "bowyer", "--message-format=json-render-diagnostics"]
    environment = os.environ | {"CARGO_TARGET_DIR": str(build_folder()), "CARGO_INCREMENTAL": "0"}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - start
    made = [message for line in done.stdout.splitlines() if "fresh" in (message := json.loads(line))]
    crates = {it["target"]["name"] for it in made if not it["fresh"]} - {"build-script-build"}
    return seconds, sorted(crates), next(it["executable"] for it in made if it["executable"])


if __name__ == "__main__":
    sys.exit(main())
