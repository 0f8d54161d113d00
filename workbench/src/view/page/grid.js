// The schedule. Only the rows in sight are in the document, so its size does not matter.

const [scroller, cells, gutter] = ["scroller", "cells", "gutter"].map(byId);
/** The elements of each row that is drawn, by the row's index. */
const drawnRows = new Map();
const hottest = greatest(data.issues);
const jumps = layOutJumps();
const cursor = html("div", { id: "cursor" });
/** Holds a cursor for each stream but the first. */
const otherCursors = html("div");
/** For each instruction on a route in view, the route's colour. */
let lit = new Map();

function drawGrid() {
  place(byId("corner"), { width: GUTTER_WIDTH });
  place(gutter, { width: GUTTER_WIDTH });
  place(cells, { minWidth: sheetWidth, height: sheetHeight });
  const lane = ({ left, width }) => place(html("div.lane"), { left, width });
  fill(cells, {}, [columns.filter((_, index) => index % 2 === 0).map(lane), cursor, otherCursors]);
  scroller.setAttribute("aria-rowcount", bundles.length);
  scroller.addEventListener("scroll", drawRowsInSight);
  new ResizeObserver(drawRowsInSight).observe(scroller);
  drawMap();
  drawRowsInSight();
  watch(["selected", "hovered", "group", "previewed"], lightGrid);
  watch(["group", "previewed"], lightMap);
  watch(["moment", "isStepping"], placeCursor);
}

function drawRowsInSight() {
  const [top, height] = [scroller.scrollTop, scroller.clientHeight - headHeight];
  const [first, last] = [rowAt(top - 200), rowAt(top + height + 200)];
  for (const [index, elements] of drawnRows) {
    if (index >= first && index <= last) continue;
    elements.forEach((element) => element.remove());
    drawnRows.delete(index);
  }
  for (let index = Math.max(first, 0); index <= last; index++) {
    if (drawnRows.has(index)) continue;
    const [label, row] = drawRow(rows[index]);
    gutter.append(label);
    cells.append(row);
    drawnRows.set(index, [label, row]);
  }
  drawJumps(top - 200, top + height + 200);
  showTopBlock(rows[rowAt(top)]?.block);
  const window = byId("map-window").style;
  window.top = `${100 * share(top, sheetHeight)}%`;
  window.height = `${Math.min(100, 100 * share(height, sheetHeight))}%`;
}

/** Names the block at the top of the grid, whose heading may be out of sight. */
function showTopBlock(block) {
  const loop = lineage(block?.region).find(isLoop);
  setChildren(byId("top-block"), html("b", {}, block?.name), loop && loopName(loop));
}

function drawRow(row) {
  const { block, top, height, isHeading, part, verdict, stalled } = row;
  const isInLoop = block.kernel ? row.isInKernel : block.region.report;
  const kind = `${isHeading ? ".heading" : part ? ".part" : verdict ? ".verdict" : stalled ? ".stall" : ""}${isInLoop ? ".in-loop" : ""}`;
  const [label, body] = [html(`div.label${kind}`), html(`div.row${kind}`, { role: "row" })];
  if (isHeading || part || verdict || stalled) {
    const caption = () => (stalled ? stallCaption(stalled) : part ? partCaption(row) : blockCaption(block));
    const words = verdict?.map((line) => html("span", {}, line)) ?? caption();
    body.append(place(html("span.caption", { role: "rowheader" }, words), { left: GUTTER_WIDTH + 8 }));
  } else {
    const count = html("span.count", { style: `--heat:${share(row.issues, hottest)}` });
    count.append(row.issues ? inBrief(row.issues) : "");
    const runTo = run ? { click: () => runToBundle(row.index, 1), title: "Run to this bundle" } : {};
    fill(label, runTo, [html("span.number", {}, row.index), (run || isCompiled) && count]);
    fill(body, { "aria-rowindex": row.index + 1 }, [row.instructions.map((it) => drawCell(it, top)), row.occupiers.map(drawBusy)]);
    body.classList.toggle("unreached", Boolean(run) && row.issues === 0);
  }
  return [label, body].map((element) => place(element, { top, height }));
}

