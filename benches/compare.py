#!/usr/bin/env python3
"""Time Bowyer beside the thesis's constraint model on the MIR programs of set-a and set-b.

Bowyer's figure is its whole process, the median of several runs. The baseline's is the solving
time that it prints, or the cap if it proves nothing. Prints Markdown. Exits with status 1 if a
goal is missed. Needs `pip install ortools pyyaml`, on Linux or macOS.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from checkout import ROOT, argument_parser, build
from common import PROGRAMS, TILE, references

# The baseline prints tenths of a second.
LEAST_BASELINE_SECONDS = 0.05


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    cost: float
    proved: bool
    bound: float


@dataclass(frozen=True)
class Row:
    reference: float
    baseline_seconds: float
    optimal: Run
    fast: Run
    bundles: Run
    instructions: Run


def main() -> int:
    known = references("set-a", "set-b")
    parser = argument_parser(__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help="such as set-a/fib; default: all 20")
    parser.add_argument("--cap", type=float, default=60, help="the baseline's limit in seconds")
    parser.add_argument("--runs", type=int, default=5, help="runs of Bowyer for each time")
    parser.add_argument(
        "--recorded", action="store_true", help="take the baseline's times from reference.tsv"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.programs if name not in known]:
        parser.error(f"unknown program {unknown[0]}; the choices are {' '.join(known)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    bowyer = options.bowyer or build()

    print(
        "| program | reference | baseline s | optimal ms | MB | cost | fast ms | cost | bundles | instructions |"
    )
    print("|---|" + "--:|" * 9)
    rows = []
    for name in options.programs or known:
        program = PROGRAMS / f"{name}.mir"
        recorded = known[name]["baseline_seconds"].replace("capped", "60")
        row = Row(
            reference=float(known[name]["cost"]),
            baseline_seconds=float(recorded) if options.recorded else baseline(program, options.cap),
            optimal=measure(bowyer, program, options.runs),
            fast=measure(bowyer, program, options.runs, "--solver", "fast"),
            bundles=measure(bowyer, program, 1, "--objective", "bundles"),
            instructions=measure(bowyer, program, 1, "--objective", "instructions"),
        )
        rows.append(row)
        print(line(name, row), flush=True)
    return summarise(rows, options.recorded)


def baseline(program: Path, cap: float) -> float:
    tile = ROOT / f"specs/tiles/{TILE}.yaml"
    command = [sys.executable, str(ROOT / "benches/unison_model.py"), str(tile), str(program), str(cap)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    figures = dict(word.split("=") for word in printed.split())
    if figures["status"] != "OPTIMAL":
        return cap
    return min(cap, max(float(figures["seconds"]), LEAST_BASELINE_SECONDS))


def measure(bowyer: Path, program: Path, runs: int, *options: str) -> Run:
    times, peaks = [], []
    with tempfile.TemporaryDirectory() as folder:
        report, log = Path(folder, "report.json"), Path(folder, "log")
        command = [
            str(bowyer),
            "compile",
            str(program),
            "-O0",
            "--target",
            TILE,
            "--report",
            str(report),
            *options,
        ]
        redirect = [
            (os.POSIX_SPAWN_OPEN, stream, str(log), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            for stream in (1, 2)
        ]
        for _ in range(runs):
            start = time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawn(bowyer, command, os.environ, file_actions=redirect), 0)
            times.append(time.perf_counter() - start)
            peaks.append(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
            if status != 0:
                sys.exit(f"{' '.join(command)} failed:\n{log.read_text()}")
        figures = json.loads(report.read_text())
    verdict = figures["cost"], figures["optimal"], figures["lower_bound"]
    return Run(statistics.median(times), max(peaks), *verdict)


def line(name: str, row: Row) -> str:
    def cost(run: Run) -> str:
        return f"{run.cost:.10g}{'*' if run.proved else ''}"

    cells = [name, f"{row.reference:.10g}", f"{row.baseline_seconds:.1f}"]
    cells += [f"{row.optimal.seconds * 1000:.1f}", f"{row.optimal.megabytes:.0f}", cost(row.optimal)]
    bound = "" if row.instructions.proved else f" (at least {row.instructions.bound:.0f})"
    cells += [f"{row.fast.seconds * 1000:.1f}", cost(row.fast), cost(row.bundles)]
    cells.append(cost(row.instructions) + bound)
    return f"| {' | '.join(cells)} |"


def summarise(rows: list[Row], recorded: bool) -> int:
    mean, count = statistics.geometric_mean, len(rows)
    proved = sum(row.optimal.proved and row.optimal.cost <= row.reference for row in rows)
    optimal = mean(row.baseline_seconds / row.optimal.seconds for row in rows)
    megabytes = max(row.optimal.megabytes for row in rows)
    fast = mean(row.baseline_seconds / row.fast.seconds for row in rows)
    excess = mean(row.fast.cost / row.reference for row in rows) - 1
    goals = [
        (f"`optimal` proves {proved} of {count} at the reference cost or less", "all", proved == count),
        (f"`optimal` is {optimal:.0f} times as fast as the baseline", "100", optimal >= 100),
        (f"`optimal` takes at most {megabytes:.0f} MB", "500", megabytes <= 500),
        (f"`fast` is {fast:.0f} times as fast as the baseline", "1000", fast >= 1000),
        (f"`fast` costs {excess:.1%} more than the reference", "15%", excess <= 0.15),
    ]
    print("\nA star marks a proved cost. Ratios are geometric means.")
    if recorded:
        print("The baseline's times were recorded earlier, and not measured in this run.")
    print()
    for figure, goal, met in goals:
        print(f"- {figure} (goal: {goal}{'' if met else ', MISSED'})")
    print(f"- `--objective bundles` proves {sum(row.bundles.proved for row in rows)} of {count}")
    print(f"- `--objective instructions` proves {sum(row.instructions.proved for row in rows)} of {count}")
    return 0 if all(met for _, _, met in goals) else 1


if __name__ == "__main__":
    sys.exit(main())
