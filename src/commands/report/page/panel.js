// What the panel beside the map says of an item or of a search.

const PANEL_ROWS = 100;

/** @type {(text: string) => HTMLElement} */
const subheading = (text) => element("h3", {}, text);

/** @type {(symbol: Item) => HTMLElement} */
const symbolRow = (symbol) => row(symbol, bytes(symbol.size), nameAndPlace(symbol.parent)[0]);

/** @type {(item: Item) => HTMLElement} */
const anyRow = (item) => (item.level === "symbol" ? symbolRow(item) : row(item, bytes(item.size)));

/** @type {(item: Item) => HTMLElement[]} */
function sortsOf({ bySort }) {
  const bar = element("div", { className: "bar" });
  const legend = element("div", { className: "legend" });
  for (const [sort, name] of Object.entries(SORTS).filter(([sort]) => bySort[sort])) {
    const part = element("span", { style: `flex:${bySort[sort]}` });
    const entry = element("span", {}, `${name} ${bytes(bySort[sort])}`);
    part.dataset.contents = entry.dataset.contents = sort;
    bar.append(part);
    legend.append(entry);
  }
  return legend.childElementCount ? [bar, legend] : [];
}

/** @type {(symbol: Item) => HTMLElement[]} */
function chain(symbol) {
  const seen = new Set();
  for (let link = symbol; link && !seen.has(link); link = report.symbols[link.kept_by]) seen.add(link);
  const links = [...seen].reverse();
  if (!links[0].root) return [];
  const reason = (link) => {
    if (link.root) return `a root (${link.root})`;
    return link.shares_section ? "shares a section with the one above" : "in a section that the one above uses";
  };
  const linkRow = (link) => row(link, bytes(link.size), `${reason(link)}, from ${link.parent.parent.name}`);
  return [subheading("What keeps it"), list(links, PANEL_ROWS, linkRow)];
}

/** @type {(symbol: Item) => HTMLElement[]} */
function aboutSymbol(symbol) {
  const link = (item) => element("a", { href: addressOf(item) }, item.name);
  const parts = [element("p", {}, `${SORTS[symbol.contents]} in `, link(report.sections[symbol.section]), ", from ", link(symbol.parent))];
  if (symbol.mangled && !symbol.name.startsWith("(")) parts.push(element("p", {}, symbol.mangled));
  const survivor = report.symbols[symbol.folded_into];
  if (survivor) parts.push(subheading("Folded into"), list([survivor], 1, symbolRow));
  return [...parts, ...chain(symbol)];
}

/** @type {(target: Item) => HTMLElement[]} */
function aboutTarget(target) {
  const taken = figures([["Taken by GC", bytes(target.collected)], ["Taken by ICF", bytes(target.folded)]]);
  return [element("dl", {}, ...taken), ...(target.unused ? [element("p", {}, "It gave the binary no code, data or symbol.")] : [])];
}

/** @type {(item: Item) => HTMLElement[]} */
function partsOf({ level, children }) {
  const rowOf = level === "section" ? symbolRow : undefined;
  const changed = children.filter((child) => child.gain).sort((a, b) => b.gain - a.gain);
  const growth = changed.length ? [subheading("Changed since the base"), list(changed, 5, rowOf)] : [];
  return [...growth, subheading("Largest parts"), list(children.filter((child) => child.size).sort(largestFirst), PANEL_ROWS, rowOf)];
}

/** @type {(item: Item) => [string, ...HTMLElement[]]} */
function aboutItem(item) {
  const share = `${item.size.toLocaleString("en")} bytes, ${((100 * item.size) / report.size).toFixed(2)}% of the file`;
  const size = element("p", {}, share, ...(item.gain ? [", ", gainMark(item.gain), " since the base"] : []));
  if (item.level === "symbol") return [item.name, size, ...aboutSymbol(item)];
  return [item.name, size, ...sortsOf(item), ...(item.level === "target" ? aboutTarget(item) : []), ...partsOf(item)];
}

/** @type {(missing: {level: string, name: string}) => [string, HTMLElement]} */
function aboutMissing({ level, name }) {
  const change = report.growth?.[`${level}s`].find((change) => change.name === name);
  const past = change ? ` It had ${bytes(change.before)} in the base.` : "";
  return [name, element("p", {}, `This binary has no ${level} of that name.${past}`)];
}

/** @type {(query: string) => [string, HTMLElement]} */
function aboutSearch(query) {
  const found = find(query);
  return [`${found.length.toLocaleString("en")} ${found.length === 1 ? "match" : "matches"}`, list(found, PANEL_ROWS, anyRow)];
}

/** @type {(view: ReturnType<typeof currentView>) => void} */
function drawPanel({ item, search, missing }) {
  const query = search.trim();
  const [heading, ...details] = query ? aboutSearch(query) : missing ? aboutMissing(missing) : aboutItem(item);
  byId("panel").replaceChildren(element("h2", { tabIndex: -1 }, heading), ...details);
  byId("panel").scrollTop = 0;
}

