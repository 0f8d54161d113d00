#!/usr/bin/env python3
"""Measure the simulator's speed on black-arrow, beside the referee's on the same listings.

Each runs a listing on a small and a large argument, so that starting up cancels out. Prints Markdown.
"""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from checkout import argument_parser, build
from common import TILE, referee_cycles, run

PROGRAMS = {
    "pipelined arithmetic": """
        int x[256], y[256];
        void filter(int rounds) {
          for (int r = 0; r < rounds; r++)
            for (int i = 0; i < 255; i++) y[i] = (3 * x[i] + x[i + 1] + r) ^ y[i];
          printLn(y[7]);
        }""",
    "branches": """
        void collatz(int rounds) {
          int steps = 0;
          for (int r = 0; r < rounds; r++)
            for (int n = 27 + (r & 63); n != 1; steps++)
              if (n & 1) n = 3 * n + 1; else n /= 2;
          printLn(steps);
        }""",
    "calls": """
        int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        void calls(int rounds) { for (int r = 0; r < rounds; r++) printLn(fib(8 + (r & 1))); }""",
}


def main() -> None:
    bowyer = str(argument_parser(__doc__).parse_args().bowyer or build())
    print("| program | million cycles a second | times the referee's speed |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        source, listing, report = (Path(folder, name) for name in ("in.kc", "out.s", "report.json"))

        def simulator(rounds: str) -> int:
            run(bowyer, "run", str(listing), "--target", TILE, "--report", str(report), "--", rounds)
            return int(json.loads(report.read_text())["cycles"])

        def referee(rounds: str) -> int:
            return referee_cycles(listing, rounds)

        for name, text in PROGRAMS.items():
            source.write_text(text)
            run(bowyer, "compile", str(source), "--target", TILE, "--solver", "fast", "-o", str(listing))
            ours, theirs = speed(simulator, 50_000), speed(referee, 300)
            print(f"| {name} | {ours / 1e6:.0f} | {ours / theirs:.0f} |", flush=True)


def speed(simulate: Callable[[str], int], rounds: int) -> float:
    start = time.perf_counter()
    few = simulate("1")
    middle = time.perf_counter()
    many = simulate(str(rounds))
    return (many - few) / ((time.perf_counter() - middle) - (middle - start))


if __name__ == "__main__":
    main()
