// Draws the page, and answers the pointer and the keys.

/** A pointer that crosses the gap between two cells does not make the page blink. */
const LINGER = 120;

drawHeader();
drawDatapath();
if (run) drawStepper();
drawGrid();
drawInspector();
drawTabs();
listenToPointer();
listenToKeys();
showCostliestBlock();

function drawHeader() {
  const { report } = data;
  const names = data.programs.map(baseName).join(", ");
  document.title = `${names} on ${tile.name}`;
  setChildren(byId("title"), names, html("span.muted", {}, " on "), tile.name);
  const figure = (number, noun) => html("li", {}, html("b", {}, inFull(number)), ` ${noun}`);
  const bound = report.optimal ? "proved optimal" : `lower bound ${inFull(report.lower_bound)}`;
  setChildren(
    byId("figures"),
    run && figure(usage.cycles, "cycles"),
    run?.stop && html("li", {}, link("stopped before its end", () => stepTo(lastMoment))),
    figure(report.bundles, "bundles"),
    figure(report.instructions, "instructions"),
    isCompiled && html("li", {}, "cost ", html("b", {}, inFull(report.cost)), `, ${bound}`),
  );
  byId("count-title").textContent = run ? "issues" : isCompiled ? "weight" : "";
  byId("theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
    style.colorScheme = isDark ? "light" : "dark";
  });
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
  cells.addEventListener("click", (event) => update({ selected: under(event) }));
  cells.addEventListener("dblclick", (event) => run && under(event) && runToBundle(under(event).bundle, 1));
}

function listenToKeys() {
  scroller.addEventListener("focus", () => {
    if (scroller.matches(":focus-visible") && !state.selected) select(firstInSight());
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
    const actions = { Escape: () => select(undefined), "/": () => byId("find").select(), ...stepping };
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    if (event.key !== "Escape") event.preventDefault();
    actions[event.key]();
  });
  byId("find").addEventListener("keydown", (event) => {
    if (event.key === "Enter") event.target.classList.toggle("fruitless", !find(event.target.value));
    if (event.key === "Escape") scroller.focus();
  });
}

function firstInSight() {
  return instructions.find(({ box }) => box.top >= scroller.scrollTop) ?? instructions.at(-1);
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

/** Selects the next match after the selection, and says whether there is one. */
function find(text) {
  const wanted = text.trim().toLowerCase();
  const [, number] = /^@?(\d+)$/.exec(wanted) ?? [];
  const has = (name) => name?.toLowerCase().includes(wanted);
  const matches = (it) => {
    const { block } = bundles[it.bundle];
    const opensBlock = bundles[instructions[it.id - 1]?.bundle]?.block !== block;
    return has(operationName(it)) || has(it.variable) || (opensBlock && has(block.name));
  };
  const found = number
    ? instructions.find((it) => it.bundle >= number)
    : (instructions.find((it) => it.id > (state.selected?.id ?? -1) && matches(it)) ?? instructions.find(matches));
  if (found) select(found);
  return Boolean(found);
}
