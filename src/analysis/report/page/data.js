// The report as a tree: the binary, its targets, their files and their symbols. Sections stand beside it.

/**
 * `gain` is since the base. `bySort` has the bytes of each sort of contents. What only the base has `isRemoved`, and has
 * no size. A symbol that GC took is "collected", and is no child of its file. A "group" is made up for one view.
 * @typedef {{
 *   level: "binary" | "target" | "file" | "symbol" | "section" | "collected" | "group", name: string, size: number,
 *   gain?: number, isRemoved?: boolean, bySort?: Record<string, number>, parent?: Item, children?: Item[]
 * }} Item
 */

const SORTS = { code: "Code", data: "Data", unwind: "Unwind tables", debug: "Debug info", other: "Other tables" };

/** @type {() => Promise<object>} */
function unpack() {
  const text = atob(byId("data").textContent);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const unpacked = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  return new Response(unpacked).json();
}

/** @type {(report: object) => Item} */
function makeTree(report) {
  const root = { level: "binary", name: report.output, size: report.size, children: [], bySort: {} };
  const adopt = (parent, item, level) => {
    item.level = level;
    item.parent = parent;
    if (level !== "symbol") Object.assign(item, { children: [], bySort: {} });
    if (level !== "section") parent.children.push(item);
  };
  for (const section of report.sections) adopt(root, section, "section");
  for (const target of report.targets) adopt(root, target, "target");
  for (const file of report.files) adopt(report.targets[file.target], file, "file");
  for (const symbol of report.symbols) {
    adopt(report.files[symbol.file], symbol, "symbol");
    const section = report.sections[symbol.section];
    section.children.push(symbol);
    symbol.contents = section.contents;
    for (let owner = symbol.parent; owner; owner = owner.parent) {
      owner.bySort[symbol.contents] = (owner.bySort[symbol.contents] ?? 0) + symbol.size;
    }
  }
  for (const file of report.files) file.collected_symbols = [];
  for (const symbol of report.collected_symbols) {
    Object.assign(symbol, { level: "collected", parent: report.files[symbol.file] });
    symbol.parent.collected_symbols.push(symbol);
  }
  return root;
}

/**
 * Gives each item its gain, and adds those that only the base has, so that a loss has a place too.
 * @type {(report: object) => void}
 */
function addGrowth(report) {
  const { growth } = report;
  const indexByName = (items) => new Map(items.map((item, index) => [item.name, index]));
  for (const list of ["sections", "targets", "files"]) {
    const indices = indexByName(report[list]);
    for (const { name, before, after } of growth[list]) {
      if (indices.has(name)) report[list][indices.get(name)].gain = after - before;
      else report[list].push({ name, size: 0, gain: -before, isRemoved: true });
    }
  }
  const sections = indexByName(report.sections);
  const targets = indexByName(report.targets);
  const files = indexByName(report.files);
  for (const [file, target] of growth.removed_files) report.files[files.get(file)].target = targets.get(target);
  for (const symbol of report.symbols) symbol.gain = symbol.size - (symbol.before ?? symbol.size);
  for (const { name, mangled, file, section, before } of growth.removed_symbols) {
    const place = { file: files.get(file), section: sections.get(section) };
    report.symbols.push({ name, mangled, ...place, size: 0, gain: -before, isRemoved: true });
  }
}

/** An object may have many sections of one name, which people think of as one. @type {(report: object) => void} */
function joinSections(report) {
  const joined = new Map();
  for (const { name, contents, size } of report.sections) {
    if (!joined.has(name)) joined.set(name, { name, contents, size: 0, place: joined.size });
    joined.get(name).size += size;
  }
  for (const symbol of report.symbols) {
    const { name } = report.sections[symbol.section];
    symbol.section = joined.get(name).place;
  }
  report.sections = [...joined.values()];
}

/** @type {() => Promise<{report: object, root: Item}>} */
async function load() {
  try {
    const report = await unpack();
    joinSections(report);
    if (report.growth) addGrowth(report);
    const root = makeTree(report);
    if (report.growth) root.gain = report.size - report.growth.base_size;
    return { report, root };
  } catch (error) {
    byId("title").textContent = "This report is damaged";
    const cure = `Its data cannot be read (${error.message}). Download it again, or make it anew with held report.`;
    document.querySelector("main").replaceChildren(element("p", { role: "alert" }, cure));
    // Nothing else can be shown, so the rest of the script waits for ever.
    return new Promise(() => {});
  }
}

const { report, root } = await load();

/** @type {(a: Item, b: Item) => number} */
const largestFirst = (a, b) => b.size - a.size;

/** @type {(item: Item) => Item[]} */
const ancestry = (item) => (item.parent ? [...ancestry(item.parent), item] : [item]);

/** @type {(items: Item[], key: string) => number} */
const sumOf = (items, key) => items.reduce((sum, item) => sum + (item[key] ?? 0), 0);

/** @type {(item: Item) => Item[]} */
function filesOf(item) {
  if (item === root) return report.files;
  return item.level === "target" ? item.children : [item];
}

/** @type {(item: Item) => Item[]} */
function symbolsOf(item) {
  if (item === root) return report.symbols;
  return item.level === "symbol" ? [item] : item.children.flatMap(symbolsOf);
}

/** @type {(name: string, address: string, parent: Item, children: Item[]) => Item} */
function groupOf(name, address, parent, children) {
  return { level: "group", name, address, parent, children, size: sumOf(children, "size"), gain: sumOf(children, "gain") };
}

