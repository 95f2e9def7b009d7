// The report as a tree: the binary, its targets, their files and their symbols. Sections stand beside it.

/**
 * `gain` is since the base. `bySort` has the bytes of each sort of contents.
 * @typedef {{
 *   level: "binary" | "target" | "file" | "symbol" | "section", name: string, size: number,
 *   gain?: number, bySort?: Record<string, number>, parent?: Item, children?: Item[]
 * }} Item
 */

const SORTS = { code: "Code", data: "Data", unwind: "Unwind tables", debug: "Debug info", other: "Other tables" };

/** @type {() => Promise<object>} */
function unpack() {
  const text = atob(byId("data").textContent);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  return new Response(new Response(packed).body.pipeThrough(new DecompressionStream("gzip"))).json();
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
  return root;
}

/**
 * Growth is known by name, so items that share a name get none.
 * @type {(changes: object[], items: Item[]) => void}
 */
function addGains(changes, items) {
  const gains = new Map(changes.map(({ name, before, after }) => [name, after - before]));
  for (const [name, namesakes] of Map.groupBy(items.filter((item) => gains.has(item.name)), (item) => item.name)) {
    if (namesakes.length === 1) namesakes[0].gain = gains.get(name);
  }
}

/** @type {() => Promise<{report: object, root: Item}>} */
async function load() {
  try {
    const report = await unpack();
    const root = makeTree(report);
    if (report.growth) {
      root.gain = report.size - report.growth.base_size;
      for (const list of ["sections", "targets", "files", "symbols"]) addGains(report.growth[list], report[list]);
    }
    return { report, root };
  } catch (error) {
    byId("title").textContent = "This report is damaged";
    const cure = `Its data cannot be read (${error.message}). Download it again, or make it anew with held report.`;
    document.querySelector("main").replaceChildren(element("p", { role: "alert" }, cure));
    // Nothing else can be shown.
    return new Promise(() => {});
  }
}

const { report, root } = await load();

/** @type {(a: Item, b: Item) => number} */
const largestFirst = (a, b) => b.size - a.size;

/** @type {(item: Item) => Item[]} */
const ancestry = (item) => (item.parent ? [...ancestry(item.parent), item] : [item]);

