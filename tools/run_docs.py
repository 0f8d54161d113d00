#!/usr/bin/env python3
"""Run the commands that the README and the manual show, so that they are known to work.

A page's fenced blocks are taken in order, by the words after the opening fence:

  sh              commands, run by one bash for the whole page, which stops at the first failure
  LANG file=NAME  a file to write, in the current folder
  text output     lines that the commands before it must have printed, in order, on either stream;
                  `...` stands for any text, and spacing does not count

Any other block is passed over, but one that shows a command must have a label, such as `text`.
Each page starts at the top of its own copy of the checkout, with `bowyer` on the path.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "benches"))
from checkout import ROOT, argument_parser, build, build_folder, copy_checkout

FENCE = re.compile(r"^(?P<indent> *)```(?P<words>[^`\n]*)\n(?P<text>.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(\$ |bowyer |cargo |benches/|tools/)", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    line: int
    words: list[str]
    text: str


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("pages", nargs="*", type=Path, metavar="PAGE", help="default: README.md and docs/")
    options = parser.parse_args()
    pages = options.pages or [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    status = 0
    with tempfile.TemporaryDirectory() as scratch:
        # A page may build another binary over this one.
        bowyer = Path(shutil.copy(options.bowyer or build(), Path(scratch, "bowyer")))
        for page in pages:
            blocks = read_blocks(page.read_text(encoding="utf-8-sig"))
            name, count = os.path.relpath(page), sum(block.words == ["sh"] for block in blocks)
            if fault := check(blocks, bowyer):
                print(f"{name}:{fault}", flush=True)
                status = 1
            elif count:
                print(f"{name}: ran {count} of {len(blocks)} blocks", flush=True)
    return status


def read_blocks(text: str) -> list[Block]:
    return [
        Block(
            text.count("\n", 0, found.start()) + 1,
            found["words"].split(),
            re.sub(f"(?m)^{found['indent']}", "", found["text"]),
        )
        for found in FENCE.finditer(text)
    ]


def check(blocks: list[Block], bowyer: Path) -> str | None:
    """Returns the line and the cause of a page's first fault, if it has one."""
    for block in blocks:
        if not block.words and COMMAND.search(block.text):
            return f"{block.line}: label this block `sh` to have it run, or else `text`"
    status, printed = run(blocks, bowyer) if any(block.words == ["sh"] for block in blocks) else (0, {})
    if status != 0:
        line = max(printed, default=1)
        return f"{line}: a command ended with status {status}\n{printed.get(line, '')}"
    latest = ""
    for block in blocks:
        latest = printed.get(block.line, latest)
        if "output" in block.words and (missing := first_missing(block.text, latest)):
            return f"{block.line}: `{missing}` is not in what was printed:\n{latest}"
    return None


def run(blocks: list[Block], bowyer: Path) -> tuple[int, dict[int, str]]:
    """Returns the shell's exit status, and what each block printed, by its line."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        copy_checkout(scratch / "checkout")
        environment = os.environ | {
            "PATH": os.pathsep.join([str(scratch / "bin"), str(bowyer.parent), os.environ["PATH"]]),
            "CARGO_INSTALL_ROOT": folder,
            "CARGO_TARGET_DIR": str(build_folder()),
        }
        # With `+h`, bash finds the `bowyer` that a page installs in place of the one it ran before.
        script = scratch / "page.sh"
        script.write_text("set -euo pipefail\nset +h\n" + "".join(step(block, scratch) for block in blocks))
        try:
            status = subprocess.call(
                ["bash", script], cwd=scratch / "checkout", env=environment, stdin=subprocess.DEVNULL
            )
        finally:
            if any(block.words == ["sh"] and "cargo " in block.text for block in blocks):
                outdate_builds(scratch / "checkout", since=script.stat().st_mtime)
        return status, {int(log.stem): log.read_text(errors="replace") for log in scratch.glob("*.log")}


def outdate_builds(copy: Path, since: float) -> None:
    """The copy shares Cargo's folder, which must not keep what a page changed, such as a new tile."""
    for path in copy.rglob("*"):
        original = ROOT / path.relative_to(copy)
        if path.lstat().st_mtime >= since and original.exists():
            os.utime(original)


def step(block: Block, logs: Path) -> str:
    if block.words == ["sh"]:
        return f"{{\n{block.text}}} >{shlex.quote(str(logs / f'{block.line}.log'))} 2>&1\n"
    names = [word.removeprefix("file=") for word in block.words if word.startswith("file=")]
    return "".join(f"printf %s {shlex.quote(block.text)} >{shlex.quote(name)}\n" for name in names)


def first_missing(expected: str, printed: str) -> str | None:
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for wanted in expected.splitlines():
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in wanted.split("..."))
        if pattern not in ("", ".*") and not any(re.fullmatch(pattern, line) for line in lines):
            return wanted
    return None


if __name__ == "__main__":
    sys.exit(main())
