// The Time tab: the cycles as a call tree, by function, by cause and by block.

/** The tree starts open at the nodes with this share of the cycles, down to this depth. */
const [OPEN_SHARE, OPEN_DEPTH] = [0.1, 12];

function timePanel() {
  const section = (title, ...content) => html("details", { open: "" }, html("summary", {}, title), content);
  return [
    weightsNote(),
    isCompiled && [
      section("Functions and loops", callTree()),
      section("Totals by function", functionTable()),
      section("Causes", splitSummary(), explainSplit()),
    ],
    section("Blocks", blockTable()),
  ];
}

function callTree() {
  const roots = tree.filter((node) => !node.parent);
  const list = html("div", { id: "tree", role: "tree", "aria-label": "Functions and loops" }, drawNodes(roots, 0));
  setTabStop(list, list.firstChild);
  moveFocusByArrows(list);
  const isCut = run && roots.length > 1;
  return [
    list,
    isCut && html("p.muted", {}, "The run has too many chains of calls to keep apart, so the later ones stand at the top."),
  ];
}

/** Siblings, the costliest first. What the parent spends outside them comes last. */
function drawNodes(nodes, depth, ownCycles) {
  const spending = nodes.filter((node) => node.cycles > 0).sort(byCycles);
  const own = ownCycles > 0 && treeRow(depth, ownCycles, html("span.muted", {}, "its own code"));
  return [spending.map((node) => drawNode(node, depth)), own];
}

function treeRow(depth, cycles, ...label) {
  const style = `--depth:${depth};--share:${share(cycles, usage.cycles)}`;
  return html(
    "div.node",
    { role: "treeitem", "aria-level": depth + 1, style },
    html("span.twisty"),
    html("span.what", {}, label),
    html("span.cycles", {}, inFull(cycles)),
    html("span.share", {}, percent(cycles, usage.cycles)),
  );
}

function nodeLabel({ region, site }) {
  const how = region.kind === "inlined" ? "inlined" : "called";
  const where = site ? `${how} at ${placeName(site)}` : region.at && placeName(region.at);
  return [html(isLoop(region) ? "span.loop" : "b", {}, region.name ?? "loop"), " ", html("span.muted", {}, where)];
}

/** A row, and after it the group of its children, which are drawn only while it is open. */
function drawNode(node, depth) {
  const row = treeRow(depth, node.cycles, nodeLabel(node));
  fill(row, { tabindex: -1, click: () => showGroup(nodeGroup(node)) }, []);
  if (!node.children.some((child) => child.cycles > 0)) return row;
  const children = html("div", { role: "group" });
  const setOpen = (isOpen) => {
    row.setAttribute("aria-expanded", isOpen);
    setChildren(children, isOpen && drawNodes(node.children, depth + 1, node.ownCycles));
  };
  row.firstChild.addEventListener("click", (event) => {
    event.stopPropagation();
    setOpen(!children.firstChild);
  });
  row.addEventListener("keydown", ({ key }) => {
    if (key === (children.firstChild ? "ArrowLeft" : "ArrowRight")) setOpen(!children.firstChild);
  });
  setOpen(depth < OPEN_DEPTH && node.cycles >= OPEN_SHARE * usage.cycles);
  return [row, children];
}

const costliestFunctions = () =>
  [...functions.values()].filter((it) => it.cycles > 0).sort((a, b) => b.ownCycles - a.ownCycles);

const functionLink = (it) => link(it.name, () => showGroup(functionGroup(it)));

function functionTable() {
  const row = (it) => [
    [functionLink(it), " ", it.at && placeLink(it.at)],
    inFull(it.ownCycles),
    percent(it.ownCycles, usage.cycles),
    inFull(it.cycles),
  ];
  const titles = ["function", "own cycles", "", run ? "with calls" : "with inlined"];
  return fill(table(titles, costliestFunctions().map(row)), { id: "functions" }, []);
}

function blockTable() {
  const ranked = blocks.filter((it) => it.cycles > 0).sort(byCycles);
  const row = (block) => [
    link(block.name, () => revealBlock(block)),
    inFull(block.cycles),
    percent(block.cycles, usage.cycles),
    bar(block.split ? splitParts(block.split) : [["operation", block.cycles]], ranked[0].cycles),
  ];
  return [
    table(["block", "cycles", "", ""], ranked.slice(0, MOST_RANKED).map(row)),
    ranked.length > MOST_RANKED && html("p.muted", {}, `and ${ranked.length - MOST_RANKED} cheaper blocks`),
  ];
}

/** A cause of stalls is listed only if it has some. */
const splitParts = ({ dependence_schedule, unit_schedule, cycles, stalls }) => [
  ["dependences", dependence_schedule],
  ["units", unit_schedule - dependence_schedule],
  ["routing", cycles - stallCycles(stalls) - unit_schedule],
  ...Object.entries(stalls).filter(([, cycles]) => cycles > 0),
];

function splitSummary() {
  const parts = splitParts(data.split);
  const names = { dependences: "dependences", units: "unit counts", routing: "routing", branch: "branch stalls", bank: "bank stalls", grid: "waits for the grid" };
  const entry = ([name, cycles]) => [name, `${names[name]} ${percent(cycles, data.split.cycles)}`];
  return [bar(parts, data.split.cycles), legend(parts.map(entry))];
}

function explainSplit() {
  const { dependences, unit_bound, unit_schedule, cycles, stalls } = data.split;
  const scarcest = data.scarcest ? ` ${data.scarcest} units are the scarcest.` : "";
  const stalled = stallCycles(stalls) > 0 ? ` Stalls take ${inFull(stallCycles(stalls))}.` : "";
  const proved = `Even with free routing and pipelined loops, these operations need ${inFull(dependences)} cycles on any
    number of units, and ${inFull(unit_bound)} on this tile's.`;
  const estimated = `A list schedule with free routing takes ${inFull(unit_schedule)}.${scarcest}${stalled} The other
    ${inFull(cycles - stallCycles(stalls) - unit_schedule)} are moves, spills, waits for them, and whatever the search has missed.`;
  return [
    html("p", {}, html("b", {}, "Proved. "), proved),
    html("p", {}, html("b", {}, "Estimated. "), estimated),
  ];
}
