#!/usr/bin/env python3
"""Check `probe --host` against what holds on every x86-64 processor. Prints Markdown."""

import sys

from checkout import argument_parser, build
from common import output, verdict


def main() -> int:
    bowyer = str(argument_parser(__doc__).parse_args().bowyer or build())
    table = output(bowyer, "probe", "--host").split("\n\n")[0]
    rows = {words[0]: words[1:] for line in table.splitlines()[2:] if (words := line.split())}
    print("| instruction | latency | throughput | category |\n|---|--:|--:|---|")
    for name in "add", "sub", "imul", "addsd", "divsd":
        print(f"| {name} | {' | '.join(rows[name])} |")
    ratio, is_alike = float(rows["imul"][0]) / float(rows["add"][0]), rows["add"][2] == rows["sub"][2]
    figure = (
        f"a multiply takes {ratio:.1f} additions; add and subtract are {'one' if is_alike else 'no'} category"
    )
    return 0 if verdict(figure, "more than one; one", ratio > 1.5 and is_alike) else 1


if __name__ == "__main__":
    sys.exit(main())
