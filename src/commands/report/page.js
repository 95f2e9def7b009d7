// Names enter the page only as text nodes and attributes. The address's fragment names what is shown
// (#t3 a target, #f7 a file, #s42 a symbol), so that Back zooms out and a view can be shared.

/**
 * The binary, a target, a file or a symbol.
 * @typedef {{name: string, size: number, id: string, parent?: Item, children?: Item[]}} Item
 */

const MOST_ROWS = 200;
const HUES = [212, 28, 152, 332, 262, 48, 186, 6, 96, 292];

/** @type {(id: string) => HTMLElement} */
const byId = (id) => document.getElementById(id);

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(size: number) => string} */
function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return power ? `${(size / 1024 ** power).toFixed(1)} ${["", "KiB", "MiB", "GiB"][power]}` : `${size} B`;
}

/** @type {(gain: number) => string} */
const signedBytes = (gain) => (gain < 0 ? "−" : "+") + bytes(Math.abs(gain));

/** @type {() => Promise<object>} */
function load() {
  const text = atob(byId("data").textContent);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  return new Response(new Response(packed).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

const report = await load();
const levels = { t: report.targets, f: report.files, s: report.symbols };
/** @type {Item} */
const root = { name: report.output, size: report.size, id: "", children: [] };
for (const [letter, parentOf] of [
  ["t", () => root],
  ["f", (file) => report.targets[file.target]],
  ["s", (symbol) => report.files[symbol.file]],
]) {
  levels[letter].forEach((item, index) => {
    item.id = letter + index;
    item.parent = parentOf(item);
    if (letter !== "s") item.children = [];
    item.parent.children.push(item);
  });
}

/** @type {(a: Item, b: Item) => number} */
const largestFirst = (a, b) => b.size - a.size;
/** @type {(item: Item) => Item[]} */
const ancestry = (item) => (item.parent ? [...ancestry(item.parent), item] : [item]);
/** @type {() => Item} */
const chosen = () => levels[location.hash[1]]?.[Number(location.hash.slice(2))] ?? root;

/** @type {(item: Item, className: string, ...children: (Node | string)[]) => HTMLElement} */
function button(item, className, ...children) {
  const onclick = () => {
    location.hash = item.id;
    show();
  };
  return element("button", { className, onclick, title: `${item.name}\n${bytes(item.size)}` }, ...children);
}

/** @type {(item: {name: string, id?: string}, figure: string) => HTMLElement} */
function row(item, figure) {
  const cells = [element("span", {}, item.name), element("small", {}, figure)];
  return item.id ? button(item, "row", ...cells) : element("div", { className: "row", title: item.name }, ...cells);
}

/** @type {(items: Item[], figure?: (item: Item) => string) => HTMLElement} */
function rows(items, figure = (item) => bytes(item.size)) {
  const list = element("div", {}, ...items.slice(0, MOST_ROWS).map((item) => row(item, figure(item))));
  if (items.length > MOST_ROWS) list.append(element("p", {}, `and ${items.length - MOST_ROWS} more`));
  if (!items.length) list.append(element("p", {}, "None."));
  return list;
}

/**
 * A tile is narrow, so a file goes without its folder or archive, and a symbol without its scope.
 * @type {(item: Item) => string}
 */
function label({ id, name }) {
  if (id[0] === "f") return name.replace(/^.+\((.*)\)$|^.*\//, "$1");
  return id[0] === "s" ? name.replace(/^((\w+|\(anonymous namespace\))::)+/, "") : name;
}

/** @type {(item: Item, area: Rectangle, isInner: boolean) => HTMLElement} */
function box(item, { x, y, width, height }, isInner) {
  const made = button(item, "box");
  const target = ancestry(item)[1];
  made.classList.toggle("inner", isInner);
  made.classList.toggle("grey", target.kind === "linker");
  made.classList.toggle("chosen", item === chosen());
  made.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  made.style.setProperty("--hue", HUES[Number(target.id.slice(1)) % HUES.length]);
  // The list beside the map is the keyboard's way in.
  made.tabIndex = -1;
  if (width > 44 && height > 18) made.append(element("span", {}, label(item)));
  if (width > 150 && height > 18) made.append(element("small", {}, bytes(item.size)));
  return made;
}

function drawMap() {
  const zoomed = chosen().children ? chosen() : chosen().parent;
  byId("path").replaceChildren(...ancestry(zoomed).map((item) => button(item, "", item.name)));
  const map = byId("map");
  const boxes = document.createDocumentFragment();
  const divide = (item, area) => squarify(item.children.sort(largestFirst), item.size, area);
  for (const [item, area] of divide(zoomed, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight })) {
    boxes.append(box(item, area, !item.children));
    if (item.children && area.width > 48 && area.height > 48) {
      const inside = { x: area.x + 3, y: area.y + 20, width: area.width - 6, height: area.height - 23 };
      // A target of one file shows that file's symbols.
      const holder = item.children.length === 1 && item.children[0].children ? item.children[0] : item;
      for (const [child, part] of divide(holder, inside)) boxes.append(box(child, part, true));
    }
  }
  map.replaceChildren(boxes);
}

/** @type {(symbol: Item) => HTMLElement[]} */
function chain(symbol) {
  const links = [symbol];
  while (links.at(-1).kept_by !== undefined) links.push(report.symbols[links.at(-1).kept_by]);
  const reason = links.at(-1).root;
  if (!reason) return [];
  return [
    element("h3", {}, "What keeps it"),
    element("p", {}, `The first is a root (${reason}), and each keeps the section of the next.`),
    rows(links.reverse(), (link) => link.parent.parent.name),
  ];
}

/** @type {(symbol: Item) => HTMLElement[]} */
function fold({ folded_into }) {
  return folded_into === undefined ? [] : [element("h3", {}, "Folded into"), rows([report.symbols[folded_into]])];
}

function drawPanel() {
  const item = chosen();
  const share = `${item.size.toLocaleString("en")} bytes, ${((100 * item.size) / report.size).toFixed(2)}% of the file`;
  const details = item.children
    ? [element("h3", {}, "Largest parts"), rows(item.children.filter((child) => child.size).sort(largestFirst))]
    : [element("p", {}, `In ${report.sections[item.section].name}, from ${item.parent.name}`), ...fold(item), ...chain(item)];
  byId("panel").replaceChildren(element("h2", {}, item.name), element("p", {}, share), ...details);
  byId("panel").scrollTop = 0;
}

function search() {
  const words = byId("search").value.split(/\s+/).filter(Boolean);
  if (!words.length) return drawPanel();
  const patterns = words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
  const matches = (item) => patterns.every((pattern) => pattern.test(item.name));
  const found = Object.values(levels).flatMap((items) => items.filter(matches));
  const heading = element("h2", {}, `${found.length} ${found.length === 1 ? "match" : "matches"}`);
  byId("panel").replaceChildren(heading, rows(found.sort(largestFirst)));
}

function drawSummary() {
  const { growth } = report;
  const totals = [
    ["Size", bytes(report.size)],
    ...(growth ? [["Since the base", signedBytes(report.size - growth.base_size)]] : []),
    ["Saved by GC", bytes(report.collected)],
    ["Saved by ICF", bytes(report.folded)],
  ];
  byId("totals").append(...totals.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  const table = (heading, list) => byId("tables").append(element("section", {}, element("h2", {}, heading), list));
  const gain = (change) => signedBytes(change.after - change.before);
  if (growth) {
    table("What grew: targets", rows(growth.targets, gain));
    table("What grew: symbols", rows(growth.symbols, gain));
  }
  const unused = report.targets.filter((target) => target.unused).map(({ name, kind }) => ({ name, kind }));
  table("Gave nothing to the binary", rows(unused, (target) => target.kind.replace("_", " ")));
  for (const [heading, key] of [["Saved by GC", "collected"], ["Saved by ICF", "folded"]]) {
    const savers = report.targets.filter((target) => target[key]).sort((a, b) => b[key] - a[key]);
    table(heading, rows(savers, (target) => bytes(target[key])));
  }
  table("Sections", rows(report.sections.toSorted(largestFirst)));
}

function show() {
  drawMap();
  drawPanel();
}

byId("title").textContent = report.output;
document.title = `${report.output}: held report`;
byId("search").addEventListener("input", search);
addEventListener("popstate", show);
addEventListener("resize", drawMap);
drawSummary();
show();
