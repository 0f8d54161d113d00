// The way that a value takes, from the operation that makes it, through moves, to those that use it.

/** A value that is used everywhere is traced only this far. */
const MOST_EDGES = 300;

const passesOn = (instruction) => instruction.role !== "operation";

/** The edges that can be reached from `first` by `next`, nearest first. */
function trace(first, next) {
  const edges = new Set(first.slice(0, MOST_EDGES));
  for (const edge of edges) {
    for (const further of next(edge)) {
      if (edges.size < MOST_EDGES) edges.add(further);
    }
  }
  return [...edges];
}

const traceBack = (instruction, operand) =>
  trace(instruction.edges[operand], ({ from }) => (from && passesOn(from) ? from.edges[0] : []));

const traceOn = (instruction) =>
  trace(instruction.readers, ({ to }) => (passesOn(to) ? to.readers : []));

/** One route for each operand, and one for the result. A move's are all one value, so one colour. */
function routesOf(instruction) {
  if (!instruction) return [];
  const operands = instruction.edges.map((_, operand) => ({
    colour: passesOn(instruction) ? "result" : `operand${operand % 3}`,
    operand,
    edges: traceBack(instruction, operand),
  }));
  return [...operands, { colour: "result", edges: traceOn(instruction) }];
}

/** The operations at the far end of a route; `undefined` stands for the program's start. */
const makers = (edges) => distinct(edges.map((it) => it.from)).filter((it) => !it || !passesOn(it));
const users = (edges) => distinct(edges.map((it) => it.to)).filter((it) => !passesOn(it));

/** The register that an edge passes through, or the spill slot. */
function edgePlace({ to, operand }) {
  return to.role === "reload" ? `[${to.operands[0]}]` : to.operands[operand];
}

/** The places on the shortest way between an end of a route and the instruction that it is of. */
function placesBetween(edges, end, isMaker) {
  const [near, far] = isMaker ? ["to", "from"] : ["from", "to"];
  const way = [edges.find((edge) => edge[far] === end)];
  const home = edges[0][near];
  while (way.at(-1)[near] !== home) {
    const reached = way.at(-1)[near];
    way.push(edges.find((edge) => edge[far] === reached));
  }
  return (isMaker ? way : way.reverse()).map(edgePlace);
}
