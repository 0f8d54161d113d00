// The streams side by side: a column for each sequencer, and a row for each cycle near the one in view.

const CYCLES_AROUND = 4;
const sequencers = distinct(tile.units.map((unit) => unit.sequencer)).sort((a, b) => a - b);

/** Nothing while the tile runs in lockstep. */
function streamsTable() {
  const moments = range(Math.max(0, state.moment - CYCLES_AROUND), Math.min(lastMoment, state.moment + CYCLES_AROUND) + 1);
  if (!moments.some((moment) => moment in run.streams)) return undefined;
  const titles = ["cycle", ...sequencers.map((it) => `sequencer ${it}`)];
  return html("table", {}, html("tr", {}, titles.map((it) => html("th", {}, it))), moments.map(streamsRow));
}

function streamsRow(moment) {
  const streams = streamsAt(moment);
  const cell = (sequencer) => {
    const [mask, index] = streams.find(([mask]) => (mask >> sequencer) & 1);
    const follows = mask & ((1 << sequencer) - 1);
    if (moment in run.stalls || follows || !bundles[index]) return html("td.muted", {}, moment in run.stalls ? "stall" : "″");
    const { instructions, block } = bundles[index];
    const operations = instructions.filter((it) => it.role === "operation");
    const title = [block.name, ...instructions.map((it) => it.text)].join("\n");
    const names = html("span.muted", {}, operations.map(operationName).join(" "));
    return html("td", { title }, link(String(index), () => reveal(bundles[index])), " ", names);
  };
  const cycle = html("td", {}, link(inFull(run.cycles[moment]), () => stepTo(moment)));
  return html(moment === state.moment ? "tr.current" : "tr", {}, cycle, sequencers.map(cell));
}
