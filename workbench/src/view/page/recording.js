// The recorded run. A moment is the start of a cycle, or the run's end, and goes by its index.

const run = data.run;
const lastMoment = run ? run.cycles.length - 1 : 0;
/** For each register, the moments at which it changed, and to what. */
const histories = new Map(data.registers.map((name) => [name, { moments: [], values: [] }]));

for (const [moment, changes] of run?.changes.entries() ?? []) {
  for (const [register, value] of changes) {
    const history = histories.get(data.registers[register]);
    history.moments.push(moment);
    history.values.push(value);
  }
}

/** Whether cycles that were not recorded come just before this moment. */
const followsGap = (moment) => run.cycles[moment] !== (run.cycles[moment - 1] ?? -1) + 1;

/** Each stream's sequencers, with a bit for each, and its bundle. */
const streamsAt = (moment) => run.streams[moment] ?? [[-1, run.bundles[moment]]];

/** The bundles that issue. */
const issuedAt = (moment) => (moment in run.stalls ? [] : streamsAt(moment).map(([, bundle]) => bundle));

/** The bundle that a unit is at. */
function bundleOf(unit, moment) {
  const own = 1 << tile.units[unit].sequencer;
  return streamsAt(moment).find(([sequencers]) => sequencers & own)[1];
}

/** The moment so many bundles away, if that was recorded. Stalls do not count, since they freeze the tile. */
function momentAfter(moment, count) {
  let other = moment;
  for (let left = Math.abs(count); left > 0; left -= other in run.stalls ? 0 : 1) other += Math.sign(count);
  return run.cycles[other] === run.cycles[moment] + other - moment ? other : undefined;
}

/** `null` if the register is undefined, and `undefined` if that moment was not recorded. */
function valueAt(register, moment) {
  if (moment === undefined) return undefined;
  if (register.endsWith("'")) return valueAt(register.slice(0, -1), momentAfter(moment, -1));
  const { moments, values } = histories.get(register);
  return values[countUpTo(moments, moment) - 1] ?? null;
}

/** A value as `type` reads it. Without a type, it is signed if it has 32 bits. */
function formatValue(value, type = "") {
  if (value === null || value === undefined) return value === null ? "undefined" : "not recorded";
  const bits = BigInt(value);
  const [, lanes, kind, width] = /^(\d*)([suf])(8|16|32|64)$/.exec(type) ?? [, "", "s", 32];
  const isWord = !type.match(/(8|16|32|64)$/) || type === "u128";
  if (state.hex || (isWord && bits >> 32n)) return `0x${bits.toString(16)}`;
  const lane = (index) => {
    const raw = BigInt.asUintN(width, bits >> BigInt(index * width));
    if (kind === "s") return BigInt.asIntN(width, raw);
    if (kind === "u") return raw;
    return Number(new Float32Array(Uint32Array.of(Number(raw)).buffer)[0].toPrecision(7));
  };
  return lanes > 1 ? `⟨${range(0, Number(lanes)).map(lane).join(" ")}⟩` : String(lane(0));
}

/** What an instruction reads and what comes of it, if it issues at this moment. */
function describeIssue(instruction, moment) {
  const { operands, operandTypes, writes, label, targets, type } = instruction;
  const value = (name, index) =>
    parseRegister(name) ? formatValue(valueAt(name, moment), operandTypes?.[index] ?? type) : name;
  const reads = operands.map(value).filter((_, index) => index !== label);
  const outcomes = writes.map(({ register, latency, type }) => {
    const landing = momentAfter(moment, latency);
    return landing !== undefined && `${register} = ${formatValue(valueAt(register, landing), type)}`;
  });
  if (targets && momentAfter(moment, 1) !== undefined) {
    const next = bundleOf(instruction.owner, momentAfter(moment, 1));
    outcomes.unshift(label === undefined ? `on to bundle ${next}` : next === targets[0] ? "taken" : "not taken");
  }
  return [reads.join(", "), outcomes.filter(Boolean).join(", ")].filter(Boolean).join(" ⇒ ");
}

/** The nearest moment in this direction at which the bundle issues. */
function nextIssue(bundle, moment, direction) {
  for (let other = moment + direction; other >= 0 && other <= lastMoment; other += direction) {
    if (issuedAt(other).includes(bundle)) return other;
  }
  return undefined;
}

/** The stretches of cycles that were recorded, as their first and last moments. */
const stretches = range(0, run ? lastMoment + 1 : 0)
  .filter((moment) => moment === 0 || followsGap(moment))
  .map((first, index, firsts) => [first, (firsts[index + 1] ?? lastMoment + 1) - 1]);

/** The instructions of the cycle that is being stepped. */
const issuingNow = () => (state.isStepping ? issuedAt(state.moment).flatMap((it) => bundles[it]?.instructions ?? []) : []);
