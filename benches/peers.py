#!/usr/bin/env python3
"""Compare the cycles of plain C on black-arrow and dsp with the packets that Hexagon takes for it.

Prints Markdown. Exits with status 1 if a goal is missed or a checksum differs. The peers' counts come from
tests/programs/peers.tsv. `--measure` writes that first, and needs clang-19, lld-19 and qemu-user.

rv32     instructions executed by clang's RV32IM code: a scalar core with no stalls
hexagon  packets executed by clang's Hexagon V67 code, without HVX: a four-slot VLIW DSP with no stalls
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from checkout import argument_parser, build
from common import PROGRAMS, output, references, run, verdict

TABLE = PROGRAMS / "peers.tsv"
RUNTIME = Path(__file__).with_name("peers_runtime.c")
SOLVERS = ("optimal", "fast")
# The solvers for each set. The optimal one takes ten times as long.
SETS = {"signal": SOLVERS, "kernels": ("fast",), "control": SOLVERS}
TILES = ("black-arrow", "dsp")
# For each tile, the most cycles for one of Hexagon's packets.
GOALS = {"signal": (0.50, 0.25), "control": (1.25, 1.00)}
# On `control`, the most cycles of black-arrow for one of RV32's instructions.
MOST_OVER_RV32 = 0.9
MOST_FAST_OVER_OPTIMAL = 1.10
PEERS = {
    "rv32": ("qemu-riscv32", "--target=riscv32-unknown-elf -march=rv32im -mabi=ilp32"),
    "hexagon": ("qemu-hexagon", "--target=hexagon-unknown-elf -mv67 -G0"),
}
FLAGS = "-O2 -w -fsigned-char -fwrapv -fno-strict-aliasing -ffunction-sections -nostdlibinc"


class Result(NamedTuple):
    steps: int
    returned: int


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", metavar="WORD", default="", help="run the programs whose SET/NAME has it")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs at once; default: one a core")
    parser.add_argument("--measure", action="store_true", help="count the peers' steps again")
    options = parser.parse_args()
    bowyer = str(options.bowyer or build())
    with ThreadPoolExecutor(options.jobs) as pool:
        if options.measure:
            measure(pool)
        known = {name: row for name, row in references(*SETS, table=TABLE).items() if options.only in name}
        if not known:
            parser.error(f"no program's name has `{options.only}`")
        met = [compare(bowyer, pool, name, known) for name in SETS]
    return 0 if all(met) else 1


def compare(bowyer: str, pool: Executor, set_name: str, known: dict[str, dict[str, str]]) -> bool:
    names = [name for name in known if name.startswith(set_name)]
    if not names:
        return True
    columns = [(tile, solver) for tile in TILES for solver in SETS[set_name]]
    runs = {(name, it): pool.submit(on_bowyer, bowyer, name, *it) for name in names for it in columns}
    headings = "".join(f" `{tile}`{', `fast`' * (solver == 'fast')} | ratio |" for tile, solver in columns)
    print(f"| `{set_name}` | Hexagon |{headings}\n|---|--:|{'--:|--:|' * len(columns)}")
    ratios: dict[tuple[str, str], list[float]] = {it: [] for it in columns}
    for name in names:
        packets, checksum, cells = int(known[name]["hexagon"]), int(known[name]["returned"]), ""
        for column in columns:
            cycles, returned = runs[name, column].result()
            if returned != checksum:
                pool.shutdown(cancel_futures=True)
                sys.exit(f"{name} returns {returned} on {' with '.join(column)}, and {checksum} on the peers")
            ratios[column].append(cycles / packets)
            cells += f" {cycles:,} | {cycles / packets:.2f} |"
        print(f"| {Path(name).name} | {packets:,} |{cells}", flush=True)
    means = {column: statistics.geometric_mean(values) for column, values in ratios.items()}
    print("| geometric mean | |" + "".join(f" | {mean:.2f} |" for mean in means.values()) + "\n")
    met = [meets_goal(set_name, *it, means) for it in zip(TILES, GOALS.get(set_name, ()), strict=False)]
    if set_name == "control":
        worst = max(runs[it, columns[0]].result().steps / int(known[it]["rv32"]) for it in names)
        figure = f"on `{TILES[0]}` none takes more than {worst:.2f} cycles for each instruction of RV32"
        met.append(verdict(figure, f"at most {MOST_OVER_RV32}", worst <= MOST_OVER_RV32))
    return all(met)


def meets_goal(set_name: str, tile: str, goal: float, means: dict[tuple[str, str], float]) -> bool:
    best, fast = (means[tile, solver] for solver in SOLVERS)
    figure = f"`{tile}` takes {best:.2f} cycles for each packet, and {fast / best:.2f} times that with `fast`"
    if set_name != "signal":
        return verdict(figure, f"at most {goal:.2f} for the first", best <= goal)
    met = best <= goal and fast / best <= MOST_FAST_OVER_OPTIMAL
    return verdict(figure, f"at most {goal:.2f} and {MOST_FAST_OVER_OPTIMAL:.2f}", met)


def on_bowyer(bowyer: str, name: str, tile: str, solver: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = ["--target", tile, "--solver", solver, "--report", str(report)]
        run(bowyer, "run", str(PROGRAMS / f"{name}.c"), *options)
        figures = json.loads(report.read_text())
    return Result(figures["cycles"], figures["returned"] % 2**32)


def measure(pool: Executor) -> None:
    def row(source: Path) -> str:
        results = [on_peer(peer, source) for peer in PEERS]
        if len({result.returned for result in results}) > 1:
            sys.exit(f"the peers disagree on what {source} returns")
        counts = "\t".join(str(result.steps) for result in results)
        return f"{source.parent.name}/{source.stem}\t{results[0].returned}\t{counts}\n"

    sources = [source for name in SETS for source in sorted(PROGRAMS.glob(f"{name}/*.c"))]
    tools = f"clang {version('clang-19')} and qemu {version('qemu-hexagon')}"
    heading = f"# From benches/peers.py --measure, with {tools}. `returned` is unsigned.\n"
    columns = "\t".join(["program", "returned", *PEERS])
    TABLE.write_text(f"{heading}{columns}\n{''.join(pool.map(row, sources))}")


def version(tool: str) -> str:
    found = re.search(r"version ([\d.]+)", output(tool, "--version"))
    return found[1] if found else "of an unknown version"


def on_peer(peer: str, source: Path) -> Result:
    emulator, target = PEERS[peer]
    compiler = ["clang-19", *target.split(), *FLAGS.split(), "-c"]
    with tempfile.TemporaryDirectory() as folder:
        own, runtime, program = (f"{folder}/{name}" for name in ("own.o", "runtime.o", "program"))
        run(*compiler, str(source), "-o", own)
        run(*compiler, "-fno-builtin", str(RUNTIME), "-o", runtime)
        run("ld.lld-19", "--gc-sections", own, runtime, "-o", program)
        # The emulator logs one line a step, and a Hexagon step is a packet.
        log = Path(folder, "log")
        word = subprocess.check_output([emulator, "-singlestep", "-d", "exec,nochain", "-D", log, program])
        with log.open("rb") as lines:
            return Result(sum(1 for _ in lines), int.from_bytes(word, "little"))


if __name__ == "__main__":
    sys.exit(main())