function blockCaption(block) {
  const times = run && !block.runs ? "not finished" : counted(block.runs, block.kernel ? "iteration" : "time");
  const idle = data.alongside[block.start] > 0 ? `${times}, beside the first stream` : "never run";
  const weight = block.cycles ? `${times}, ${percent(block.cycles, usage.cycles)} of the cycles` : idle;
  return [
    html("b", {}, block.name),
    (run || isCompiled) && html("span.muted", {}, weight),
    block.opensLoops.map((loop) => html("span.badge", {}, loopName(loop))),
  ];
}

function partCaption({ block, part }) {
  if (part === "kernel") return `kernel, II ${block.region.report.ii}`;
  const hasExits = range(block.start, block.kernel[0]).some((index) =>
    bundles[index].instructions.some((it) => it.targets),
  );
  return part === "prologue" && hasExits ? "prologue, with exits for short runs" : part;
}

const stallCaption = ({ stalls }) => `stalls ${run ? "" : "an estimated "}${describeStalls(stalls)}`;

/** The mark of a unit that an earlier instruction still occupies. */
function drawBusy(occupier) {
  const { left, width } = occupier.box;
  const title = `${ownerName(occupier)} is busy with the ${operationName(occupier)} of bundle ${occupier.bundle}`;
  const mark = html("div.busy", { title, style: typeHue(occupier.owner) }, "busy");
  return place(mark, { left, width, top: GAP, height: MOVE_HEIGHT });
}

function drawCell(instruction, rowTop) {
  const { id, role, slot, owner, at, box } = instruction;
  const operands = shownOperands(instruction).map((name) => html("span", {}, name));
  const cell = html(
    `div.cell.${role === "reload" ? "spill" : role}`,
    {
      id: `instruction-${id}`,
      role: "gridcell",
      "aria-label": `${ownerName(instruction)}: ${operationName(instruction)} ${instruction.operands.join(", ")}`,
      style: slot === "bus" ? undefined : typeHue(owner),
    },
    isCompiled && at && html("span.line", {}, at[1]),
    html("span.name", {}, cellTitle(instruction)),
    html("span.operands", {}, operands),
  );
  cell.instruction = instruction;
  lightCell(cell);
  return place(cell, { ...box, top: box.top - rowTop });
}

function drawJumps(top, bottom) {
  const draw = ({ from, to, lane }) => {
    const [start, end] = [bundles[from].top + 14, bundles[to].top + 7];
    const [edge, x] = [GUTTER_WIDTH - 3, GUTTER_WIDTH - 14 - 5 * lane];
    const d = `M${edge} ${start}H${x}V${end}H${edge}m-4 -3l4 3l-4 3`;
    return svg("path", { class: to <= from ? "backward" : "forward", d });
  };
  const isInSight = ({ first, last }) => bundles[last].top >= top && bundles[first].top <= bottom;
  setChildren(byId("jumps"), jumps.filter(isInSight).map(draw));
}

const MAP_BANDS = 240;
const band = (y) => Math.floor(MAP_BANDS * share(y, sheetHeight));

/** A strip beside the grid, which stands for all of it. */
function drawMap() {
  const heats = new Array(MAP_BANDS).fill(0);
  for (const { top, height, issues } of bundles) {
    for (let index = band(top); index <= band(top + height - 1); index++) {
      heats[index] = Math.max(heats[index], Math.sqrt(share(issues, hottest)));
    }
  }
  const go = (event) => {
    const { top, height } = byId("map").getBoundingClientRect();
    const y = ((event.clientY - top) / height) * sheetHeight;
    if (event.buttons === 1) scroller.scrollTop = y - (scroller.clientHeight - headHeight) / 2;
  };
  const bands = heats.map((heat) => html("i", { style: `opacity:${heat}` }));
  fill(byId("map"), { pointerdown: go, pointermove: go }, bands);
  byId("map").hidden = !run && !isCompiled;
}

const litInstructions = () => state.previewed ?? state.group?.instructions ?? [];

/** Shows where the lit instructions are, since most may be out of sight. */
function lightMap() {
  const bands = distinct(litInstructions().map(({ box }) => band(box.top)));
  setChildren(byId("map-marks"), bands.map((it) => html("b", { style: `top:${(100 * it) / MAP_BANDS}%` })));
}

function lightCell(cell) {
  const { instruction } = cell;
  const colour = instruction === shownInstruction() ? "focus" : lit.get(instruction);
  if (colour) cell.dataset.lit = colour;
  else delete cell.dataset.lit;
  cell.setAttribute("aria-selected", instruction === state.selected);
}

