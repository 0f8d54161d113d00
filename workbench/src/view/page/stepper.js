// Stepping through the recorded run.

const PLAY_INTERVAL = 400;
let player;

function drawStepper() {
  const [slider, cycle] = [byId("slider"), byId("cycle")];
  const goToCycle = () => stepTo(countUpTo(run.cycles, cycle.valueAsNumber) - 1);
  fill(slider, { max: lastMoment, input: () => stepTo(slider.valueAsNumber) }, []);
  fill(cycle, { max: run.cycles[lastMoment], change: goToCycle }, []);
  const actions = {
    "to-start": () => stepTo(0),
    back: () => stepBy(-1),
    play: togglePlay,
    forward: () => stepBy(1),
    "to-end": () => stepTo(lastMoment),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  byId("stepper").hidden = false;
  showPosition();
}

function showPosition(remark) {
  const spans = stretches.map((moments) => moments.map((it) => inFull(run.cycles[it])).join(" to "));
  const isWhole = stretches.length === 1 && !followsGap(0) && run.cycles[lastMoment] + 1 >= usage.cycles;
  const total = `of ${inFull(usage.cycles)}`;
  const extent = isWhole ? total : `${total}; only cycles ${spans.join(" and ")} are recorded`;
  byId("slider").value = state.moment;
  byId("cycle").value = run.cycles[state.moment];
  byId("extent").textContent = remark ?? extent;
  byId("extent").title = isWhole ? "" : "bowyer view --first-cycle CYCLE records another stretch";
}

function stepTo(moment) {
  const tab = state.isStepping ? state.tab : "Run";
  update({ moment: clamp(moment, 0, lastMoment), isStepping: true, tab });
  showPosition();
}

/** The first step only starts the run, so that its first cycle is seen. */
const stepBy = (moments) => stepTo(state.moment + (state.isStepping ? moments : 0));

function runToBundle(bundle, direction) {
  const moment = nextIssue(bundle, state.isStepping ? state.moment : -direction, direction);
  if (moment !== undefined && run.bundles[moment] === bundle) return stepTo(moment);
  showPosition(`bundle ${bundle} issues in no ${direction > 0 ? "later" : "earlier"} recorded cycle`);
}

function togglePlay() {
  const advance = () => (state.moment < lastMoment ? stepBy(1) : togglePlay());
  player = player ? clearInterval(player) : setInterval(advance, PLAY_INTERVAL);
  byId("play").textContent = player ? "Pause" : "Play";
  if (player) stepTo(state.moment < lastMoment ? state.moment : 0);
}

function runPanel() {
  const [now, registers, output] = ["now", "registers", "output"].map((id) => html("div", { id }));
  const hex = html("input", { type: "checkbox", change: () => update({ hex: hex.checked }) });
  const show = () => {
    if (state.tab !== "Run") return;
    setChildren(now, describeMoment());
    setChildren(registers, describeRegisters());
    setChildren(output, describeOutput());
    output.scrollTop = output.scrollHeight;
  };
  queueMicrotask(show);
  watch(["moment", "hex", "tab"], show);
  return [
    html("h3", {}, "Output so far"),
    output,
    html("h3", {}, "Registers", html("label.muted", {}, hex, "hexadecimal")),
    registers,
    now,
  ];
}

function describeMoment() {
  const { moment } = state;
  const bundle = bundles[run.bundles[moment]];
  const { returned } = data.report;
  const hasStopped = run.stop && run.cycles[moment] + 1 >= usage.cycles;
  const row = (it) => [
    ownerName(it),
    link(operationName(it), () => select(it)),
    html("code", {}, describeIssue(it, moment)),
  ];
  const end = `The program has ended${returned === undefined ? "" : `, and returned ${returned}`}`;
  return [
    html("h3", {}, bundle ? `Cycle ${inFull(run.cycles[moment])} issues bundle ${bundle.index}` : end),
    bundle && table([], bundle.instructions.map(row)),
    hasStopped && html("pre.fault", {}, run.stop),
  ];
}

/** Those that are defined at the start of the cycle, by owner. What has just changed is marked. */
function describeRegisters() {
  const groups = new Map();
  const before = momentAfter(state.moment, -1);
  for (const name of data.registers) {
    const value = valueAt(name, state.moment);
    if (value === null) continue;
    const { kind, owner } = parseRegister(name);
    const key = kind === "g" ? -1 : owner;
    const isNew = before !== undefined && value !== valueAt(name, before);
    const attributes = { "data-register": name };
    const parts = [html("span.muted", {}, shortName(name)), formatValue(value)];
    const chip = html(isNew ? "code.register.changed" : "code.register", attributes, parts);
    groups.set(key, [...(groups.get(key) ?? []), chip]);
  }
  const row = ([owner, chips]) => [owner < 0 ? "buses" : unitName(owner), chips];
  return table([], [...groups].sort((a, b) => a[0] - b[0]).map(row));
}

function describeOutput() {
  const begun = stretches.filter(([first]) => first <= state.moment);
  return begun.map(([first, last]) => [
    followsGap(first) && html("p.muted", {}, `… not recorded, until cycle ${inFull(run.cycles[first])} …`),
    html("pre", {}, printedBetween(first, Math.min(last, state.moment))),
  ]);
}
