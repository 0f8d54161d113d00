// The tabs beside the grid, but for the run's.

const LINE_HEIGHT = 18;
/** The rows of a ranking that are listed. */
const MOST_RANKED = 100;

/** Each panel is made when it is first opened. */
function drawTabs() {
  const makers = { Source: sourcePanel, Loops: loopsPanel, Time: timePanel, Use: usePanel };
  if (run) makers.Run = runPanel;
  if (!isCompiled) delete makers.Loops;
  const panels = {};
  const tabs = Object.keys(makers).map((name) =>
    html("button", { role: "tab", id: `tab-${name}`, click: () => update({ tab: name }) }, name),
  );
  setChildren(byId("tabs"), tabs);
  watch(["tab"], () => {
    const name = state.tab;
    if (!panels[name]) {
      panels[name] = html("section", { role: "tabpanel", id: `panel-${name}`, "aria-label": name });
      byId("panels").append(fill(panels[name], {}, [makers[name]()]));
    }
    for (const [other, panel] of Object.entries(panels)) panel.hidden = other !== name;
    for (const tab of tabs) tab.setAttribute("aria-selected", tab.textContent === name);
  });
  update({ tab: "Source" });
}

const weightsNote = () =>
  html(
    "p.muted",
    {},
    run
      ? `Counted over ${run.stop ? "the run, until it stopped" : "the whole run"}.`
      : `${isCompiled ? "Estimated from the blocks' frequencies" : "Each bundle counts once"}. Give the program arguments to count a run.`,
  );

function sourcePanel() {
  const weigh = (all) => all.reduce((sum, instruction) => sum + issuesOf(instruction), 0);
  const heaviest = greatest([...linesInUse.values()].map(weigh));
  const files = [...data.files.entries()].filter(([, file]) => file.lines.length);
  const option = ([index, file]) => html("option", { value: index }, file.path);
  const chooser = html("select", { "aria-label": "File" }, files.map(option));
  const text = html("div", { id: "source", pointerleave: () => update({ line: undefined }) });
  let shownFile;

  const drawLine = ([number, words]) => {
    const key = lineKey([shownFile, number]);
    const made = linesInUse.get(key);
    const listeners = { pointerenter: () => update({ line: made && key }) };
    if (made) {
      listeners.title = `${counted(made.length, "instruction")}; click to visit each`;
      listeners.style = `--heat:${share(weigh(made), heaviest)}`;
      listeners.click = () => {
        const ranked = made.toSorted((a, b) => issuesOf(b) - issuesOf(a));
        select(ranked[(ranked.indexOf(state.selected) + 1) % ranked.length]);
      };
    }
    const parts = [html("span.count", {}, number), html("code", {}, words)];
    return html(made ? "div.used" : "div", { id: `line-${number}`, ...listeners }, parts);
  };
  // The browser lays out only the stretches that are in sight.
  const showFile = (file) => {
    chooser.value = shownFile = file;
    const { lines } = data.files[file];
    const stretch = (index) => {
      const part = lines.slice(100 * index, 100 * index + 100);
      return place(html("div.stretch", {}, part.map(drawLine)), { height: part.length * LINE_HEIGHT });
    };
    setChildren(text, range(0, Math.ceil(lines.length / 100)).map(stretch));
  };
  const showLine = ([file, number]) => {
    if (!lineTexts[file].has(number)) return undefined;
    if (file !== shownFile) showFile(file);
    const y = LINE_HEIGHT * data.files[file].lines.findIndex(([it]) => it === number);
    const isInSight = y >= text.scrollTop && y + LINE_HEIGHT <= text.scrollTop + text.clientHeight;
    if (!isInSight) text.scrollTop = y - text.clientHeight / 2;
    return byId(`line-${number}`);
  };

  if (!files.length) return html("p.muted", {}, "The source is not available.");
  chooser.addEventListener("change", () => showFile(Number(chooser.value)));
  chooser.hidden = files.length === 1;
  showFile(files[0][0]);
  const hotLine = [...linesInUse.values()].find((made) => weigh(made) === heaviest);
  if (hotLine && isCompiled) queueMicrotask(() => shownInstruction() || showLine(hotLine[0].at));
  watch(["selected", "hovered", "moment", "isStepping"], () => {
    const issuing = (state.isStepping && bundles[run.bundles[state.moment]]?.instructions) || [];
    const current = shownInstruction() ? [shownInstruction()] : issuing;
    text.querySelectorAll(".current").forEach((line) => line.classList.remove("current"));
    for (const { at } of current) if (at) showLine(at)?.classList.add("current");
  });
  return [chooser, text];
}

