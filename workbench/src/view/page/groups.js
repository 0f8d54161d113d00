// A group is a set of instructions that stay lit: those of a line, a loop, a function or a search.
//
// It has a `title`, its `instructions`, and the `stops` that are visited in turn. It may have
// `quotes` of the source, each a caption and a place, and a `note`.

const byIssues = (a, b) => issuesOf(b) - issuesOf(a);

/** A line that only calls a function stands for the code that was inlined there. */
const instructionsOfLine = (at) => linesInUse.get(lineKey(at)) ?? [...(inlinedAt.get(lineKey(at)) ?? [])];

function lineGroup(at) {
  const instructions = instructionsOfLine(at);
  return {
    title: placeName(at),
    line: lineKey(at),
    instructions,
    stops: instructions.toSorted(byIssues),
    quotes: [["", at]],
    note: !linesInUse.has(lineKey(at)) && "All of its code was inlined from the functions that it calls.",
  };
}

const cyclesNote = (cycles) => `${counted(cycles, "cycle")}, ${percent(cycles, usage.cycles)} of all`;

/** It stops once in each copy, the costliest first. */
function functionGroup({ name, at, copies, cycles }) {
  const starts = copies.toSorted(byCycles).map((copy) => copy.instructions[0]);
  const inlined = copies.filter((copy) => copy.kind === "inlined").length;
  return {
    title: name,
    instructions: distinct(copies.flatMap((copy) => copy.instructions)),
    stops: distinct(starts.filter(Boolean)),
    quotes: [["", at]],
    note: `${cyclesNote(cycles)}${inlined ? `; inlined in ${counted(inlined, "place")}` : ""}.`,
  };
}

function nodeGroup({ region, site, cycles, calls }) {
  return {
    title: isLoop(region) ? loopName(region) : region.name,
    instructions: region.instructions,
    stops: region.instructions,
    quotes: [
      ["", region.at],
      [region.kind === "inlined" ? "inlined at " : "called at ", site],
    ],
    note: `${cyclesNote(cycles)}${calls ? `, in ${counted(calls, "call")}` : ""}.`,
  };
}

function showGroup(group) {
  update({ group, selected: undefined, hovered: undefined, previewed: undefined });
  if (group.stops.length) reveal(group.stops[0].box);
}

/** Selects the group's next stop in this direction. */
function visitGroup(direction) {
  const { stops = [] } = state.group ?? {};
  const index = stops.indexOf(state.selected);
  if (stops.length) select(stops.at(index < 0 ? Math.min(direction, 0) : (index + direction) % stops.length));
}

/** The strip over the inspector, which names the group that is lit. */
function drawGroupStrip() {
  byId("previous-stop").addEventListener("click", () => visitGroup(-1));
  byId("next-stop").addEventListener("click", () => visitGroup(1));
  byId("clear-group").addEventListener("click", () => {
    update({ group: undefined });
    focusGrid();
  });
  watch(["group"], () => {
    const { group } = state;
    byId("group").hidden = !group;
    if (!group) return;
    const count = html("span.muted", {}, ` ${counted(group.instructions.length, "instruction")} lit`);
    setChildren(byId("group-title"), html("b", {}, group.title), count);
  });
}
