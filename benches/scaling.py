#!/usr/bin/env python3
"""Measure how compile time and peak memory grow when a block or a function is ten times as large.

Each ratio compares two generated programs within this run. Prints Markdown. Exits with status 1 if
a goal is missed. Needs GNU time: a process started from Python inherits Python's peak memory.
"""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from checkout import argument_parser, build
from common import run, verdict

MOST_GROWTH = 15
MOST_MEGABYTES = 1000
# The default budget counts work and not time, and comes to about ten seconds.
MOST_SECONDS = 15


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float


def block(operations: int) -> str:
    """Straight-line arithmetic, with a load or a store in every few operations and nothing dead."""
    rng = random.Random(1)
    lines: list[str] = []
    unread: list[str] = []
    values = ["a", "b"]
    while len(lines) + len(unread) < operations:
        name, kind = f"v{len(lines)}", rng.random()
        if kind < 0.15 or not unread:
            lines.append(f"int {name} = x[{len(lines)}];")
        elif kind < 0.25 or len(unread) > 12:
            lines.append(f"y[{len(lines)}] = {unread.pop(0)};")
            continue
        else:
            first, second = unread.pop(rng.randrange(len(unread))), rng.choice(values[-16:])
            second = second if second != first else "a"
            lines.append(f"int {name} = {first} {rng.choice('++--*^')} {second};")
        values.append(name)
        unread.append(name)
    lines += [f"printLn({name});" for name in unread]
    return "void block(int *restrict x, int *restrict y, int a, int b) {\n" + "\n".join(lines) + "\n}\n"


def function(blocks: int) -> str:
    """A chain of two-way branches and loops, three blocks each, over eight live variables."""
    rng = random.Random(1)
    names = list("abcdefgh")
    lines = [f"int {name} = x[{index}];" for index, name in enumerate(names)]
    for index in range(blocks // 3):
        p, q, r = rng.sample(names, 3)
        if index % 4 == 3:
            lines.append(f"for (i = 0; i < n; i++) {p} = {p} + (x[i] ^ {q});")
        else:
            lines.append(f"if ({p} < {q}) {{ {r} = {r} + {p}; printLn({r}); }} else {p} = {p} - x[{index}];")
    lines += [f"printLn({name});" for name in names]
    return "void function(int *x, int n) {\nint i;\n" + "\n".join(lines) + "\n}\n"


def live_values(count: int) -> str:
    """A loop with as many branches as there are variables, all of which are live throughout."""
    rng = random.Random(1)
    lines = [f"unsigned v{index} = V + {index};" for index in range(count)]
    lines.append("for (unsigned i = 0; i < V; i++) {")
    lines += [f"if (V & v{rng.randrange(count)}) v{index} += V;" for index in range(count)]
    lines.append("}\nunsigned sum = 0;")
    lines += [f"sum = sum * 3 + v{index};" for index in range(count)]
    return "volatile unsigned V = 7;\nvoid live(void) {\n" + "\n".join(lines) + "\nprintLn(sum);\n}\n"


SHAPES: list[tuple[str, Callable[[int], str], int]] = [
    ("operations in a block", block, 250),
    ("blocks in a function", function, 100),
    ("live values and branches", live_values, 300),
]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--runs", type=int, default=5, help="runs of `fast` for each time")
    parser.add_argument("--fast-only", action="store_true", help="leave out the default solver")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    bowyer = options.bowyer or build()

    print("| size | level | `fast` ms | growth | MB | growth |\n|---|---|--:|--:|--:|--:|")
    growths = []
    for what, generate, size in SHAPES:
        for level in ("-O0", "-O2"):
            small, large = (
                measure(bowyer, generate(count), options.runs, level, "--solver", "fast")
                for count in (size, 10 * size)
            )
            growths += [large.seconds / small.seconds, large.megabytes / small.megabytes]
            times = f"{small.seconds * 1000:.0f}, {large.seconds * 1000:.0f} | {growths[-2]:.1f}"
            peaks = f"{small.megabytes:.0f}, {large.megabytes:.0f} | {growths[-1]:.1f}"
            print(f"| {size} and {10 * size} {what} | `{level}` | {times} | {peaks} |", flush=True)
    figure = f"ten times the size takes at most {max(growths):.1f} times the time or memory"
    met = verdict(figure, str(MOST_GROWTH), max(growths) <= MOST_GROWTH)
    return 0 if (options.fast_only or default_options(bowyer)) and met else 1


def default_options(bowyer: Path) -> bool:
    print("| size | default options, s | MB |\n|---|--:|--:|")
    usages = []
    for what, generate, size in SHAPES:
        for count in (size, 10 * size):
            usages.append(measure(bowyer, generate(count), 1))
            print(f"| {count} {what} | {usages[-1].seconds:.1f} | {usages[-1].megabytes:.0f} |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        tile = str(Path(folder, "large.yaml"))
        run(str(bowyer), "new", "--units", ",".join(["BR", *["MEM", "ALU", "SHIFT"] * 43]), "-o", tile)
        for what, generate, size in SHAPES:
            usages.append(measure(bowyer, generate(size), 1, "--target", tile))
            figures = f"{usages[-1].seconds:.1f} | {usages[-1].megabytes:.0f}"
            print(f"| {size} {what}, on 130 units | {figures} |", flush=True)
    seconds, megabytes = max(it.seconds for it in usages), max(it.megabytes for it in usages)
    figure = f"default options take at most {seconds:.1f} s and {megabytes:.0f} MB"
    met = seconds <= MOST_SECONDS and megabytes <= MOST_MEGABYTES
    return verdict(figure, f"{MOST_SECONDS} s and {MOST_MEGABYTES} MB", met)


def measure(bowyer: Path, source: str, runs: int, *options: str) -> Usage:
    times, peaks = [], []
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "generated.kc")
        program.write_text(source)
        for _ in range(runs):
            start = time.perf_counter()
            figures = run("time", "-f", "%M", str(bowyer), "compile", str(program), *options)
            times.append(time.perf_counter() - start)
            peaks.append(int(figures.split()[-1]) * 1024 / 1e6)
    return Usage(statistics.median(times), max(peaks))


if __name__ == "__main__":
    sys.exit(main())