function loopsPanel() {
  const card = (loop) => {
    const [header] = loop.blocks;
    const bounds = [
      ["II", loop.ii, "move"],
      ["resource bound", loop.resource_bound, "units"],
      ["recurrence bound", loop.recurrence_bound, "dependences"],
    ].filter(([, cycles]) => cycles !== null);
    const most = greatest(bounds.map(([, cycles]) => cycles));
    const row = ([name, cycles, colour]) => [name, cycles, bar([[colour, cycles]], most)];
    const file = data.files.findIndex((it) => it.path === loop.file);
    return html(
      "article",
      {},
      html(
        "h3",
        {},
        header ? link(`${loop.function}, ${loop.place}`, () => revealBlock(header)) : loop.place,
        html("span.muted", {}, `${percent(loop.cycles, usage.cycles)} of the cycles`),
      ),
      file >= 0 && sourceLine([file, loop.line]),
      html("p", {}, loopVerdict(loop)),
      bounds.length > 0 && table([], bounds.map(row)),
    );
  };
  if (!data.loops.length) return html("p.muted", {}, "The compiled program has no loop.");
  const meaning = "The innermost loops, the costliest first. II is the cycles per iteration.";
  return [html("p.muted", {}, meaning), data.loops.toSorted((a, b) => b.cycles - a.cycles).map(card)];
}

const splitParts = ({ dependences, unit_schedule, cycles }) => [
  ["dependences", dependences],
  ["units", unit_schedule - dependences],
  ["routing", cycles - unit_schedule],
];

const legend = (entries) =>
  html("p.legend", {}, entries.map(([name, text]) => html("span", {}, html(`i.${name}`), text)));

function splitSummary() {
  const parts = splitParts(data.split);
  const names = { dependences: "dependences", units: "unit counts", routing: "routing" };
  const entry = ([name, cycles]) => [name, `${names[name]} ${percent(cycles, data.split.cycles)}`];
  return [bar(parts, data.split.cycles), legend(parts.map(entry))];
}

function explainSplit() {
  const { dependences, unit_bound, unit_schedule, cycles } = data.split;
  const scarcest = data.scarcest ? ` ${data.scarcest} units are the scarcest.` : "";
  const proved = `Even with free routing, these operations need ${inFull(dependences)} cycles on any
    number of units, and ${inFull(unit_bound)} on this tile's.`;
  const estimated = `A list schedule with free routing takes ${inFull(unit_schedule)}.${scarcest} The other
    ${inFull(cycles - unit_schedule)} are moves, spills, waits for them, and whatever the search has missed.`;
  return [
    html("p", {}, html("b", {}, "Proved. "), proved),
    html("p", {}, html("b", {}, "Estimated. "), estimated),
  ];
}

function timePanel() {
  const ranked = blocks.filter((it) => it.cycles > 0).sort((a, b) => b.cycles - a.cycles);
  const row = (block) => [
    link(block.name, () => revealBlock(block)),
    inFull(block.cycles),
    percent(block.cycles, usage.cycles),
    bar(block.split ? splitParts(block.split) : [["operation", block.cycles]], ranked[0].cycles),
  ];
  return [
    weightsNote(),
    isCompiled && [splitSummary(), explainSplit()],
    table(["block", "cycles", "", ""], ranked.slice(0, MOST_RANKED).map(row)),
    ranked.length > MOST_RANKED && html("p.muted", {}, `and ${ranked.length - MOST_RANKED} cheaper blocks`),
  ];
}

function usePanel() {
  const meter = (parts, whole) => {
    const sum = parts.reduce((sum, [, amount]) => sum + amount, 0);
    return [percent(sum, whole), bar(parts, whole)];
  };
  const unitRow = (it, unit) => [unitName(unit), ...meter(unitParts(it), usage.cycles)];
  const busRow = (cycles, bus) => [`g${bus}`, ...meter([["move", cycles]], usage.cycles)];
  const fileRow = ({ most_live, file_writes }, unit) => {
    const size = tile.units[unit].registers;
    const pressure = bar([[most_live === size ? "spill" : "operation", most_live]], size);
    return size > 0 && [unitName(unit), percent(file_writes, usage.cycles), `${most_live} of ${size}`, pressure];
  };
  const ranking = (links, most) => {
    const ranked = links.filter((it) => it.reads > 0).sort((a, b) => b.reads - a.reads);
    const row = ({ from, to, reads }) => [
      `e${from} → ${unitName(to)}`,
      inFull(reads),
      bar([["move", reads]], usage.cycles),
    ];
    return ranked.length ? table([], ranked.slice(0, most).map(row)) : html("p.muted", {}, "None.");
  };
  const idle = usage.links.filter((it) => it.reads === 0);
  const idleNames = idle.slice(0, MOST_RANKED).map(({ from, to }) => `e${from}→${to}`);
  return [
    weightsNote(),
    html("h3", {}, "Units"),
    legend([
      ["operation", "operations"],
      ["move", "copies"],
      ["spill", "spills"],
    ]),
    table([], usage.units.map(unitRow)),
    html("h3", {}, "Buses"),
    table([], usage.buses.map(busRow)),
    html("h3", {}, "Register files"),
    table(["", "written", "most live", ""], usage.units.map(fileRow).filter(Boolean)),
    html("h3", {}, "Links that are missed", html("span.muted", {}, "values that went another way")),
    ranking(usage.detours, 10),
    html("h3", {}, "Links that are used", html("span.muted", {}, "reads")),
    ranking(usage.links, MOST_RANKED),
    html("h3", {}, "Links that are idle", html("span.muted", {}, `${idle.length} of ${usage.links.length}`)),
    html("p", {}, html("code", {}, idleNames.join(" "), idle.length > MOST_RANKED && " …")),
  ];
}
