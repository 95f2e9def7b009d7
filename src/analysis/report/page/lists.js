// Lists of links. Each list is one stop for Tab, and the arrow keys move within it.

const MORE_ROWS = 200;
/** A longer name, which only a template has, is cut to pieces of this length. */
const LONGEST_NAME = 200;
const PIECE = 70;
/** How many characters are marked where a long name differs from its neighbours. */
const MARKED = 20;

/**
 * A file's own name comes first, since the files of a library share their folder.
 * @type {(item: Item) => [string, string]}
 */
function nameAndPlace({ level, name }) {
  if (level !== "file") return [name, ""];
  const asMember = name.match(/^(?<archive>.+)\((?<member>.+)\)(?<repeat> #\d+)?$/)?.groups;
  if (asMember) return [asMember.member + (asMember.repeat ?? ""), asMember.archive];
  const asPath = name.match(/^(?<folder>.+)\/(?<file>.+)$/)?.groups;
  if (asPath) return [asPath.file, asPath.folder];
  return [name, ""];
}

/**
 * What a row says. It has the item's own name, size, gain and address unless others are given.
 * @typedef {{item: Item, name?: string, note?: string, figure?: string, gain?: number, href?: string}} Entry
 */

/** @type {(item: Item) => Entry} */
const plainEntry = (item) => ({ item });

/** An entry that also names a symbol's file. @type {(item: Item) => Entry} */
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

/** A whole name, marked at `at` unless that is near its start. @type {(name: string, at: number) => (Node | string)[]} */
function unfolded(name, at) {
  if (at < PIECE) return [name];
  return [name.slice(0, at), element("mark", {}, name.slice(at, at + MARKED)), name.slice(at + MARKED)];
}

/** The start of a name, and the part around `at`. @type {(name: string, at: number) => (Node | string)[]} */
function abridged(name, at) {
  if (at < PIECE) return [`${name.slice(0, 2 * PIECE)} … ${name.slice(-PIECE / 2)}`];
  const start = at < 2 * PIECE ? name.slice(0, at) : `${name.slice(0, PIECE)} … ${name.slice(at - PIECE / 2, at)}`;
  const marked = element("mark", {}, name.slice(at, at + MARKED));
  const ellipsis = at + PIECE < name.length ? " …" : "";
  return [start, marked, name.slice(at + MARKED, at + PIECE), ellipsis];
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
    const parts = isWhole ? unfolded(name, at) : abridged(name, at);
    made.replaceChildren(...parts, " ", toggle);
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

