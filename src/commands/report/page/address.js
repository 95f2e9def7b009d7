// The address's fragment says what is shown, by names: #file=a.o&symbol=main, or #search=main.
// So Back works, a view can be shared, and it shows the same thing after a relink.

/** @type {(item: {level: string, name: string, mangled?: string, parent?: Item}) => string} */
function addressOf({ level, name, mangled, parent }) {
  if (level === "binary") return "#";
  const file = level === "symbol" && parent ? { file: parent.name } : {};
  return `#${new URLSearchParams({ ...file, [level]: mangled ?? name })}`;
}

/**
 * `missing` is what the address names and this binary lacks.
 * @type {() => {item: Item, search: string, missing?: {level: string, name: string}}}
 */
function currentView() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const search = fields.get("search") ?? "";
  const level = ["symbol", "file", "target", "section"].find((level) => fields.has(level));
  if (!level) return { item: root, search };
  const name = fields.get(level);
  const namesakes = report[`${level}s`].filter((item) => item.name === name || item.mangled === name);
  // An inline function may come from another file after a relink.
  const item = namesakes.find((item) => item.parent.name === fields.get("file")) ?? namesakes.sort(largestFirst)[0];
  return item ? { item, search } : { item: root, search, missing: { level, name } };
}

/** Typing makes one entry in the history, however long the text. @type {(text: string) => void} */
function recordSearch(text) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const method = fields.has("search") ? "replaceState" : "pushState";
  fields.set("search", text);
  history[method](null, "", `#${fields}`);
}

