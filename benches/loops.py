#!/usr/bin/env python3
"""Measure the code for loops and wide blocks on black-arrow, with cycles counted by the referee.

Prints Markdown. Exits with status 1 if a goal is missed. Needs `pip install pyyaml`.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from checkout import argument_parser, build
from common import PROGRAMS, TILE, arguments, header, referee_cycles, references, run, verdict

MOST_BUNDLES = {"wide_60": 16, "wide_120": 29, "wide_250": 57}
MOST_SHARES_OF_CYCLES = 0.8, 0.6


class Bench:
    def __init__(self, bowyer: Path, folder: Path) -> None:
        self.bowyer, self.listing, self.report = bowyer, folder / "out.s", folder / "report.json"

    def compile(self, program: Path, *options: str) -> Any:
        files = ["-o", str(self.listing), "--report", str(self.report)]
        run(str(self.bowyer), "compile", str(program), "--target", TILE, *files, *options)
        return json.loads(self.report.read_text())

    def cycles(self, given: list[str]) -> int:
        """Runs the listing that was compiled last."""
        return referee_cycles(self.listing, *given)


def main() -> int:
    parts = {"kernels": kernels, "set-a": set_a, "set-w": set_w}
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.bowyer or build(), Path(folder))
        met = [part(bench) for name, part in parts.items() if options.only in (None, name)]
    return 0 if all(met) else 1


def kernels(bench: Bench) -> bool:
    print("| kernel | goal | `optimal` | `fast` | limit |\n|---|--:|--:|--:|---|")
    programs, reached = sorted(PROGRAMS.glob("loops/*.kc")), 0

    def per_iteration(program: Path, solver: str) -> tuple[float, str]:
        loops = bench.compile(program, "--solver", solver)["loops"]
        short, long = (bench.cycles([*arguments(program)[:-1], n]) for n in ("120", "240"))
        widest = max(loops, key=lambda loop: loop["iterations"])
        return (long - short) / 120, widest["limit"]

    for program in programs:
        goal = float(header(program, "cycles per iteration"))
        (best, limit), (fast, _) = per_iteration(program, "optimal"), per_iteration(program, "fast")
        reached += best <= goal
        print(f"| {program.stem} | {goal:g} | {best:.3g} | {fast:.3g} | {limit} |", flush=True)
    print("\nCycles per iteration are (cycles at n = 240 - cycles at n = 120) / 120.")
    return verdict(f"{reached} of {len(programs)} kernels reach their goal", "all", reached == len(programs))


def set_a(bench: Bench) -> bool:
    print("| program | reference cycles | `-O1` | `-O2` |\n|---|--:|--:|--:|")
    known = {name: int(row["cycles"]) for name, row in references("set-a").items()}

    def cycles(program: Path, level: str) -> int:
        bench.compile(program, level)
        return bench.cycles(arguments(program))

    shares = []
    for name, reference in known.items():
        scalar, loops = (cycles(PROGRAMS / f"{name}.kc", level) for level in ("-O1", "-O2"))
        shares.append((scalar / reference, loops / reference))
        print(f"| {name} | {reference} | {scalar} | {loops} |", flush=True)
    first, second = (statistics.geometric_mean(level) for level in zip(*shares, strict=True))
    figure = f"by geometric mean, `-O1` takes {first:.1%} of the reference's cycles and `-O2` {second:.1%}"
    most = MOST_SHARES_OF_CYCLES
    return verdict(figure, f"{most[0]:.0%} and {most[1]:.0%}", first <= most[0] and second <= most[1])


def set_w(bench: Bench) -> bool:
    print("| block | goal | bundles | lower bound |\n|---|--:|--:|--:|")
    reached = 0
    for name, goal in MOST_BUNDLES.items():
        report = bench.compile(PROGRAMS / f"set-w/{name}.mir", "-O0", "--time-limit", "10")
        reached += report["bundles"] <= goal
        print(f"| {name} | {goal} | {report['bundles']} | {report['lower_bound']:g} |", flush=True)
    figure = f"{reached} of {len(MOST_BUNDLES)} reach their goal at `-O0 --time-limit 10`"
    return verdict(figure, "all", reached == len(MOST_BUNDLES))


if __name__ == "__main__":
    sys.exit(main())
