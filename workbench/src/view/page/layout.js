// Where everything lies in the grid, in pixels. The datapath shares its columns.

const CHARACTER = 6.7;
const [OPERATION_HEIGHT, MOVE_HEIGHT, HEADING_HEIGHT, GAP] = [30, 16, 24, 3];
const GUTTER_WIDTH = 124;

/** The buses, and then the units. */
const columns = range(0, tile.buses + tile.units.length).map((index) => ({
  characters: index < tile.buses ? 4 : Math.min(10, unitName(index - tile.buses).length + 1),
}));
const unitColumn = (unit) => columns[tile.buses + unit];
const columnIndex = ({ slot, owner }) => (slot === "bus" ? owner : tile.buses + owner);

/** An operation has two lines, its name and its operands. A move has one. */
const isTall = ({ slot, role }) => slot === "main" && role !== "move";

/** What a cell says before its operands. */
function cellTitle(instruction) {
  const { slot, type, writes } = instruction;
  if (slot !== "main") return `${shortName(writes[0].register)}←`;
  if (!isTall(instruction)) {
    const isGet = parseRegister(instruction.operands[0])?.kind === "s";
    return isGet ? "get " : destinationsOf(instruction).length ? "set " : "copy ";
  }
  const isPlain = passesOn(instruction) || ["s32", "u32", "u128", "none"].includes(type);
  return operationName(instruction) + (isPlain ? "" : `.${type}`);
}

for (const instruction of instructions) {
  const [title, operands] = [cellTitle(instruction), shownOperands(instruction).join(" ")];
  const line = isCompiled && instruction.at ? String(instruction.at[1]).length + 1 : 0;
  const characters = isTall(instruction)
    ? Math.max(title.length + line, operands.length)
    : title.length + operands.length;
  const column = columns[columnIndex(instruction)];
  const most = destinationsOf(instruction).length ? 18 : 13;
  column.characters = clamp(characters, column.characters, Math.max(column.characters, most));
}

let sheetWidth = 0;
for (const column of columns) {
  Object.assign(column, { left: sheetWidth, width: Math.ceil(column.characters * CHARACTER) + 16 });
  sheetWidth += column.width;
}

/** From the top: the bundles, with a heading before each block and each part of a pipeline, loops' verdicts and stalls. */
const rows = [];
let sheetHeight = 0;

function addRow(row, height) {
  rows.push(Object.assign(row, { top: sheetHeight, height }));
  sheetHeight += height;
}

/** Breaks a text into lines that the grid shows whole without scrolling. Each keeps its last space. */
function wrapCaption(text) {
  const width = clamp(Math.floor((byId("scroller").clientWidth - GUTTER_WIDTH - 32) / CHARACTER), 30, 100);
  return text.match(new RegExp(`.{1,${width}}(?: |$)|.{${width}}`, "g"));
}

for (const block of blocks) {
  const [kernel, epilogue] = block.kernel ?? [];
  block.top = sheetHeight;
  addRow({ block, isHeading: true }, HEADING_HEIGHT);
  const report = block.opensLoops.at(-1)?.report;
  if (report) {
    const verdict = wrapCaption(loopVerdict(report));
    addRow({ block, verdict }, verdict.length * MOVE_HEIGHT + GAP);
  }
  for (const index of range(block.start, block.end)) {
    const bundle = bundles[index];
    const parts = { [block.start]: "prologue", [kernel]: "kernel", [epilogue]: "epilogue" };
    const isInKernel = index >= kernel && index < epilogue;
    if (block.kernel && parts[index]) addRow({ block, part: parts[index], isInKernel }, MOVE_HEIGHT);
    const height = (it) => (isTall(it) ? OPERATION_HEIGHT : MOVE_HEIGHT);
    // A write to a file lies under its unit's own instruction, if there is one.
    const above = new Map(bundle.instructions.filter((it) => it.slot === "main").map((it) => [it.owner, it]));
    bundle.occupiers = bundle.occupiers.filter((it) => !above.has(it.owner));
    const isOccupied = (unit) => bundle.occupiers.some((it) => it.owner === unit);
    const heightAbove = (unit) => (above.has(unit) ? height(above.get(unit)) + 1 : isOccupied(unit) ? MOVE_HEIGHT + 1 : 0);
    for (const it of bundle.instructions) {
      const { left, width } = columns[columnIndex(it)];
      const top = sheetHeight + GAP + (it.slot === "file" ? heightAbove(it.owner) : 0);
      it.box = { left: left + 4, top, width: width - 8, height: height(it) };
    }
    const bottom = greatest(bundle.instructions.map(({ box }) => box.top + box.height));
    addRow(Object.assign(bundle, { index, isInKernel }), Math.max(bottom - sheetHeight, MOVE_HEIGHT) + GAP + 1);
    if (bundle.stalls) addRow({ block, stalled: bundle, isInKernel }, MOVE_HEIGHT);
  }
}

const rowTops = rows.map((row) => row.top);
const rowAt = (y) => clamp(countUpTo(rowTops, y) - 1, 0, rows.length - 1);

/** Jumps within a function, each in the innermost lane that is free. Those that find none are left out. */
function layOutJumps() {
  const lanes = range(0, 5).map(() => new Uint8Array(bundles.length));
  const ends = instructions.flatMap(({ bundle, targets = [] }) => targets.map((target) => ({ bundle, target })));
  const isLocal = ({ bundle, target }) => target < bundles.length && !bundles[bundle].block.leavesFunction;
  const jumps = ends.filter(isLocal).map(({ bundle, target }) => ({
    from: bundle,
    to: target,
    first: Math.min(bundle, target),
    last: Math.max(bundle, target),
  }));
  jumps.sort((a, b) => a.last - a.first - (b.last - b.first));
  return jumps.filter((jump) => {
    jump.lane = lanes.findIndex((lane) => !lane.subarray(jump.first, jump.last + 1).includes(1));
    return lanes[jump.lane]?.fill(1, jump.first, jump.last + 1);
  });
}
