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
    leave: leaveStepping,
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  byId("stepper").hidden = false;
  showPosition();
}

function showPosition(remark) {
  const spans = stretches.map((moments) => moments.map((it) => inFull(run.cycles[it])).join(" to "));
  const isWhole = stretches.length === 1 && !followsGap(0) && run.cycles[lastMoment] + 1 >= usage.cycles;
  const total = `of ${inFull(usage.cycles)}`;
  const extent = isWhole ? total : `${total}; only cycles ${spans.join(" and ")} can be stepped through`;
  byId("leave").disabled = !state.isStepping;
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

function leaveStepping() {
  if (player) togglePlay();
  if (document.activeElement === byId("leave")) focusGrid();
  update({ isStepping: false, moment: 0 });
  showPosition();
}

/** The first step only starts the run, so that its first cycle is seen. */
const stepBy = (moments) => stepTo(state.moment + (state.isStepping ? moments : 0));

function runToBundle(bundle, direction) {
  const moment = nextIssue(bundle, state.isStepping ? state.moment : -direction, direction);
  if (moment !== undefined) return stepTo(moment);
  showPosition(`bundle ${bundle} issues in no ${direction > 0 ? "later" : "earlier"} recorded cycle`);
}

function togglePlay() {
  const advance = () => (state.moment < lastMoment ? stepBy(1) : togglePlay());
  player = player ? clearInterval(player) : setInterval(advance, PLAY_INTERVAL);
  byId("play").textContent = player ? "Pause" : "Play";
  if (player) stepTo(state.moment < lastMoment ? state.moment : 0);
}
