"""The checkout that the scripts belong to: where it is, and how to build it and copy it."""

import argparse
import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--bowyer", type=Path, help="the binary to run; default: a fresh release build")
    return parser


def build() -> Path:
    subprocess.run(["cargo", "build", "--release", "--bin=bowyer"], cwd=ROOT, check=True)
    return build_folder() / "release/bowyer"


@functools.cache
def build_folder() -> Path:
    metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=ROOT)
    return Path(json.loads(metadata)["target_directory"])


def copy_checkout(copy: Path) -> None:
    """Copies what Git does not ignore. Times are kept, so that Cargo rebuilds only what then changes."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, copy / name, follow_symlinks=False)
