// The Run tab: how the run ended and all that it printed, or the state at the cycle being stepped.

/** Output is shown in pieces of about this many bytes. The browser lays out only those in sight. */
const PIECE_SIZE = 1 << 14;

const outcome = () => `ended${run.returned === null ? "" : `, and returned ${run.returned}`}`;

/** Whether the page shows the run as a whole, or its last cycle. */
const showsEnd = () => !state.isStepping || run.cycles[state.moment] + (run.stop ? 1 : 0) >= usage.cycles;

function runPanel() {
  const [now, streams, issuing, registers] = ["now", "streams", "issuing", "registers"].map((id) => html("div", { id }));
  const output = html("div.printed", { id: "output", tabindex: 0, "aria-label": "Output" });
  const showOutput = printer(output, run.output);
  const outputTitle = html("span");
  const hex = html("input", { type: "checkbox", change: () => update({ hex: hex.checked }) });
  const machine = html("div", {}, streams, issuing, html("h3", {}, "Registers", html("label.muted", {}, hex, "hexadecimal")), registers);
  const errors = errorsSection();
  const show = () => {
    if (state.tab !== "Run") return;
    setChildren(now, describeMoment());
    outputTitle.textContent = showsEnd() ? "Output" : "Output so far";
    errors.hidden = !showsEnd() || !run.errors.length;
    machine.hidden = !state.isStepping;
    output.classList.toggle("whole", !state.isStepping);
    showOutput(showsEnd() ? Infinity : run.printed[state.moment]);
    setChildren(streams, state.isStepping && streamsTable());
    setChildren(issuing, table([], issuingNow().map(describeIssuing)));
    setChildren(registers, describeRegisters());
  };
  queueMicrotask(show);
  watch(["moment", "hex", "tab", "isStepping"], show);
  return [now, errors, outputHeading(outputTitle, run.output), output, machine];
}

/** Standard error is not recorded cycle by cycle, so it is shown only with the run's end. */
function errorsSection() {
  const box = html("div.printed", { id: "errors", tabindex: 0, "aria-label": "Standard error" });
  printer(box, run.errors)(Infinity);
  return html("div", {}, outputHeading("Standard error", run.errors), box);
}

function describeMoment() {
  const bundle = state.isStepping && bundles[run.bundles[state.moment]];
  const ending = run.stop ? "stopped before its end" : outcome();
  const stall = run.stalls[state.moment];
  const verb = stall ? `stalls for the ${stall} in` : "issues";
  const indices = streamsAt(state.moment).map(([, index]) => index);
  const named = `${indices.length > 1 ? "bundles" : "bundle"} ${indices.join(", ")}`;
  const title = bundle ? `Cycle ${inFull(run.cycles[state.moment])} ${verb} ${named}` : `The program ${ending}`;
  return [html("h3", {}, title), run.stop && showsEnd() && html("pre.fault", {}, run.stop.text)];
}

const describeIssuing = (instruction) => [
  ownerName(instruction),
  link(operationName(instruction), () => select(instruction)),
  html("code", {}, describeIssue(instruction, state.moment)),
];

function outputHeading(title, { bytes, length }) {
  const warning = `The page holds the first ${counted(bytes.length, "byte")}, since a browser cannot load
    a much longer text. Use bowyer run to get them all.`;
  return [
    html("h3", {}, title, html("span.muted", {}, `${counted(length, "byte")} in all`)),
    bytes.length < length && html("p.fault", {}, warning),
  ];
}

/** `bytes` has a character for each byte. */
function decodeUtf8(bytes) {
  const array = new Uint8Array(bytes.length);
  for (let index = 0; index < bytes.length; index++) array[index] = bytes.charCodeAt(index);
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(array);
}

/** A piece ends with a line if it can, and never inside a character. */
function pieceEnd(bytes, start) {
  const end = start + PIECE_SIZE;
  const newline = bytes.slice(start, end).lastIndexOf("\n");
  if (end >= bytes.length || newline >= 0) return end >= bytes.length ? bytes.length : start + newline + 1;
  return end + /^[\x80-\xbf]{0,3}/.exec(bytes.slice(end, end + 3))[0].length;
}

/** Returns a function that makes `box` show the first so many bytes. It redraws only the last piece. */
function printer(box, { bytes }) {
  /** Where each piece in the box starts, and then where the last one ends. */
  const borders = [0];
  return (wanted) => {
    const length = Math.min(wanted, bytes.length);
    if (length === borders.at(-1)) return;
    while (borders.length > 1 && borders.at(-2) + PIECE_SIZE + 3 > Math.min(length, borders.at(-1))) {
      borders.pop();
      box.lastChild.remove();
    }
    for (let start = borders.at(-1); start < length; start = borders.at(-1)) {
      borders.push(Math.min(length, pieceEnd(bytes, start)));
      box.append(html("pre", {}, decodeUtf8(bytes.slice(start, borders.at(-1)))));
    }
    if (state.isStepping) box.scrollTop = box.scrollHeight;
  };
}

/** Those that are defined at the start of the cycle, by owner. What has just changed is marked. */
function describeRegisters() {
  const groups = new Map();
  const before = momentAfter(state.moment, -1);
  for (const name of data.registers) {
    const value = valueAt(name, state.moment);
    if (value === null) continue;
    const { kind, owner } = parseRegister(name);
    const key = kind === "g" ? -2 : (owner ?? -1);
    const isNew = before !== undefined && value !== valueAt(name, before);
    const attributes = { "data-register": name };
    const parts = [html("span.muted", {}, shortName(name)), formatValue(value, stateRegisters.get(name)?.type)];
    const chip = html(isNew ? "code.register.changed" : "code.register", attributes, parts);
    groups.set(key, [...(groups.get(key) ?? []), chip]);
  }
  const row = ([owner, chips]) => [owner < 0 ? ["buses", "shared state"].at(owner) : unitName(owner), chips];
  return table([], [...groups].sort((a, b) => a[0] - b[0]).map(row));
}
