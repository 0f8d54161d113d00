// Draws the datapath above the grid, in SVG. Each unit and bus has a box over its column. Links arch
// over the boxes, and buses run under them.

const [BOX_TOP, BOX_BOTTOM] = [46, 92];
const BUS_PITCH = clamp(40 / tile.buses, 2, 8);
/** If more links than this are unused, they are not drawn, since they would hide the others. */
const MOST_IDLE_LINKS = 800;

const busY = (bus) => BOX_BOTTOM + 10 + bus * BUS_PITCH;
const headHeight = Math.ceil(busY(tile.buses));
const middleOf = (column) => column.left + column.width / 2;
const inputX = (unit) => middleOf(unitColumn(unit)) - 10;
const outputX = (unit) => middleOf(unitColumn(unit)) + 10;
/** Steps of the golden angle keep the hues of any number of unit types apart. */
const typeHue = (unit) => `--hue:${(tile.units[unit].typeIndex * 137.5 + 330) % 360}`;

function linkPath(from, to) {
  const [start, end] = [outputX(from), inputX(to)];
  const peak = BOX_TOP - 58 * (1 - 1 / (1.2 + Math.abs(end - start) / 170));
  return `M${start} ${BOX_TOP}C${start} ${peak} ${end} ${peak} ${end} ${BOX_TOP}`;
}

const busPath = (bus, start, end) => `M${start} ${BOX_BOTTOM}V${busY(bus)}H${end}V${BOX_BOTTOM}`;
const arrowDown = (x, y) => `M${x - 3.5} ${y - 6}h7l-3.5 6z`;
const arrowUp = (x, y) => `M${x - 3.5} ${y + 6}h7l-3.5 -6z`;

/** Draws `count` registers from `first`, in the strip along the bottom of a unit's box. */
function registerPath(unit, first, count) {
  const { left, width } = unitColumn(unit);
  const pitch = (width - 16 - statePitch(unit) * tile.units[unit].states.length) / tile.units[unit].registers;
  const length = Math.max(1, pitch - 1);
  const tick = (index) => `M${left + 8 + index * pitch} ${BOX_BOTTOM - 9}h${length}v5h${-length}z`;
  return range(first, first + count).map(tick).join("");
}

const statePitch = (unit) => Math.min(7, (unitColumn(unit).width - 16) / 2 / (tile.units[unit].states.length || 1));

/** Draws a register of a state that the unit uses, as a ring at the end of that strip. */
function statePath(unit, name) {
  const { left, width } = unitColumn(unit);
  const { states } = tile.units[unit];
  const x = left + width - 6 - statePitch(unit) * (states.length - states.indexOf(name));
  return `M${x} ${BOX_BOTTOM - 6.5}a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0 -5 0z`;
}

function drawLinks() {
  const idle = usage.links.filter((it) => it.reads === 0);
  const most = greatest(usage.links.map((it) => it.reads));
  const used = ({ from, to, reads }) =>
    svg(
      "path",
      { class: "link", d: linkPath(from, to), "stroke-width": 0.8 + 2.2 * Math.sqrt(reads / most) },
      svg("title", {}, `${unitName(to)} reads e${from}: ${counted(reads, "time")}`),
    );
  const idlePath = idle.map((it) => linkPath(it.from, it.to)).join("");
  return [
    idle.length <= MOST_IDLE_LINKS && svg("path", { class: "link idle", d: idlePath }),
    usage.links.filter((it) => it.reads > 0).map(used),
  ];
}

/** The text in each box, by the register whose value it shows during a run. */
const readouts = new Map();

/** A box with a name, a meter of its busy cycles by `parts`, and a readout of `register`. */
function drawBox(column, { name, register, parts, hint, style }, ...extras) {
  const [left, width] = [column.left + 4, column.width - 8];
  const busy = parts.reduce((sum, [, cycles]) => sum + cycles, 0);
  const readout = svg("text", { class: "readout", x: middleOf(column), y: BOX_TOP + 32 });
  readouts.set(register, { readout, column, summary: busy ? percent(busy, usage.cycles) : "idle" });
  let x = left + 4;
  const meter = parts.map(([role, cycles]) => {
    const length = (width - 8) * share(cycles, usage.cycles);
    x += length;
    return svg("rect", { class: role, x: x - length, y: BOX_TOP + 18, width: length, height: 3 });
  });
  return svg(
    "g",
    { class: `box${busy ? "" : " idle"}${style ? "" : " plain"}`, style },
    svg("title", {}, hint),
    svg("rect", { class: "frame", x: left, y: BOX_TOP, width, height: BOX_BOTTOM - BOX_TOP, rx: 5 }),
    svg("text", { x: middleOf(column), y: BOX_TOP + 14 }, shorten(name, column.characters)),
    svg("rect", { class: "track", x: left + 4, y: BOX_TOP + 18, width: width - 8, height: 3 }),
    [meter, readout, extras],
  );
}

const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

const unitParts = ({ operations, copies, spills, occupied }) => [
  ["operation", operations],
  ["move", copies],
  ["spill", spills],
  ["occupied", occupied],
];

