// What the panel beside the map says of an item or of a search.

const PANEL_ROWS = 100;
const CHANGE_ROWS = 5;

/** @type {(text: string) => HTMLElement} */
const subheading = (text) => element("h3", {}, text);

/** @type {(item: Item) => HTMLElement} */
const linkTo = (item) => element("a", { href: addressOf(item) }, item.name);

/** @type {(item: Item) => HTMLElement[]} */
function sortsOf(item) {
  const bySort = bytesBySort(item);
  const bar = element("div", { className: "bar" });
  const legend = element("div", { className: "legend" });
  for (const [sort, name] of Object.entries(SORTS)) {
    if (!bySort[sort]) continue;
    const part = element("span", { style: `flex:${bySort[sort]}` });
    const entry = element("span", {}, `${name} ${bytes(bySort[sort])}`);
    part.dataset.contents = sort;
    entry.dataset.contents = sort;
    bar.append(part);
    legend.append(entry);
  }
  return legend.childElementCount ? [bar, legend] : [];
}

/** The references that lead from a root to `symbol`. @type {(symbol: Item) => HTMLElement[]} */
function chain(symbol) {
  const seen = new Set();
  for (let link = symbol; link && !seen.has(link); link = report.symbols[link.kept_by]) seen.add(link);
  const links = [...seen].reverse();
  if (!links[0].root) return [];
  const reason = (link) => {
    if (link.root) return `a root (${link.root})`;
    return link.shares_section ? "shares a section with the one above" : "in a section that the one above uses";
  };
  const entryOf = (link) => ({ item: link, note: `${reason(link)}, from ${link.parent.parent.name}` });
  return [subheading("What keeps it"), list(links, PANEL_ROWS, entryOf)];
}

/** @type {(symbol: Item) => (Node | string)[]} */
function originOf(symbol) {
  const file = linkTo(symbol.parent);
  if (symbol.level === "collected") return ["Taken by GC, from ", file];
  if (symbol.imported) {
    const target = symbol.parent.parent;
    return target.kind === "shared_library" ? ["Imported from ", file] : ["Not defined in this binary"];
  }
  const section = linkTo(report.sections[symbol.section]);
  return [symbol.isRemoved ? "The base had it" : SORTS[symbol.contents], " in ", section, ", from ", file];
}

/** @type {(symbol: Item) => HTMLElement[]} */
function aboutSymbol(symbol) {
  const parts = [element("p", {}, ...originOf(symbol))];
  if (symbol.mangled && !symbol.name.startsWith("(")) parts.push(element("p", {}, symbol.mangled));
  if (symbol.folded) parts.push(element("p", {}, `ICF took its ${bytes(symbol.folded)}.`));
  if (symbol.aliases) parts.push(subheading("Other names"));
  for (const { name, mangled } of symbol.aliases ?? []) {
    const showsBoth = mangled && name !== symbol.name;
    parts.push(element("p", {}, showsBoth ? `${name}: ${mangled}` : (mangled ?? name)));
  }
  const survivor = report.symbols[symbol.folded_into];
  if (survivor) parts.push(subheading("Folded into"), list([survivor], 1, placedEntry));
  return [...parts, ...chain(symbol)];
}

/** @type {(item: Item) => HTMLElement[]} */
function takenFrom(item) {
  if (item.isRemoved || (item.level !== "target" && item.level !== "file")) return [];
  const figure = (listing) => {
    // The report has the totals of a target, and not those of a file.
    const total = item[listing] ?? listed(item, listing).total;
    return [LISTINGS[listing].heading, listingLink(item, listing, total)];
  };
  const parts = [element("dl", {}, ...figures([figure("collected"), figure("folded")]))];
  if (item.unused) parts.push(element("p", {}, "It gave the binary no code, data or symbol."));
  return parts;
}

/** The greatest change comes first, be it a gain or a loss. @type {(item: Item, entryOf: Function) => HTMLElement[]} */
function changesIn({ gain = 0, children }, entryOf) {
  const changed = children.filter((child) => child.gain).sort((a, b) => Math.abs(b.gain) - Math.abs(a.gain));
  const parts = changed.length ? [list(changed, CHANGE_ROWS, entryOf)] : [];
  // A symbol is compared with itself wherever it was, and a file or a section with the one of its name.
  const moved = gain - sumOf(changed, "gain");
  if (moved) parts.push(element("p", { className: "moved" }, gainMark(moved), " by symbols that moved in or out"));
  return parts.length ? [subheading("Changed since the base"), ...parts] : [];
}

/** @type {(item: Item) => HTMLElement[]} */
function partsOf(item) {
  const entryOf = (item.whole ?? item).level === "file" ? plainEntry : placedEntry;
  const isListed = (child) => !child.isRemoved && (child.size || child.level === "symbol");
  const parts = item.children.filter(isListed).sort(largestFirst);
  const largest = item.isRemoved ? [] : [subheading("Largest parts"), list(parts, PANEL_ROWS, entryOf)];
  return [...changesIn(item, entryOf), ...largest];
}

/** @type {(item: Item) => [string, ...HTMLElement[]]} */
function aboutItem(item) {
  const size = element("p", {}, item.isRemoved ? "Removed" : `${item.size.toLocaleString("en")} bytes`);
  if (item.size >= 1024) size.append(` (${bytes(item.size)})`);
  if (item.size && item.level !== "collected") {
    const percent = (100 * item.size) / report.size;
    size.append(`, ${percent.toFixed(2)}% of the file`);
  }
  if (item.gain) size.append(", ", gainMark(item.gain), " since the base");
  if (!item.children) return [item.name, size, ...aboutSymbol(item)];
  return [item.name, size, ...sortsOf(item), ...takenFrom(item), ...partsOf(item)];
}

/** @type {(missing: {level: string, name: string}) => [string, HTMLElement]} */
function aboutMissing({ level, name }) {
  const answer = level === "collected" ? "GC took no symbol" : `This binary has no ${level}`;
  return [name, element("p", {}, `${answer} of that name.`)];
}

/** @type {(match: {item: Item, alias?: {name: string}}) => Entry} */
function matchEntry({ item, alias }) {
  const entry = placedEntry(item);
  if (item.level === "collected") return { ...entry, note: `taken by GC from ${entry.note}` };
  if (item.folded) entry.note = `folded by ICF, ${entry.note}`;
  if (item.imported) entry.note = `imported, ${entry.note}`;
  if (!alias || alias.name === item.name) return entry;
  return { ...entry, name: alias.name, note: `another name for ${item.name}, ${entry.note}` };
}

/** @type {(query: string) => [string, HTMLElement]} */
function aboutSearch(query) {
  const found = find(query);
  const noun = found.length === 1 ? "match" : "matches";
  return [`${found.length.toLocaleString("en")} ${noun}`, list(found, PANEL_ROWS, matchEntry)];
}

/** @type {(view: ReturnType<typeof currentView>) => [string, ...HTMLElement[]]} */
function aboutView({ item, search, listing, missing }) {
  if (search.trim()) return aboutSearch(search.trim());
  if (missing) return aboutMissing(missing);
  const hasFiles = ["binary", "target", "file"].includes(item.level);
  const canList = listing === "collected" ? hasFiles : item.children && Object.hasOwn(LISTINGS, listing);
  return canList ? aboutListing(item, listing, PANEL_ROWS) : aboutItem(item);
}

/** @type {(view: ReturnType<typeof currentView>) => void} */
function drawPanel(view) {
  const [heading, ...details] = aboutView(view);
  byId("panel").replaceChildren(element("h2", { tabIndex: -1 }, heading), ...details);
  byId("panel").scrollTop = 0;
}

