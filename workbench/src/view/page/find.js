// The search field. Each search gives a group, whose stops are its matches.

function drawFind() {
  const field = byId("find");
  let found;
  const showCount = () => {
    const count = found?.stops.length;
    const position = found && found === state.group ? found.stops.indexOf(state.selected) + 1 : 0;
    const matches = `${count ? inFull(count) : "no"} ${count === 1 ? "match" : "matches"}`;
    byId("matches").textContent = found ? `${position ? `${inFull(position)} of ` : ""}${matches}` : "";
    field.classList.toggle("fruitless", count === 0);
  };
  field.addEventListener("input", () => {
    found = search(field.value.trim().toLowerCase());
    showCount();
  });
  field.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      // The browser would empty the field, though its matches stay lit.
      event.preventDefault();
      focusGrid();
    }
    if (event.key !== "Enter" || !found) return;
    if (found.stops.length) {
      if (found !== state.group) showGroup(found);
      visitGroup(event.shiftKey ? -1 : 1);
    }
    if (found.sought) showInSource(found.sought);
  });
  watch(["selected", "group"], showCount);
}

function search(wanted) {
  if (!wanted) return undefined;
  const [, bundle] = /^@?(\d+)$/.exec(wanted) ?? [];
  // A column may follow the line, as in a compiler's messages.
  const [, path, line] = /^(.*?):(\d+)(?::\d+)?:?$/.exec(wanted) ?? [];
  if (bundle) return searchBundle(Number(bundle));
  return line ? searchLine(path, Number(line)) : searchName(wanted);
}

function union(title, groups) {
  if (groups.length === 1) return groups[0];
  const all = (key) => distinct(groups.flatMap((group) => group[key]));
  return { title, instructions: all("instructions"), stops: all("stops") };
}

const plainGroup = (title, instructions) => ({ title, instructions, stops: instructions });

/** An empty bundle is found by the next instruction. */
function searchBundle(bundle) {
  const first = instructions.find((it) => it.bundle >= bundle);
  return plainGroup(`bundle ${first?.bundle}`, first ? [first] : []);
}

/** A file goes by the end of its path, or else by the start of its name. */
function searchLine(path, line) {
  const normal = (text) => `/${text.toLowerCase().replaceAll("\\", "/").replace(/^\.?\//, "")}`;
  const filesWhere = (test) => range(0, data.files.length).filter((it) => test(normal(data.files[it].path)));
  const named = filesWhere((it) => it.endsWith(normal(path)) || normal(path).endsWith(it));
  const files = named.length ? named : filesWhere((it) => baseName(it).startsWith(path));
  const places = files.map((file) => [file, line]);
  const used = places.filter((at) => instructionsOfLine(at).length);
  const sought = used[0] ?? places.find(([file]) => lineTexts[file].has(line));
  return { ...union(`line ${line}`, used.map(lineGroup)), sought };
}

/** A function's whole name finds no longer name. */
function searchName(wanted) {
  const all = isCompiled ? [...functions.values()] : [];
  const isWholeName = all.some((it) => it.name.toLowerCase() === wanted);
  const matches = (name) => (isWholeName ? name?.toLowerCase() === wanted : name?.toLowerCase().includes(wanted));
  const named = all.filter((it) => matches(it.name)).sort(byCycles);
  // A block's name starts with its function's, and is not a second match for that.
  const opensMatchingBlock = (it) => {
    const { block } = bundles[it.bundle];
    const isFirst = bundles[instructions[it.id - 1]?.bundle]?.block !== block;
    return isFirst && !named.length && matches(block.name);
  };
  const others = instructions.filter((it) => matches(operationName(it)) || matches(it.variable) || opensMatchingBlock(it));
  const title = `“${wanted}”`;
  return union(title, [...named.map(functionGroup), ...(others.length ? [plainGroup(title, others)] : [])]);
}
