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
  if (size < 2 ** 10) return `${size} B`;
  if (size < 2 ** 20) return `${(size / 2 ** 10).toFixed(1)} KiB`;
  if (size < 2 ** 30) return `${(size / 2 ** 20).toFixed(1)} MiB`;
  return `${(size / 2 ** 30).toFixed(1)} GiB`;
}

/** @type {(gain: number) => string} */
const signedBytes = (gain) => (gain < 0 ? "−" : "+") + bytes(Math.abs(gain));

/** @type {(gain: number) => HTMLElement} */
const gainMark = (gain) => element("small", { className: gain < 0 ? "loss" : "gain" }, signedBytes(gain));

/** @type {(pairs: [string, Node | string][]) => HTMLElement[]} */
function figures(pairs) {
  return pairs.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
}

