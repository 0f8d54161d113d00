// Making elements. A string only ever becomes text or an attribute's value, never markup.

const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

/** `tag` may carry classes, as in `div.row.hot`. An attribute that is a function is a listener. */
function html(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  return fill(element, attributes, children);
}

function svg(name, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

const focusGrid = () => byId("scroller").focus({ preventScroll: true });

/** If that removes the element in focus, the grid takes the focus. */
function setChildren(element, ...children) {
  const focused = document.activeElement;
  element.replaceChildren();
  fill(element, {}, children);
  if (focused && !focused.isConnected) focusGrid();
}

/** Of a list's items, Tab stops only at this one. */
function setTabStop(list, item) {
  list.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  item?.setAttribute("tabindex", 0);
}

/** Arrow keys move the focus among a list's items and tell `onMove`. Enter and Space click one. */
function moveFocusByArrows(list, onMove) {
  const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15, Home: -Infinity, End: Infinity };
  list.addEventListener("focusin", ({ target }) => target !== list && setTabStop(list, target));
  list.addEventListener("keydown", (event) => {
    const items = [...list.querySelectorAll("[tabindex]")];
    if (event.key in steps && items.length) {
      const next = items[clamp(items.indexOf(event.target) + steps[event.key], 0, items.length - 1)];
      next.focus();
      onMove?.(next);
    } else if (event.key === "Enter" || event.key === " ") event.target.click();
    else return;
    event.preventDefault();
  });
}

/** Sets lengths in pixels. */
function place(element, lengths) {
  for (const [name, length] of Object.entries(lengths)) element.style[name] = `${length}px`;
  return element;
}

function table(titles, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, row("th", titles), rows.map((cells) => row("td", cells)));
}

/** A bar of `[class, amount]` parts, which is full at `whole`. */
function bar(parts, whole) {
  const segment = ([name, amount]) =>
    html(`i.${name}`, { style: `width:${100 * Math.max(0, share(amount, whole))}%` });
  return html("span.bar", {}, parts.map(segment));
}

/** A link into the grid. The focus follows it, so that the arrow keys go on from there. */
function link(text, action) {
  const follow = () => {
    action();
    focusGrid();
  };
  return html("button.link", { click: follow }, text);
}

/** A map's value, which starts as `initial`. */
function entry(map, key, initial) {
  if (!map.has(key)) map.set(key, initial);
  return map.get(key);
}

const share = (part, whole) => (whole > 0 ? part / whole : 0);
const range = (start, end) => Array.from({ length: end - start }, (_, index) => start + index);
const greatest = (numbers) => numbers.reduce((most, it) => Math.max(most, it), 0);
const distinct = (items) => [...new Set(items)];
const clamp = (number, least, most) => Math.min(most, Math.max(least, number));

const inFull = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
const inBrief = new Intl.NumberFormat("en", { notation: "compact" }).format;
const counted = (count, noun) => `${inFull(count)} ${noun}${count === 1 ? "" : "s"}`;

function percent(part, whole) {
  const figure = 100 * share(part, whole);
  return figure > 0 && figure < 0.5 ? "<1%" : `${Math.round(figure)}%`;
}

/** How many of these ascending numbers are at most `limit`. */
function countUpTo(numbers, limit) {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
