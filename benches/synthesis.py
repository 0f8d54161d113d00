#!/usr/bin/env python3
"""Compare `synth --estimate` with synthesis, on tiles that the model was not fitted to. Prints Markdown."""

import json
import sys

from checkout import ROOT, argument_parser, build
from common import output, verdict

OWN = sorted(path for path in (ROOT / "benches/synthesis").glob("*.yaml") if not path.stem.endswith("-isa"))
EXAMPLES = sorted((ROOT / "examples/extensions").glob("*-tile.yaml"))
BUILT_IN = sorted((ROOT / "specs/tiles").glob("*.yaml"))
GOALS = {"area": 0.15, "period_ns": 0.25}


def main() -> int:
    bowyer = str(argument_parser(__doc__).parse_args().bowyer or build())
    print("| tile | area, thousands | estimate | error | period, ns | estimate | error | set by |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    worst = dict.fromkeys(GOALS, 0.0)
    for tile in OWN + EXAMPLES + BUILT_IN:
        measured, estimated = (
            json.loads(output(bowyer, "synth", str(tile), "--report", "-", *options))
            for options in ([], ["--estimate"])
        )
        cells = [measured["tile"]]
        for key, scale, digits in ("area", 1000, 0), ("period_ns", 1, 1):
            error = estimated[key] / measured[key] - 1
            worst[key] = max(worst[key], abs(error))
            cells += [f"{report[key] / scale:.{digits}f}" for report in (measured, estimated)]
            cells.append(f"{error:+.1%}")
        path = measured["critical_path"]
        cells.append(f"`{path['operation']}`" if path["operation"] else path["part"])
        print(f"| {' | '.join(cells)} |")
    figure = f"the estimate is within {worst['area']:.1%} in area and {worst['period_ns']:.1%} in period"
    return 0 if verdict(figure, "15% and 25%", all(worst[key] <= GOALS[key] for key in GOALS)) else 1


if __name__ == "__main__":
    sys.exit(main())
