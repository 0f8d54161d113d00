"""What the benchmarks share: the test programs, and running commands."""

import csv
import re
import subprocess
import sys
from pathlib import Path

from checkout import ROOT

PROGRAMS = ROOT / "tests/programs"
TILE = "black-arrow"


def run(*command: str) -> str:
    """Returns standard error, where the compiler and the referee put their figures."""
    return succeed(command).stderr


def output(*command: str) -> str:
    return succeed(command).stdout


def succeed(command: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done if done.returncode == 0 else sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")


def verdict(figure: str, goal: str, met: bool) -> bool:
    """Prints a figure beside its goal. `page.py` looks for the word MISSED."""
    print(f"\n- {figure} (goal: {goal}{'' if met else ', MISSED'})\n")
    return met


def header(program: Path, key: str) -> str:
    """What follows `key:` in the comment that opens a test program."""
    found = re.search(rf"{key}:(.*?)(\*/|$)", program.read_text(), re.MULTILINE)
    return found[1] if found else sys.exit(f"{program} does not state its {key}")


def arguments(program: Path) -> list[str]:
    return [word.replace("@", f"@{program.parent}/") for word in header(program, "args").split()]


def references(*sets: str, table: Path = PROGRAMS / "reference.tsv") -> dict[str, dict[str, str]]:
    """The rows of a table for the programs of these sets."""
    with table.open() as file:
        rows = csv.DictReader((line for line in file if not line.startswith("#")), delimiter="\t")
        return {row["program"]: row for row in rows if row["program"].startswith(sets)}


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def referee_cycles(listing: Path, *given: str) -> int:
    referee, tile = ROOT / "tools/referee.py", ROOT / f"specs/tiles/{TILE}.yaml"
    figures = run(sys.executable, str(referee), str(tile), str(listing), *given)
    return int(dict(word.split("=") for word in figures.split())["cycles"])
