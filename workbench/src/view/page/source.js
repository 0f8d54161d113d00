// The Source tab.

const LINE_HEIGHT = 18;
/** The browser lays out only the stretches of a file that are in sight. */
const LINES_IN_STRETCH = 100;

const sourceText = html("div", { id: "source", role: "listbox", "aria-label": "Source lines" });
const fileChooser = html("select", { "aria-label": "File" });
let shownFile;

const issuesOfAll = (all = []) => all.reduce((sum, instruction) => sum + issuesOf(instruction), 0);
const heaviestLine = greatest([...linesInUse.values()].map(issuesOfAll));

const showInSource = (at) => update({ tab: "Source", sought: [...at] });

function sourcePanel() {
  const files = [...data.files.entries()].filter(([, file]) => file.lines.length);
  if (!files.length) return html("p.muted", {}, "The source is not available.");
  const options = files.map(([index, file]) => html("option", { value: index }, file.path));
  fill(fileChooser, { change: () => showFile(Number(fileChooser.value)) }, options);
  fileChooser.hidden = files.length === 1;
  showFile(files[0][0]);
  const hotLine = [...linesInUse.values()].find((made) => issuesOfAll(made) === heaviestLine);
  if (hotLine && isCompiled) queueMicrotask(() => showLine(hotLine[0].at));

  const endPreview = () => update({ previewed: undefined });
  fill(sourceText, { pointerleave: endPreview, focusout: endPreview }, []);
  moveFocusByArrows(sourceText, (line) => update({ previewed: line.instructions }));
  watch(["selected", "hovered", "moment", "isStepping", "tab"], markCurrentLines);
  watch(["group"], markGroupLine);
  watch(["sought"], () => showLine(state.sought)?.classList.add("current"));
  return [fileChooser, sourceText];
}

function drawLine([number, words]) {
  const at = [shownFile, number];
  const made = instructionsOfLine(at);
  const parts = [html("span.count", {}, number), html("code", {}, words)];
  const line = html("div", { id: `line-${number}`, pointerenter: () => update({ previewed: line.instructions }) }, parts);
  if (!made.length) return line;
  line.instructions = made;
  const attributes = {
    class: "used",
    role: "option",
    tabindex: -1,
    title: `${counted(made.length, "instruction")}; click to keep them lit, and again to visit each`,
    style: `--heat:${share(issuesOfAll(linesInUse.get(lineKey(at))), heaviestLine)}`,
    "data-line": lineKey(at),
    click: () => (state.group?.line === lineKey(at) ? visitGroup(1) : showGroup(lineGroup(at))),
  };
  return fill(line, attributes, []);
}

function showFile(file) {
  fileChooser.value = shownFile = file;
  const { lines } = data.files[file];
  const stretch = (index) => {
    const part = lines.slice(LINES_IN_STRETCH * index, LINES_IN_STRETCH * (index + 1));
    return place(html("div.stretch", {}, part.map(drawLine)), { height: part.length * LINE_HEIGHT });
  };
  setChildren(sourceText, range(0, Math.ceil(lines.length / LINES_IN_STRETCH)).map(stretch));
  setTabStop(sourceText, sourceText.querySelector(".used"));
  markGroupLine();
}

/** Scrolls to a line, if the page holds it, and returns its element. */
function showLine([file, number]) {
  if (!lineTexts[file].has(number)) return undefined;
  if (file !== shownFile) showFile(file);
  const y = LINE_HEIGHT * data.files[file].lines.findIndex(([it]) => it === number);
  const { scrollTop, clientHeight } = sourceText;
  if (y < scrollTop || y + LINE_HEIGHT > scrollTop + clientHeight) sourceText.scrollTop = y - clientHeight / 2;
  const line = byId(`line-${number}`);
  if (line.instructions) setTabStop(sourceText, line);
  return line;
}

/** Marks the line of the instruction in view, or else those of the cycle that is being stepped. */
function markCurrentLines() {
  const current = shownInstruction() ? [shownInstruction()] : issuingNow();
  sourceText.querySelectorAll(".current").forEach((line) => line.classList.remove("current"));
  for (const { at } of current) if (at) showLine(at)?.classList.add("current");
}

function markGroupLine() {
  sourceText.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  sourceText.querySelector(`[data-line="${state.group?.line}"]`)?.setAttribute("aria-selected", true);
}
