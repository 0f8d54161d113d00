// The instruction in view, in words.

/** The ends of a route that are listed. The grid shows them all. */
const MOST_ENDS = 4;

function drawInspector() {
  showInstruction();
  watch(["selected", "hovered", "group", "moment", "hex", "isStepping", "tab"], showInstruction);
}

function showInstruction() {
  const instruction = shownInstruction();
  if (!instruction) return setChildren(byId("inspector"), state.group ? describeGroup(state.group) : overview());
  const { at, bundle, latency, occupancy, opcode, targets, type, variable, writes } = instruction;
  const issues = issuesOf(instruction);
  const facts = [
    ownerName(instruction),
    `bundle ${bundle}`,
    latency > 1 && `latency ${latency}`,
    ...writes.filter((it) => it.latency !== latency).map((it) => `${shortName(it.register)} after ${counted(it.latency, "cycle")}`),
    occupancy > 1 && `busy for ${occupancy} cycles`,
    run && `issues ${counted(issues, "time")}`,
    run && issues > 0 && targets && `jumps ${percent(data.jumps[bundle], issues)}`,
  ];
  const name = operationName(instruction) + (isTall(instruction) && type !== "none" ? `.${type}` : "");
  const isNow = state.isStepping && issuedAt(state.moment).includes(bundle);
  setChildren(
    byId("inspector"),
    html(
      "h2",
      { title: `${tile.operations[opcode]?.summary ?? ""}\n${instruction.text}`.trim() },
      html("code", {}, name),
      variable && html("span.badge", {}, variable),
      html("span.muted", {}, facts.filter(Boolean).join(" · ")),
    ),
    describeOrigin(passesOn(instruction) && !at ? makers(traceBack(instruction, 0))[0] : instruction),
    isNow && html("p.values", {}, html("code", {}, describeIssue(instruction, state.moment))),
    routesOf(instruction).map((route) => describeRoute(instruction, route)),
    targets && describeTargets(targets),
  );
}

function overview() {
  if (run?.stop && state.tab !== "Run") return html("pre.fault", {}, run.stop.text);
  const hint = "Point at an instruction to see where its operands come from and where its result goes.";
  const mention = (it) => html("span", {}, functionLink(it), ` ${percent(it.ownCycles, usage.cycles)}`);
  return [
    html("p.muted", {}, `${hint} Click, or use the arrow keys, to keep it.`),
    isCompiled && [
      html("h3", {}, `Where the cycles go${run ? "" : ", by estimate"}`),
      splitSummary(),
      html("p.legend", {}, costliestFunctions().slice(0, MOST_ENDS).map(mention)),
    ],
  ];
}

function describeGroup({ instructions, quotes = [], note }) {
  const holders = distinct(instructions.map((it) => bundles[it.bundle].block)).sort(byCycles);
  const goTo = (block) => select(instructions.find((it) => bundles[it.bundle].block === block));
  const more = holders.length - MOST_ENDS;
  const links = holders.slice(0, MOST_ENDS).map((block) => link(block.name, () => goTo(block)));
  return [
    quotes.map(([caption, at]) => sourceLine(at, caption)),
    note && html("p", {}, note),
    html("p.legend", {}, "in", links, more > 0 && html("span.muted", {}, `and ${counted(more, "more block")}`)),
  ];
}

const placeLink = (at) => html("button.place", { click: () => showPlace(at), title: "Show in the source" }, placeName(at));

/** The focus follows, since the link may be hidden or redrawn. */
function showPlace(at) {
  showInSource(at);
  (sourceText.querySelector(`[data-line="${lineKey(at)}"]`) ?? byId("tab-Source")).focus();
}

function sourceLine(at, caption) {
  if (!at) return undefined;
  const text = (lineTexts[at[0]].get(at[1]) ?? "").trim();
  return html("p.quoted", { title: text }, html("span.muted", {}, caption, placeLink(at)), html("code", {}, text));
}

/** An operation's source line, and the function that it was inlined from. */
function describeOrigin(operation) {
  const call = lineage(operation?.region).find((it) => it.kind === "inlined");
  const into = call && [" into ", functionLink(call.parent.function), call.site && [" at ", placeLink(call.site)]];
  return [sourceLine(operation?.at), call && html("p.inlined.muted", {}, "from ", functionLink(call.function), ", inlined", into)];
}

/** One row for each operand, and one for the result. */
function describeRoute(instruction, { colour, operand, edges }) {
  const isResult = operand === undefined;
  const lines = isResult ? describeResult(instruction, edges) : describeOperand(instruction, operand, edges);
  const tag = html("span.tag", {}, isResult ? "out" : `in ${operand + 1}`);
  return lines && html(`div.route.${colour}`, {}, tag, html("ul", {}, lines));
}

/** An operand may have several sources, of which each issue uses one. */
function describeOperand(instruction, operand, edges) {
  const name = instruction.operands[operand];
  if (edges.length) {
    const describe = (end, places) => [end ? instructionLink(end) : atStart(places[0]), " → ", wayThrough(places)];
    return describeEnds(makers(edges), edges, true, describe);
  }
  // A spill slot's address is part of its route, and a branch's target has a row of its own.
  if (passesOn(instruction) || operand === instruction.label) return undefined;
  return html("li", {}, html("code", {}, name), html("span.muted", {}, parseRegister(name) ? " is never written" : " constant"));
}

function describeResult(instruction, edges) {
  if (!edges.length && !instruction.writes.length) return undefined;
  return describeEnds(users(edges), edges, false, (end, places) => [wayThrough(places), " → ", instructionLink(end)]);
}

const instructionLink = (it) => link(`${operationName(it)} @${it.bundle}`, () => select(it));
const wayThrough = (places) => html("code", {}, places.join(" → "));

/** The most frequent ends of a route. Its sources are joined by "or", and its users by "and". */
function describeEnds(ends, edges, areSources, describe) {
  const word = areSources ? "or" : "and";
  const ranked = ends.toSorted((a, b) => (b ? issuesOf(b) : 0) - (a ? issuesOf(a) : 0));
  const line = (end, index) =>
    html("li", {}, index > 0 && html("i.muted", {}, `${word} `), describe(end, placesBetween(edges, end, areSources)));
  const more = ends.length - MOST_ENDS;
  return [
    ranked.slice(0, MOST_ENDS).map(line),
    more > 0 && html("li.muted", {}, `${word} ${edges.length < MOST_EDGES ? "" : "at least "}${more} more`),
    !ends.length && html("li.muted", {}, "no operation"),
  ];
}

function atStart(register) {
  const index = data.arguments.indexOf(register);
  const origin = index < 0 ? "the start" : `argument ${index + 1}`;
  return data.hasUnknownTargets ? `${origin}, or before a computed branch` : origin;
}

function describeTargets(targets) {
  const describe = (target) => {
    const bundle = bundles[target];
    const go = () => (bundle.instructions.length ? select(bundle.instructions[0]) : reveal(bundle));
    return html("li", {}, bundle ? link(`${bundle.block.name} @${target}`, go) : "the end");
  };
  const more = targets.length - MOST_ENDS;
  const rest = more > 0 ? `or ${more} more` : !targets.length && "the bundle that it computes";
  const lines = [targets.slice(0, MOST_ENDS).map(describe), rest && html("li.muted", {}, rest)];
  return html("div.route.focus", {}, html("span.tag", {}, "to"), html("ul", {}, lines));
}
