// The tabs beside the grid, and the panels of two of them: Loops and Use.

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

function loopsPanel() {
  const loops = regions.filter(isLoop).sort(byCycles);
  if (!loops.length) return html("p.muted", {}, "The compiled program has no loop.");
  const meaning = `A loop's cycles include those of its inner loops${run ? " and its calls" : ""}.
    II, the initiation interval, is the cycles per iteration.`;
  return [html("p.muted", {}, meaning), loops.map(loopCard)];
}

function loopCard(loop) {
  const { report, firstBlock, at, cycles } = loop;
  const title = `loop in ${loop.function.name}`;
  return html(
    "article",
    {},
    html(
      "h3",
      {},
      firstBlock ? link(title, () => revealBlock(firstBlock)) : title,
      html("span.muted", {}, `${percent(cycles, usage.cycles)} of the cycles`),
    ),
    sourceLine(at),
    html("p.verdict", {}, report ? loopVerdict(report) : "an outer loop: only innermost loops are pipelined"),
    report && loopBounds(report),
  );
}

function loopBounds({ ii, resource_bound, recurrence_bound }) {
  const bounds = [
    ["II", ii, "move"],
    ["resource bound", resource_bound, "units"],
    ["recurrence bound", recurrence_bound, "dependences"],
  ].filter(([, cycles]) => cycles !== null);
  const most = greatest(bounds.map(([, cycles]) => cycles));
  const row = ([name, cycles, colour]) => [name, cycles, bar([[colour, cycles]], most)];
  return bounds.length > 0 && table([], bounds.map(row));
}

const legend = (entries) =>
  html("p.legend", {}, entries.map(([name, text]) => html("span", {}, html(`i.${name}`), text)));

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
      ...(usage.units.some((it) => it.occupied > 0) ? [["occupied", "still busy"]] : []),
    ]),
    table([], usage.units.map(unitRow)),
    stallCycles(usage.stalls) > 0 &&
      html("p.muted", {}, `No unit works in the ${percent(stallCycles(usage.stalls), usage.cycles)} of the cycles that are stalls.`),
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