function lightGrid() {
  const routes = state.previewed ? [] : routesOf(shownInstruction());
  lit = new Map(litInstructions().map((instruction) => [instruction, "group"]));
  for (const { colour, edges } of routes) {
    for (const { from, to } of edges) lit.set(from, colour).set(to, colour);
  }
  cells.querySelectorAll(".cell").forEach(lightCell);
  cells.classList.toggle("tracing", Boolean(shownInstruction()) || lit.size > 0);
  const draw = ({ colour, edges }) => edges.filter((it) => it.from).map((it) => drawEdge(it, colour));
  setChildren(byId("routes"), routes.map(draw));
  if (state.selected) scroller.setAttribute("aria-activedescendant", `instruction-${state.selected.id}`);
  else scroller.removeAttribute("aria-activedescendant");
}

/** It is dashed if it leads back, to a later iteration. */
function drawEdge({ from, to }, colour) {
  const [a, b] = [from.box, to.box];
  const isBack = to.bundle <= from.bundle;
  const [startY, endY] = [a.top + a.height / 2, b.top + b.height / 2];
  const direction = Math.sign(b.left - a.left);
  let d;
  let end;
  if (direction === 0) {
    // Within a column it bows out: to the left on the way down, and to the right on the way back.
    const [x, side] = isBack ? [a.left + a.width, 1] : [a.left, -1];
    const bow = x + side * clamp(Math.abs(endY - startY) / 5, 12, 30);
    end = [x, endY - 4];
    d = `M${x} ${startY + 4}C${bow} ${startY + 4} ${bow} ${end[1]} ${end.join(" ")}`;
  } else {
    const startX = direction > 0 ? a.left + a.width : a.left;
    const isLevel = to.bundle === from.bundle;
    end = [b.left + b.width / 2 - direction * 10, isBack ? b.top + b.height : b.top];
    const turn = isLevel ? end[1] + 20 : startY;
    d = `M${startX} ${startY}Q${end[0]} ${turn} ${end.join(" ")}`;
  }
  return svg(
    "g",
    { class: colour },
    svg("path", { class: isBack ? "wire back" : "wire", d }),
    svg("circle", { class: "mark", cx: end[0], cy: end[1], r: 3.5 }),
  );
}

function placeCursor() {
  const bundle = state.isStepping && bundles[run.bundles[state.moment]];
  cursor.classList.toggle("shown", Boolean(bundle));
  const others = bundle ? streamsAt(state.moment).slice(1) : [];
  const mark = ([, index]) => place(html("div.cursor"), { top: bundles[index].top, height: bundles[index].height });
  setChildren(otherCursors, others.map(mark));
  if (!bundle) return;
  // The row of a bundle's stalls lies under it.
  const isStall = state.moment in run.stalls;
  place(cursor, isStall ? { top: bundle.top + bundle.height, height: MOVE_HEIGHT } : { top: bundle.top, height: bundle.height });
  reveal(bundle);
}

/** Scrolls to a row or a cell's box: a little if it is near, and otherwise so as to centre it. */
function reveal({ top, height, left, width }) {
  const approach = (now, room, start, size) => {
    const margin = clamp((room - size) / 2, 0, 40);
    const nearest = clamp(now, start + size + margin - room, start - margin);
    return Math.abs(nearest - now) < room / 2 ? nearest : start - (room - size) / 2;
  };
  scroller.scrollTop = approach(scroller.scrollTop, scroller.clientHeight - headHeight, top, height);
  if (width) {
    scroller.scrollLeft = approach(scroller.scrollLeft, scroller.clientWidth - GUTTER_WIDTH, left, width);
  }
  drawRowsInSight();
}

/** Brings a block to the top. Of a pipelined loop too long to be seen whole, it brings the kernel. */
function revealBlock(block) {
  const kernel = block.kernel && bundles[block.kernel[1] - 1];
  const isLong = kernel && kernel.top + kernel.height - block.top > scroller.clientHeight - headHeight;
  scroller.scrollTop = isLong ? bundles[block.kernel[0]].top - 120 : block.top;
  drawRowsInSight();
}

function select(instruction) {
  if (instruction) reveal(instruction.box);
  selectInPlace(instruction);
}

/** The group stays lit while the selection is one of its instructions. */
function selectInPlace(instruction) {
  const group = state.group?.instructions.includes(instruction) ? state.group : undefined;
  update({ selected: instruction, group, hovered: undefined, previewed: undefined });
}
