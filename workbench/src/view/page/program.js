// The program as Bowyer described it, with the cross-references that the rest needs.

const data = JSON.parse(byId("data").textContent);
const { tile, instructions, usage } = data;
const blocks = data.blocks.filter((block) => block.end > block.start);
const stallCycles = (stalls) => (stalls ? stalls.branch + stalls.bank + (stalls.grid ?? 0) : 0);
const bundles = data.issues.map((issues, index) => {
  const stalls = data.stalls[index];
  const cycles = issues - data.alongside[index] + stallCycles(stalls);
  /** `occupiers` are the earlier instructions that keep a unit busy here. */
  return { issues, stalls, cycles, instructions: [], occupiers: [] };
});
const stateRegisters = new Map(tile.states.map((it) => [it.name, it]));
const isCompiled = data.split !== null;
/** The operations of each source line, by `lineKey`. */
const linesInUse = new Map();
const lineTexts = data.files.map((file) => new Map(file.lines));

const lineKey = ([file, line]) => `${file}:${line}`;
const baseName = (path) => path.split(/[/\\]/).pop();
const placeName = ([file, line]) => `${baseName(data.files[file].path)}:${line}`;
const unitName = (unit) => `${unit} ${tile.units[unit].type}`;
const issuesOf = (instruction) => bundles[instruction.bundle].issues;

for (const block of blocks) {
  block.name ||= `bundle ${block.start}`;
  block.cycles = 0;
  for (const index of range(block.start, block.end)) {
    bundles[index].block = block;
    block.cycles += bundles[index].cycles;
  }
}

for (const [id, instruction] of instructions.entries()) {
  const writes = instruction.writes.map(([register, latency, type]) => ({ register, latency, type: type ?? "" }));
  Object.assign(instruction, { id, writes, readers: [] });
  for (const index of instruction.occupies ?? []) bundles[index].occupiers.push(instruction);
  bundles[instruction.bundle].instructions.push(instruction);
  if (instruction.at) entry(linesInUse, lineKey(instruction.at), []).push(instruction);
}

for (const to of instructions) {
  // An edge with no `from` is what a register held at the start.
  to.edges = to.origins.map((origins, operand) =>
    origins.map((origin) => ({ from: instructions[origin], to, operand })),
  );
  for (const edge of to.edges.flat()) edge.from?.readers.push(edge);
}

/** What an operand names: `e` a result register, `g` a bus, `r` a file, `s` a state; nothing if it is a number. */
function parseRegister(name) {
  if (stateRegisters.has(name)) return { kind: "s", owner: stateRegisters.get(name).owner };
  const [, kind, owner, index, mark] = /^([egr])(\d+)(?:_(\d+))?(')?$/.exec(name) ?? [];
  return kind && { kind, owner: Number(owner), index: Number(index), isEarlier: Boolean(mark) };
}

/** In its unit's column, a register of a file or a state needs no unit number. */
const shortName = (name) => stateRegisters.get(name)?.short ?? name.replace(/^r\d+_/, "r");

function operationName(instruction) {
  if (instruction.slot !== "main") return instruction.slot === "file" ? "wreg" : "gl";
  const isSpill = instruction.role === "spill" || instruction.role === "reload";
  return isSpill ? instruction.role : tile.operations[instruction.opcode].name;
}

function ownerName(instruction) {
  return instruction.slot === "bus" ? `bus ${instruction.owner}` : unitName(instruction.owner);
}

/** The registers that an operation writes besides its unit's result register. */
const destinationsOf = ({ slot, writes }) =>
  slot === "main" ? writes.map((it) => it.register).filter((it) => parseRegister(it).kind !== "e") : [];

/** As the grid shows them: a spill slot as its address, a branch's label after an arrow, and then the destinations. */
function shownOperands(instruction) {
  const { operands, role, label } = instruction;
  if (role === "spill") return [shortName(operands[0]), `[${operands[1]}]`];
  if (role === "reload") return [`[${operands[0]}]`];
  return [
    ...operands.map((name, index) => (index === label ? `→${name}` : shortName(name))),
    ...destinationsOf(instruction).map((name) => `>${shortName(name)}`),
  ];
}

/** Such as "4 cycles after the taken branch". */
function describeStalls({ branch, bank, grid }) {
  const causes = [
    bank > 0 && `${counted(bank, "cycle")} in bank conflicts`,
    branch > 0 && `${counted(branch, "cycle")} after the taken branch`,
    grid > 0 && `${counted(grid, "cycle")} for the grid`,
  ];
  return causes.filter(Boolean).join(", and ");
}

/** What the page is showing, and who wants to know when that changes. */
const state = {
  selected: undefined,
  hovered: undefined,
  /** The instructions that stay lit; see groups.js. */
  group: undefined,
  /** The instructions of the source line under the pointer. */
  previewed: undefined,
  /** The line that the Source tab was last asked to show. */
  sought: undefined,
  tab: undefined,
  isStepping: false,
  moment: 0,
  hex: false,
};
const listeners = [];

function watch(keys, listener) {
  listeners.push({ keys, listener });
}

function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, listener } of listeners) {
    if (keys.some((key) => changed.includes(key))) listener();
  }
}

const shownInstruction = () => state.hovered ?? state.selected;
