// The instruction in view, in words.

/** The ends of a route that are listed. The grid shows them all. */
const MOST_ENDS = 4;

function drawInspector() {
  showInstruction();
  watch(["selected", "hovered", "moment", "hex", "isStepping"], showInstruction);
}

function showInstruction() {
  const instruction = shownInstruction();
  if (!instruction) return setChildren(byId("inspector"), overview());
  const { at, bundle, latency, opcode, type, variable } = instruction;
  const issues = issuesOf(instruction);
  const facts = [
    ownerName(instruction),
    `bundle ${bundle}`,
    latency > 1 && `latency ${latency}`,
    run && `issues ${counted(issues, "time")}`,
    run && issues > 0 && instruction.target !== undefined && `jumps ${percent(data.jumps[bundle], issues)}`,
  ];
  const name = operationName(instruction) + (isTall(instruction) && type !== "none" ? `.${type}` : "");
  const isNow = state.isStepping && run.bundles[state.moment] === bundle;
  setChildren(
    byId("inspector"),
    html(
      "h2",
      { title: `${tile.operations[opcode]?.summary ?? ""}\n${instruction.text}`.trim() },
      html("code", {}, name),
      variable && html("span.badge", {}, variable),
      html("span.muted", {}, facts.filter(Boolean).join(" · ")),
    ),
    sourceLine(at ?? makers(traceBack(instruction, 0).filter(() => passesOn(instruction)))[0]?.at),
    isNow && html("p.values", {}, html("code", {}, describeIssue(instruction, state.moment))),
    routesOf(instruction).map((route) => describeRoute(instruction, route)),
    instruction.target !== undefined && describeTarget(instruction.target),
  );
}

function overview() {
  const hint = "Point at an instruction to see where its operands come from and where its result goes.";
  return [
    html("p.muted", {}, `${hint} Click, or use the arrow keys, to keep it.`),
    isCompiled && [html("h3", {}, `Where the cycles go${run ? "" : ", by estimate"}`), splitSummary()],
    run?.stop && html("pre.fault", {}, run.stop),
  ];
}

function sourceLine(at) {
  if (!at) return undefined;
  const text = lineTexts[at[0]].get(at[1]) ?? "";
  return html("p.quoted", {}, html("span.muted", {}, placeName(at)), html("code", {}, text.trim()));
}

function describeRoute(instruction, { colour, operand, edges }) {
  const isOperand = operand !== undefined;
  if (!edges.length && (isOperand || !instruction.writes)) return undefined;
  const ends = isOperand ? makers(edges) : users(edges);
  ends.sort((a, b) => (b ? issuesOf(b) : 0) - (a ? issuesOf(a) : 0));
  const describe = (end) => {
    const places = placesBetween(edges, end, isOperand);
    const who = end ? link(`${operationName(end)} @${end.bundle}`, () => select(end)) : atStart(places[0]);
    const way = html("code", {}, places.join(" → "));
    return html("li", {}, isOperand ? [who, " → ", way] : [way, " → ", who]);
  };
  const more = ends.length - MOST_ENDS;
  return html(
    `div.route.${colour}`,
    {},
    html("span.tag", {}, isOperand ? "in" : "out"),
    html(
      "ul",
      {},
      ends.slice(0, MOST_ENDS).map(describe),
      more > 0 && html("li.muted", {}, `and ${edges.length < MOST_EDGES ? "" : "at least "}${more} more`),
      !ends.length && html("li.muted", {}, "no operation"),
    ),
  );
}

function atStart(register) {
  const index = data.arguments.indexOf(register);
  return index < 0 ? "the start" : `argument ${index + 1}`;
}

function describeTarget(target) {
  const bundle = bundles[target];
  const go = () => (bundle.instructions.length ? select(bundle.instructions[0]) : reveal(bundle));
  const where = bundle ? link(`${bundle.block.name} @${target}`, go) : "the end";
  return html("div.route.focus", {}, html("span.tag", {}, "to"), html("ul", {}, html("li", {}, where)));
}
