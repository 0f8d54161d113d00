#!/usr/bin/env python3
"""Run every benchmark, and write docs/benchmarks.md. Exits with status 1 if a goal is missed.

Needs Linux, two idle cores, GNU time and `pip install ortools pyyaml`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from common import ROOT, argument_parser, build, output

PAGE = ROOT / "docs/benchmarks.md"
SECTIONS = {
    "building": (
        "A new tile",
        "Expansion is the whole `bowyer` process, as the median of nine runs. The rebuilds are debug builds.",
    ),
    "compare": (
        "Compile time beside the baseline",
        """\
The 20 MIR programs of `tests/programs/set-a` and `set-b`, at `-O0` on `black-arrow`. The baseline is
`benches/unison_model.py`: our implementation of the thesis's constraint model on OR-Tools CP-SAT, not
Unison itself. Its time is that of solving alone, capped at 60 s, and a capped run counts as 60 s.
Bowyer's is the whole process, as the median of five runs. The reference is the best known cost.
The last two columns are the costs under the size objectives.""",
    ),
    "loops": (
        "Code quality",
        """\
On `black-arrow`, with cycles counted by `tools/referee.py`. The reference cycles are those of the best
known schedules at `-O0`.""",
    ),
    "scaling": (
        "Growth with size",
        "Generated Kudzul-C on `black-arrow`: the whole process's time and peak memory.",
    ),
    "simulator": (
        "Simulator speed",
        "Each listing runs on a small and a large argument, so that starting up cancels out.",
    ),
    "explore": (
        "Exploration",
        "`examples/explore/loops.yaml`, which holds the ten loop kernels. Costs are estimates.",
    ),
    "probe": ("Probing this processor", "Some rows of `bowyer probe --host`, in cycles."),
}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="keep the other sections as they are")
    options = parser.parse_args()
    bowyer = str(options.bowyer or build())
    old = PAGE.read_text().split("\n## ")[1:] if PAGE.exists() else []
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
        PAGE.write_text("\n\n## ".join([introduction(), *ordered]) + "\n")
    return status


def introduction() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    rust = " ".join(output("rustc", "--version").split()[:2])
    return f"""\
# Benchmarks

`benches/page.py` writes this page, in about half an hour. Each section comes from a script beside it,
which also runs alone. Times vary from run to run, so goals are ratios within one run.

Measured on {os.cpu_count()} cores of {processor[1] if processor else "an unknown processor"} with \
{gigabytes:.0f} GiB, under Linux, with {rust}."""


if __name__ == "__main__":
    sys.exit(main())
