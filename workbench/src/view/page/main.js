// Draws the page, and answers the pointer and the keys.

/** A pointer that crosses the gap between two cells does not make the page blink. */
const LINGER = 120;

drawHeader();
drawDatapath();
if (run) drawStepper();
drawGrid();
drawGroupStrip();
drawInspector();
drawFind();
drawTabs();
listenToPointer();
listenToKeys();
showCostliestBlock();

function drawHeader() {
  const { report } = data;
  const files = data.programs.map(baseName);
  const main = data.files[regions[0].at?.[0]]?.path ?? files[0];
  const names = files.length > 2 ? `${baseName(main)} and ${files.length - 1} more files` : files.join(", ");
  byId("title").title = data.programs.join("\n");
  document.title = `${names} on ${tile.name}`;
  setChildren(byId("title"), names, html("span.muted", {}, " on "), tile.name);
  const figure = (number, noun) => html("li", {}, html("b", {}, inFull(number)), ` ${noun}`);
  const proof = report.optimal ? "proved optimal" : `lower bound ${report.lower_bound?.toLocaleString("en")}`;
  setChildren(
    byId("figures"),
    run && figure(usage.cycles, "cycles"),
    figure(report.bundles, "bundles"),
    figure(report.instructions, "instructions"),
    isCompiled && html("li", {}, "cost ", html("b", {}, report.cost.toLocaleString("en")), `, ${proof} for these operations`),
  );
  if (run) showOutcome();
  byId("count-title").textContent = run ? "issues" : isCompiled ? "weight" : "";
  byId("theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
    style.colorScheme = isDark ? "light" : "dark";
  });
}

/** It leads to the cycle of a fault, if that was recorded, and otherwise to the output. */
function showOutcome() {
  const canStepToFault = run.stop && run.cycles[lastMoment] + 1 >= usage.cycles;
  const follow = () => {
    if (canStepToFault) stepTo(lastMoment);
    else leaveStepping();
    update({ tab: "Run" });
  };
  const words = run.stop ? `stopped: ${run.stop.message}` : outcome();
  byId("figures").append(html(run.stop ? "li.alarm" : "li", { id: "outcome" }, link(words, follow)));
}

function showCostliestBlock() {
  const most = greatest(blocks.map((block) => block.cycles));
  const block = (run || isCompiled) && blocks.find((it) => it.cycles === most);
  const last = block && bundles[block.end - 1];
  if (last && last.top + last.height > scroller.clientHeight - headHeight) revealBlock(block);
}

function listenToPointer() {
  const under = (event) => event.target.closest(".cell")?.instruction;
  let leaving;
  const hover = (hovered) => {
    clearTimeout(leaving);
    if (hovered) update({ hovered });
    else leaving = setTimeout(() => update({ hovered }), LINGER);
  };
  // Not `pointerover`, which also comes when the keys scroll the grid under a resting pointer.
  cells.addEventListener("pointermove", (event) => under(event) !== state.hovered && hover(under(event)));
  cells.addEventListener("pointerover", (event) => under(event) === state.hovered && clearTimeout(leaving));
  cells.addEventListener("pointerleave", () => hover(undefined));
  cells.addEventListener("click", (event) => selectInPlace(under(event)));
  cells.addEventListener("dblclick", (event) => run && under(event) && runToBundle(under(event).bundle, 1));
}

function listenToKeys() {
  scroller.addEventListener("keyup", (event) => {
    if (event.key === "Tab" && !state.selected && !state.group) select(firstInSight());
  });
  scroller.addEventListener("keydown", (event) => {
    const { selected } = state;
    if (event.key === "Enter" && run && selected) runToBundle(selected.bundle, event.shiftKey ? -1 : 1);
    const move = event.altKey ? undefined : MOVES[event.key];
    if (!move) return;
    event.preventDefault();
    select((selected ? move(selected) : firstInSight()) ?? selected);
  });
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:is([type=search], [type=number]), select");
    const stepping = run && { ",": () => stepBy(-1), ".": () => stepBy(1), p: togglePlay };
    const visiting = { n: () => visitGroup(1), N: () => visitGroup(-1) };
    const actions = { Escape: backOut, "/": () => byId("find").select(), ...visiting, ...stepping };
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    if (event.key !== "Escape") event.preventDefault();
    actions[event.key]();
  });
}

/** Closes the help, or else drops the selection, or else leaves stepping. */
function backOut() {
  if (byId("help").matches(":popover-open")) return;
  if (state.selected || state.group || !state.isStepping) select(undefined);
  else leaveStepping();
}

function firstInSight() {
  const all = state.group?.instructions ?? instructions;
  return all.find(({ box }) => box.top >= scroller.scrollTop) ?? all.at(-1);
}

/** In the first bundle with any, from `start` on in this direction, the nearest to a column. */
function nearestInColumn(from, start, direction) {
  const distance = (it) => Math.abs(it.box.left - from.box.left);
  for (let index = clamp(start, 0, bundles.length - 1); bundles[index]; index += direction) {
    const nearest = bundles[index].instructions.toSorted((a, b) => distance(a) - distance(b));
    if (nearest.length) return nearest[0];
  }
  return undefined;
}

function besideInBundle(from, direction) {
  const row = bundles[from.bundle].instructions.toSorted((a, b) => columnIndex(a) - columnIndex(b));
  return row[row.indexOf(from) + direction];
}

const MOVES = {
  ArrowLeft: (from) => besideInBundle(from, -1),
  ArrowRight: (from) => besideInBundle(from, 1),
  ArrowUp: (from) => nearestInColumn(from, from.bundle - 1, -1),
  ArrowDown: (from) => nearestInColumn(from, from.bundle + 1, 1),
  PageUp: (from) => nearestInColumn(from, from.bundle - 15, -1),
  PageDown: (from) => nearestInColumn(from, from.bundle + 15, 1),
  Home: () => instructions[0],
  End: () => instructions.at(-1),
};
