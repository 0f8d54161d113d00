#!/usr/bin/env python3
"""Run every benchmark, and write docs/benchmarks.md. Exits with status 1 if a goal is missed.

Needs Linux, two idle cores, GNU time, Yosys, Verilator, qflow-tech-osu018 and `pip install ortools pyyaml`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from checkout import ROOT, argument_parser, build
from common import output

PAGE = ROOT / "docs/benchmarks.md"
SECTIONS = {
    "building": (
        "A new tile",
        """\
What it costs to try another tile. The first table times the whole `bowyer` process as it expands a tile
file into the tile's instructions, as the median of nine runs. `check` also finds what reaches each operation.
The second times the debug build that makes a tile file a built-in target.""",
    ),
    "compare": (
        "Compile time beside the baseline",
        """\
How long the two solvers, `optimal` and `fast`, take to schedule the 20 MIR programs of
`tests/programs/set-a` and `set-b`, at `-O0` on `black-arrow`. Bowyer's time is that of the whole process,
as the median of five runs. The reference is the best known cost. The last two columns are the costs under
`--objective bundles` and `--objective instructions`.

The baseline is `benches/unison_model.py`. It is our implementation, on OR-Tools CP-SAT, of the constraint
model in the thesis that describes `black-arrow`; it is not the Unison compiler that the thesis used. Its
time is that of solving alone, capped at 60 s, and a capped run counts as 60 s.""",
    ),
    "loops": (
        "Code quality",
        """\
How fast the compiled code runs on `black-arrow`, with cycles counted by `tools/referee.py`. The first table
gives the cycles per iteration of ten loops under each solver, and what limits them. Where a loop is
vectorised, that limit is of several iterations together. The second gives the cycles of whole programs, beside those of their best known schedules at `-O0`. The third gives the length
of single blocks of 60 to 250 operations.""",
    ),
    "peers": (
        "Beside Hexagon",
        """\
The cycles that plain C takes on `black-arrow` and `dsp`, with default options or with `--solver fast`. Each
ratio divides them by the packets that Qualcomm's Hexagon V67 executes for the same source, built by clang 19
at `-O2`. Hexagon is a VLIW DSP with four slots and 64-bit vectors. Its HVX extension is not used, and QEMU
counts its packets with no stalls. Every run must return the same checksum.

The programs are in `tests/programs`. Those of `signal` are in textbook style, and those of `kernels` are
written as DSP, image and inference libraries write theirs. Those of `control` branch and call:
a parser, an interpreter, a search tree and the like. RV32 is a scalar RISC-V core, counted in the same way.""",
    ),
    "streams": (
        "Several streams",
        """\
The cycles on `ximd` with [loops mapped to its four streams](streams.md), and with `--streams 1`, both under `--solver fast`. The
first two tables leave out the programs in which no loop is mapped.

The third has the first 14 Livermore loops, in our own C (`tests/programs/c/livermore.c`), on 100 elements. Each gives the host's
result. The tile has no floating-point unit, so `float` means calls. The cycles leave out the filling and summing of the arrays.
The first gain is that of `-O2` in lockstep over `-O1`, and the second that of streams over lockstep.""",
    ),
    "grid": (
        "Several tiles",
        """\
The cycles of `examples/grid/blur.c` on [grids](grid.md) of the tile `grid`, for an image of 256 by 1,024 bytes, with default
options. Its common memory moves 32 bytes a cycle. Every grid must give the same image.""",
    ),
    "code_size": (
        "Code size",
        """\
The size of the [binary code](encoding.md), with headers, constants and the directory, for programs in
`tests/programs` under `--solver fast`. Instructions include the moves to buses and register files.""",
    ),
    "scaling": (
        "Growth with size",
        """\
How the time and peak memory of the whole process grow with the program. The programs are generated
[Kudzul-C](languages.md), compiled for `black-arrow`.""",
    ),
    "simulator": (
        "Simulator speed",
        """\
How fast `bowyer run` simulates `black-arrow`, beside the Python simulator `tools/referee.py`. Each listing
runs on a small and a large argument, and the difference is timed, so that starting up cancels out.""",
    ),
    "explore": (
        "Exploration",
        """\
How fast [`explore`](explore.md) screens tiles for the ten loops in `examples/explore/loops.yaml`.""",
    ),
    "design": (
        "From C to a tile",
        """\
What [`discover`](discover.md) and [`explore`](explore.md) find for the twelve programs of `tests/programs/signal`, with
default options and two cores. The spaces are in `examples/explore`. Synthesis is with the osu018 cells.""",
    ),
    "synthesis": (
        "The estimate of area and period",
        """\
How near [`synth --estimate`](synthesis.md#the-estimate) comes to `synth`, with the osu018 cells. The model was fitted to
none of these tiles. The first eight are in `benches/synthesis`; then come the two example extensions, and the built-in tiles.""",
    ),
    "probe": (
        "Probing this processor",
        "Some rows of [`bowyer probe --host`](probe.md#timing-this-processor), in cycles.",
    ),
}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="keep the other sections as they are")
    options = parser.parse_args()
    bowyer = str(options.bowyer or build())
    opening, *old = PAGE.read_text().split("\n## ")
    # The old opening says when the sections that stay were measured.
    opening = opening.strip() if options.only else introduction()
    texts = {text.partition("\n")[0]: text.strip() for text in old}
    status = 0
    for name in options.only or SECTIONS:
        title, method = SECTIONS[name]
        print(f"running benches/{name}.py", file=sys.stderr)
        command = [sys.executable, str(ROOT / f"benches/{name}.py"), "--bowyer", bowyer]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != 0 and "MISSED" not in done.stdout:
            sys.exit(f"benches/{name}.py failed")
        status |= done.returncode
        figures = re.sub(r"\n{3,}", "\n\n", done.stdout.strip())
        texts[title] = f"{title}\n\n{method}\n\n{figures}"
        ordered = [texts[title] for title, _ in SECTIONS.values() if title in texts]
        PAGE.write_text("\n\n## ".join([opening, *ordered]) + "\n")
    return status


def introduction() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    rust = " ".join(output("rustc", "--version").split()[:2])
    return f"""\
# Benchmarks

This page records how fast Bowyer compiles and simulates, and how good its code is. The
[glossary](glossary.md) defines the terms. Each section comes from a script in `benches/`:

```shell
benches/loops.py              # prints one section's figures
benches/page.py --only loops  # writes them into this page
benches/page.py               # writes the whole page, in about an hour
```

Times vary from run to run, so most goals are ratios within one run.

Measured on {os.cpu_count()} cores of {processor[1] if processor else "an unknown processor"} with \
{gigabytes:.0f} GiB, under Linux, with {rust}."""


if __name__ == "__main__":
    sys.exit(main())
