// Names enter the page only as text nodes and attributes, so none can be taken for markup.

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

/** @type {(gain: number) => HTMLElement} */
const gainMark = (gain) => element("small", { className: gain < 0 ? "loss" : "gain" }, signedBytes(gain));

/** @type {(pairs: [string, Node | string][]) => HTMLElement[]} */
const figures = (pairs) => pairs.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));

