// The address's fragment says what is shown, by names: #file=a.o&symbol=main, or #search=main.
// So Back works, a view can be shared, and it shows the same thing after a relink.

/** @type {(symbol: Item) => string} */
const keyOf = (symbol) => symbol.mangled ?? symbol.name;

/** Counts from 1 among the symbols of its file that have its name. @type {(symbol: Item) => number} */
function rankOf(symbol) {
  if (!symbol.rank) {
    const counts = new Map();
    const siblings = symbol.level === "symbol" ? symbol.parent.children : symbol.parent.collected_symbols;
    for (const sibling of siblings) {
      sibling.rank = (counts.get(keyOf(sibling)) ?? 0) + 1;
      counts.set(keyOf(sibling), sibling.rank);
    }
  }
  return symbol.rank;
}

/** @type {(item: Item, further?: Record<string, string>) => string} */
function addressOf(item, further = {}) {
  const fields = new URLSearchParams(item.address?.slice(1));
  if (item.level === "symbol" || item.level === "collected") {
    fields.set("file", item.parent.name);
    fields.set(item.level, keyOf(item));
    if (rankOf(item) > 1) fields.set("nth", item.rank);
  } else if (item !== root && !item.address) {
    fields.set(item.level, item.name);
  }
  for (const [key, value] of Object.entries(further)) fields.set(key, value);
  return `#${fields}`;
}

/** The address of all the symbols of a name, whatever their files. @type {(name: string) => string} */
const addressOfName = (name) => `#${new URLSearchParams({ symbol: name })}`;

/** @type {(level: string, fields: URLSearchParams) => Item | undefined} */
function lookUp(level, fields) {
  const name = fields.get(level);
  if (level !== "symbol" && level !== "collected") return report[`${level}s`].find((item) => item.name === name);

  const symbols = level === "symbol" ? report.symbols : report.collected_symbols;
  const hasName = (item) => item.name === name || item.mangled === name;
  let namesakes = symbols.filter(hasName);
  if (!namesakes.length) namesakes = symbols.filter((symbol) => symbol.aliases?.some(hasName));
  const inFile = namesakes.filter((symbol) => symbol.parent.name === fields.get("file") && keyOf(symbol) === name);
  const exact = inFile[(fields.get("nth") ?? 1) - 1];
  if (exact) return exact;
  // An inline function may come from another file after a relink.
  if (namesakes.length < 2 || level === "collected") return namesakes[0];
  return groupOf(name, addressOfName(name), root, namesakes);
}

/** All but the `skipped` largest parts of an item. @type {(item: Item, skipped: number) => Item} */
function smallerParts(item, skipped) {
  const whole = item.whole ?? item;
  const from = (item.from ?? 0) + skipped;
  const parts = item.children.filter((child) => child.size).sort(largestFirst).slice(skipped);
  const name = `${parts.length.toLocaleString("en")} smaller ${parts[0]?.level ?? "part"}s`;
  return { ...groupOf(name, addressOf(whole, { from }), whole, parts), whole, from };
}

/**
 * `listing` names one of `LISTINGS`. `missing` is what the address names and this binary lacks.
 * @type {() => {item: Item, search: string, listing?: string, missing?: {level: string, name: string}}}
 */
function currentView() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const search = fields.get("search") ?? "";
  const level = ["symbol", "collected", "file", "target", "section"].find((level) => fields.has(level));
  let item = level ? lookUp(level, fields) : root;
  if (!item) return { item: root, search, missing: { level, name: fields.get(level) } };
  if (item.children && fields.has("from")) item = smallerParts(item, Number(fields.get("from")) || 0);
  return { item, search, listing: fields.get("list") };
}

/** Typing makes one entry in the history, however long the text. @type {(text: string) => void} */
function recordSearch(text) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const isSearching = fields.has("search");
  fields.set("search", text);
  if (isSearching) history.replaceState(null, "", `#${fields}`);
  else history.pushState(null, "", `#${fields}`);
}

