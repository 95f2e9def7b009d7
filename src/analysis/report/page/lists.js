// Lists of links. Each list is one stop for Tab, and the arrow keys move within it.

const MORE_ROWS = 200;
/** A longer name, which only a template has, is cut to pieces of this length. */
const LONGEST_NAME = 200;
const PIECE = 70;

/**
 * A file's own name comes first, since the files of a library share their folder.
 * @type {(item: Item) => [string, string]}
 */
function nameAndPlace({ level, name }) {
  const parts = level === "file" && (name.match(/^(.+)\((.+)\)( #\d+)?$/) ?? name.match(/^(.+)\/(.+)$/));
  return parts ? [parts[2] + (parts[3] ?? ""), parts[1]] : [name, ""];
}

/**
 * What a row says. It has the item's own name, size, gain and address unless others are given.
 * @typedef {{item: Item, name?: string, note?: string, figure?: string, gain?: number, href?: string}} Entry
 */

/** @type {(item: Item) => Entry} */
const plainEntry = (item) => ({ item });

/** With a symbol's file. @type {(item: Item) => Entry} */
function placedEntry(item) {
  const isSymbol = item.level === "symbol" || item.level === "collected";
  return isSymbol ? { item, note: nameAndPlace(item.parent)[0] } : { item };
}

/** Where `name` parts from the most similar of `others`. @type {(name: string, others: string[]) => number} */
function firstDifference(name, others) {
  let furthest = 0;
  for (const other of others) {
    if (other === name || !other.startsWith(name.slice(0, furthest))) continue;
    while (furthest < name.length && name[furthest] === other[furthest]) furthest++;
  }
  return furthest;
}

/**
 * A long name shows its start, and the place where it differs from its neighbours. A click unfolds the rest.
 * @type {(name: string, neighbours: () => string[]) => HTMLElement}
 */
function nameIn(name, neighbours) {
  if (name.length <= LONGEST_NAME) return element("b", {}, name);
  const made = element("b", {});
  const at = firstDifference(name, neighbours());
  const draw = (isWhole) => {
    const toggle = element("u", { className: "unfold" }, isWhole ? "less" : "whole name");
    toggle.onclick = (event) => {
      event.preventDefault();
      draw(!isWhole);
    };
    const marked = element("mark", {}, name.slice(at, at + 20));
    if (isWhole) {
      made.replaceChildren(...(at < PIECE ? [name] : [name.slice(0, at), marked, name.slice(at + 20)]));
    } else if (at < PIECE) {
      made.replaceChildren(`${name.slice(0, 2 * PIECE)} … ${name.slice(-PIECE / 2)}`);
    } else {
      const start = at < 2 * PIECE ? name.slice(0, at) : `${name.slice(0, PIECE)} … ${name.slice(at - PIECE / 2, at)}`;
      made.replaceChildren(start, marked, name.slice(at + 20, at + PIECE), at + PIECE < name.length ? " …" : "");
    }
    made.append(" ", toggle);
  };
  made.unfold = () => draw(true);
  draw(false);
  return made;
}

/** @type {(entry: Entry, neighbours: () => string[]) => HTMLElement} */
function row(entry, neighbours) {
  const { item, gain = item.gain, href = addressOf(item), figure = sizeOf(item) } = entry;
  const [ownName, place] = nameAndPlace(item);
  const { name = ownName, note = place } = entry;
  const text = element("span", {}, nameIn(name, neighbours));
  if (note) text.append(" ", element("i", {}, note));
  const made = element("a", { className: "row", href, title: entry.name ?? item.name, tabIndex: -1 }, text);
  if (gain) made.append(gainMark(gain));
  made.append(element("small", {}, figure));
  return made;
}

/** @type {(item: Item) => string} */
const sizeOf = (item) => (item.isRemoved ? "removed" : bytes(item.size));

/** Makes `row` the one that Tab comes to. @type {(row: HTMLElement) => void} */
function makeCurrent(row) {
  row.parentNode.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  row.tabIndex = 0;
}

/** @type {(event: KeyboardEvent) => void} */
function moveInList(event) {
  if (event.key === "ArrowRight") event.target.querySelector("b").unfold?.();
  const { firstChild, lastChild } = event.currentTarget;
  const { nextSibling, previousSibling } = event.target;
  const next = { ArrowDown: nextSibling, ArrowUp: previousSibling, Home: firstChild, End: lastChild }[event.key];
  if (!next) return;
  event.preventDefault();
  makeCurrent(next);
  next.focus();
}

/**
 * The element of class "list" has a method `extend`, which makes it show that many rows.
 * @type {<T>(items: T[], count: number, entryOf?: (item: T) => Entry) => HTMLElement}
 */
function list(items, count, entryOf = plainEntry) {
  if (!items.length) return element("p", {}, "None.");
  const rows = element("div", { className: "list", onkeydown: moveInList });
  const more = element("button", { className: "more" });
  const entries = [];
  rows.extend = (count) => {
    const added = items.slice(entries.length, count).map(entryOf);
    entries.push(...added);
    const names = () => entries.map((entry) => entry.name ?? entry.item.name);
    rows.append(...added.map((entry) => row(entry, names)));
    const left = items.length - entries.length;
    more.textContent = `Show ${Math.min(left, MORE_ROWS)} more of ${left.toLocaleString("en")}`;
    more.hidden = !left;
  };
  more.onclick = () => {
    const shown = entries.length;
    rows.extend(shown + MORE_ROWS);
    makeCurrent(rows.children[shown]);
    rows.children[shown].focus();
  };
  rows.extend(count);
  makeCurrent(rows.firstChild);
  return element("div", {}, rows, more);
}