function drawUnit(unit, id) {
  const latencies = [unit.latency, ...unit.latencies.map((it) => it.join(" "))].join(", ");
  const file = unit.registers ? `, ${counted(unit.registers, "register")}` : "";
  const facts = [
    unit.bits < 128 && `${unit.bits} bits`,
    unit.occupancies.length && `busy for ${unit.occupancies.map(([name, cycles]) => `${cycles} cycles in ${name}`).join(", ")}`,
    unit.states.length && `state ${unit.states.map(shortName).join(" ")}`,
  ];
  const box = {
    name: unitName(id),
    register: `e${id}`,
    parts: unitParts(usage.units[id]),
    hint: [`${unitName(id)}: latency ${latencies}${file}`, ...facts.filter(Boolean)].join("; "),
    style: typeHue(id),
  };
  const strip = svg("path", { class: "track", d: registerPath(id, 0, unit.registers) });
  const states = unit.states.map((name) => svg("path", { class: "state", d: statePath(id, name) }));
  return drawBox(unitColumn(id), box, strip, states);
}

function drawBus(cycles, bus) {
  const y = busY(bus);
  const taps = tile.units.map((unit, id) => {
    const read = `M${inputX(id)} ${BOX_BOTTOM}V${y}`;
    return read + (unit.drivesBuses ? `M${outputX(id)} ${BOX_BOTTOM}V${y}` : "");
  });
  const box = { name: `g${bus}`, register: `g${bus}`, parts: [["move", cycles]], hint: `bus ${bus}` };
  return [
    svg("path", { class: "tap", d: taps.join("") }),
    svg("path", { class: "bus", d: `M${middleOf(columns[bus])} ${BOX_BOTTOM}V${y}H${sheetWidth - 4}` }),
    drawBox(columns[bus], box),
  ];
}

const litPaths = svg("g", { id: "lit" });

function drawDatapath() {
  const drawing = place(byId("datapath"), { width: sheetWidth, height: headHeight });
  setChildren(drawing, drawLinks(), usage.buses.map(drawBus), tile.units.map(drawUnit), litPaths);
  showReadouts();
  watch(["moment", "hex", "isStepping"], showReadouts);
  watch(["selected", "hovered", "moment", "isStepping"], lightDatapath);
}

function showReadouts() {
  for (const [register, { readout, column, summary }] of readouts) {
    const value = state.isStepping ? valueAt(register, state.moment) : null;
    const text = value === null ? "" : formatValue(value);
    readout.textContent = state.isStepping ? shorten(text, column.characters) : summary;
  }
}

/** The wires by which an instruction gets an operand from `from`, and the marks at their ends. */
function wiresOf({ from, to, operand }) {
  const register = parseRegister(to.operands[operand]);
  if (!register) return {};
  const { kind, owner, index, isEarlier } = register;
  if (kind === "r") return { mark: registerPath(owner, index, 1) };
  if (kind === "s") return { mark: distinct([to, from ?? to].map((it) => statePath(it.owner, to.operands[operand]))).join("") };
  if (to.slot === "bus") return { wire: busPath(to.owner, outputX(owner), middleOf(columns[to.owner])) };
  const end = inputX(to.owner);
  // A neighbour's result comes over a link. Its value of a cycle ago (`isEarlier`) comes over a bus.
  if (kind === "e" && !isEarlier) return { wire: linkPath(owner, to.owner), mark: arrowDown(end, BOX_TOP) };
  const driver = isEarlier ? register : from && parseRegister(from.operands[0]);
  const start = driver ? outputX(driver.owner) : middleOf(columns[owner]);
  return { wire: busPath(isEarlier ? 0 : owner, start, end), mark: arrowUp(end, BOX_BOTTOM) };
}

function outline({ left, width }) {
  return `M${left + 4} ${BOX_TOP}h${width - 8}V${BOX_BOTTOM}h${8 - width}z`;
}

/** Lights the routes of the inspected instruction, or else all that the current cycle reads. */
function lightDatapath() {
  const shown = shownInstruction();
  const issuing = issuingNow();
  const reads = issuing.flatMap((to) => to.operands.map((_, operand) => ({ to, operand })));
  const routes = shown ? routesOf(shown) : [{ colour: "now", edges: reads }];
  const paths = routes.map(({ colour, edges }) => {
    const all = edges.map(wiresOf);
    const joined = (key) => distinct(all.map((it) => it[key])).join("");
    return [
      svg("path", { class: `wire ${colour}`, d: joined("wire") }),
      svg("path", { class: `mark ${colour}`, d: joined("mark") }),
    ];
  });
  const active = (shown ? [shown] : issuing).filter((it) => shown || it.slot !== "file");
  const frames = active.map((it) => outline(columns[columnIndex(it)])).join("");
  setChildren(litPaths, paths, svg("path", { class: `wire ${shown ? "focus" : "now"}`, d: frames }));
  byId("datapath").classList.toggle("tracing", Boolean(shown || state.isStepping));
}
