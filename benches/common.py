"""What the benchmarks share: where things are, a release build, and running commands."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests/programs"
TILE = "black-arrow"


def build() -> Path:
    command = ["cargo", "build", "--release", "--bin", "bowyer", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    return next(Path(path) for text in messages.splitlines() if (path := json.loads(text).get("executable")))


def run(*command: str) -> str:
    """Returns standard error, where the compiler and the referee put their figures."""
    return succeed(command).stderr


def output(*command: str) -> str:
    return succeed(command).stdout


def succeed(command: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done if done.returncode == 0 else sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")


def verdict(figure: str, goal: str, met: bool) -> bool:
    print(f"\n- {figure} (goal: {goal}{'' if met else ', MISSED'})\n")
    return met
