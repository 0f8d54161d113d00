// The program as Bowyer described it, with the cross-references that the rest needs.

const data = JSON.parse(byId("data").textContent);
const { tile, instructions, usage } = data;
const blocks = data.blocks.filter((block) => block.end > block.start);
const bundles = data.issues.map((issues) => ({ issues, instructions: [] }));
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
    block.cycles += bundles[index].issues;
  }
}

for (const [id, instruction] of instructions.entries()) {
  Object.assign(instruction, { id, readers: [] });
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

/** What an operand names: `e` a result register, `g` a bus, `r` a file; nothing if it is a number. */
function parseRegister(name) {
  const [, kind, owner, index, mark] = /^([egr])(\d+)(?:_(\d+))?(')?$/.exec(name) ?? [];
  return kind && { kind, owner: Number(owner), index: Number(index), isEarlier: Boolean(mark) };
}

/** In its unit's column, a file register needs no unit number. */
const shortName = (name) => name.replace(/^r\d+_/, "r");

function operationName(instruction) {
  if (instruction.slot !== "main") return instruction.slot === "file" ? "wreg" : "gl";
  const isSpill = instruction.role === "spill" || instruction.role === "reload";
  return isSpill ? instruction.role : tile.operations[instruction.opcode].name;
}

function ownerName(instruction) {
  return instruction.slot === "bus" ? `bus ${instruction.owner}` : unitName(instruction.owner);
}

/** The index of the operand that is a branch's target, or -1. */
const targetOperand = ({ operands, target }) => (target === undefined ? -1 : operands.lastIndexOf(String(target)));

/** As the grid shows them: a spill slot as its address, and a branch's target after an arrow. */
function shownOperands(instruction) {
  const { operands, role } = instruction;
  if (role === "spill") return [shortName(operands[0]), `[${operands[1]}]`];
  if (role === "reload") return [`[${operands[0]}]`];
  const label = targetOperand(instruction);
  return operands.map((name, index) => (index === label ? `→${name}` : shortName(name)));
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
