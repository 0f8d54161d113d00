#!/usr/bin/env python3
"""Compare the cycles of `ximd` on four streams with those in lockstep.

Prints Markdown. Exits with status 1 if a goal is missed or a result differs. Needs clang and a C compiler for the host.
"""

import json
import os
import re
import statistics
import sys
import tempfile
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from checkout import argument_parser, build
from common import PROGRAMS, output, succeed, verdict

LEAST_GAIN = 2.5
MOST_SLOWDOWN = 1.02
LIVERMORE = PROGRAMS / "c/livermore.c"
LIVERMORE_SIZE = "-DN=100"
# The number of no loop, which leaves only the code that fills and sums the arrays.
NO_KERNEL = -1


class Run(NamedTuple):
    cycles: int
    result: str
    remarks: str


def main() -> int:
    options = argument_parser(__doc__).parse_args()
    command = (str(options.bowyer or build()), "run", "--target", "ximd", "--solver", "fast")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        branchy = gains(command, pool, ["branchy"])
        mean = statistics.geometric_mean(branchy)
        met = verdict(
            f"{mean:.2f} times as fast by geometric mean", f"at least {LEAST_GAIN}", mean >= LEAST_GAIN
        )
        worst = 1 / min(gains(command, pool, ["signal", "control"]))
        figure = f"none takes more than {worst:.3f} times the cycles of lockstep"
        met &= verdict(figure, f"at most {MOST_SLOWDOWN}", worst <= MOST_SLOWDOWN)
        livermore(command, pool)
    return 0 if met else 1


def measure(*command: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        done = succeed((*command, "--explain", "--report", str(report)))
        figures = json.loads(report.read_text())
    return Run(figures["cycles"], f"{done.stdout}{figures['returned']}", done.stderr)


def both_ways(*command: str) -> tuple[Run, Run]:
    """A program with no mapped loop is compiled for lockstep already."""
    mapped = measure(*command)
    alone = measure(*command, "--streams", "1") if "It is mapped" in mapped.remarks else mapped
    if alone.result != mapped.result:
        sys.exit(f"the result of {' '.join(command)} depends on the streams")
    return alone, mapped


def gains(command: tuple[str, ...], pool: Executor, sets: list[str]) -> list[float]:
    """Prints a row for each program that has a mapped loop."""
    sources = [source for name in sets for source in sorted(PROGRAMS.glob(f"{name}/*.c"))]
    runs = list(pool.map(lambda source: both_ways(*command, str(source)), sources))
    print(f"| {' and '.join(f'`{it}`' for it in sets)} | lockstep | four streams | gain |\n|---|--:|--:|--:|")
    for source, (alone, mapped) in zip(sources, runs, strict=True):
        if alone is not mapped:
            print(
                f"| {source.stem} | {alone.cycles:,} | {mapped.cycles:,} | {alone.cycles / mapped.cycles:.2f} |"
            )
    return [alone.cycles / mapped.cycles for alone, mapped in runs]


def livermore(command: tuple[str, ...], pool: Executor) -> None:
    def cycles(real: str, kernel: int) -> tuple[list[int], str]:
        flags = (LIVERMORE_SIZE, f"-DREAL={real}", f"-DKERNEL={kernel}", str(LIVERMORE))
        runs = [measure(*command, "-O1", *flags), *both_ways(*command, *flags)]
        with tempfile.TemporaryDirectory() as folder:
            output("cc", "-w", "-fwrapv", "-ffp-contract=off", *flags, "-o", f"{folder}/host")
            if any(it.result != output(f"{folder}/host") + "0" for it in runs):
                sys.exit(f"Livermore loop {kernel} on `{real}` differs from the host")
        return [it.cycles for it in runs], runs[-1].remarks

    def cells(real: str, kernel: int, name: str) -> str:
        counts, remarks = cycles(real, kernel)
        plain, alone, mapped = (own - rest for own, rest in zip(counts, around[real], strict=True))
        return f" {treatment(remarks, name)} | {mapped:,} | {plain / alone:.2f} | {alone / mapped:.2f} |"

    def row(number: str, name: str) -> str:
        return f"| {number} {name.replace('_', ' ')} |" + "".join(
            cells(it, int(number), name) for it in around
        )

    around = {real: cycles(real, NO_KERNEL)[0] for real in ("int", "float")}
    headings = "".join(f" on `{it}` | cycles | gain of `-O2` | of streams |" for it in around)
    print(f"| Livermore loop |{headings}\n|---|{'---|--:|--:|--:|' * len(around)}")
    kernels = re.findall(r"DO\((\d+), (\w+)\)", LIVERMORE.read_text())
    print("\n".join(pool.map(lambda it: row(*it), kernels)))


def treatment(remarks: str, function: str) -> str:
    own = "".join(it for it in remarks.split("loop in `") if re.match(rf"{function}[`.]", it))
    signs = {"vectorised": "It is vectorised", "pipelined": "`, pipelined", "mapped": "It is mapped"}
    return ", ".join(word for word, sign in signs.items() if sign in own) or "none"


if __name__ == "__main__":
    sys.exit(main())
