// Lists of links. Each list is one stop for Tab, and the arrow keys move within it.

const MORE_ROWS = 200;

/**
 * A file's own name comes first, since the files of a library share their folder.
 * @type {(item: Item) => [string, string]}
 */
function nameAndPlace({ level, name }) {
  const parts = level === "file" && (name.match(/^(.+)\((.+)\)$/) ?? name.match(/^(.+)\/(.+)$/));
  return parts ? [parts[2], parts[1]] : [name, ""];
}

/** @type {(item: Item, figure: string, note?: string) => HTMLElement} */
function row(item, figure, note) {
  const [name, place] = nameAndPlace(item);
  const text = element("span", {}, name);
  if (note ?? place) text.append(" ", element("i", {}, note ?? place));
  const made = element("a", { className: "row", href: addressOf(item), tabIndex: -1 }, text);
  if (item.gain) made.append(gainMark(item.gain));
  made.append(element("small", {}, figure));
  return made;
}

/** @type {(event: KeyboardEvent) => void} */
function moveInList(event) {
  const { firstChild, lastChild } = event.currentTarget;
  const { nextSibling, previousSibling } = event.target;
  const next = { ArrowDown: nextSibling, ArrowUp: previousSibling, Home: firstChild, End: lastChild }[event.key];
  if (!next) return;
  event.preventDefault();
  event.target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

/** @type {(items: Item[], count: number, rowOf?: (item: Item) => HTMLElement) => HTMLElement} */
function list(items, count, rowOf = (item) => row(item, bytes(item.size))) {
  if (!items.length) return element("p", {}, "None.");
  const rows = element("div", { className: "list", onkeydown: moveInList }, ...items.slice(0, count).map(rowOf));
  rows.firstChild.tabIndex = 0;
  const more = element("button", { className: "more" });
  const update = () => {
    const left = items.length - rows.childElementCount;
    more.textContent = `Show ${Math.min(left, MORE_ROWS)} more of ${left.toLocaleString("en")}`;
    more.hidden = !left;
  };
  more.onclick = () => {
    const added = items.slice(rows.childElementCount, rows.childElementCount + MORE_ROWS).map(rowOf);
    rows.append(...added);
    rows.querySelector("[tabindex='0']").tabIndex = -1;
    added[0].tabIndex = 0;
    added[0].focus();
    update();
  };
  update();
  return element("div", {}, rows, more);
}

