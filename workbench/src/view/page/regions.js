// The source's functions and loops, and the cycles of each.
//
// A region is a stretch of code: a compiled function, a call that was inlined, or a loop. A node of
// the call tree is a region in one calling context. In both lists a parent precedes its children.

const { regions, tree } = data;
/** The source's functions. One that was inlined has a region for each copy. */
const functions = new Map();
/** The instructions that were inlined at each line, by `lineKey`. */
const inlinedAt = new Map();

const isLoop = (region) => region.kind === "loop";
/** The library has no lines. Where it is inlined, its code has that of the user's call, which would mislead here. */
const isInLibrary = (region) => region && !region.function.at && region.function !== regions[0].function;

/** A region or a node, and all those that hold it. */
function lineage(item) {
  const all = [];
  for (let it = item; it; it = it.parent) all.push(it);
  return all;
}

function functionOf(region) {
  if (isLoop(region)) return region.parent.function;
  const { name, at } = region;
  const copied = entry(functions, `${at} ${name}`, { name, at, copies: [], cycles: 0, ownCycles: 0 });
  copied.copies.push(region);
  return copied;
}

for (const region of regions) {
  Object.assign(region, { parent: regions[region.parent], instructions: [], cycles: 0 });
  if (isInLibrary(region.parent)) region[isLoop(region) ? "at" : "site"] = null;
  region.function = functionOf(region);
}

for (const instruction of instructions) {
  instruction.region = regions[instruction.region];
  for (const region of lineage(instruction.region)) {
    region.instructions.push(instruction);
    if (region.site) entry(inlinedAt, lineKey(region.site), new Set()).add(instruction);
  }
}

for (const block of data.blocks) block.region = regions[block.region];

for (const report of data.loops) {
  const loop = data.blocks[report.blocks[0]].region;
  loop.report = report;
  loop.firstBlock = report.blocks.map((it) => data.blocks[it]).find((it) => it.end > it.start);
}

for (const block of blocks) {
  const around = lineage(block.region).filter(isLoop).reverse();
  for (const loop of around) loop.firstBlock ??= block;
  block.opensLoops = around.filter((loop) => loop.firstBlock === block);
}

for (const node of tree) {
  const region = regions[node.region];
  Object.assign(node, { region, parent: tree[node.parent], children: [], cycles: node.ownCycles });
  node.site = isInLibrary(node.parent?.region) ? null : (node.site ?? region.site);
  node.parent?.children.push(node);
}

for (const node of tree.toReversed()) {
  const { region, parent, cycles, ownCycles } = node;
  if (parent) parent.cycles += cycles;
  region.cycles += cycles;
  region.function.ownCycles += ownCycles;
  // The outermost node of a function holds the cycles of its loops, and of copies inlined into it.
  const isOutermost = lineage(parent).every((it) => it.region.function !== region.function);
  if (isOutermost) region.function.cycles += cycles;
}

const byCycles = (a, b) => b.cycles - a.cycles;
const loopName = (loop) => `loop ${loop.at ? `at ${placeName(loop.at)}` : `in ${loop.function.name}`}`;

function loopVerdict({ pipelined, ii, optimal, limit }) {
  const proof = optimal ? " (proved least for these operations)" : "";
  const interval = ii === null ? "" : `, II ${ii}${proof}`;
  return `${pipelined ? "pipelined" : "not pipelined"}${interval}. ${limit}`;
}
