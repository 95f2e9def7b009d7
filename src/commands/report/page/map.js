// The treemap of one item: its parts, and theirs inside them.

const HUES = [212, 28, 152, 332, 262, 48, 186, 6, 96, 292];

/**
 * A tile is narrow, so a target goes without its package, a file without its folder, and a symbol without its scope.
 * @type {(item: Item) => string}
 */
function label(item) {
  if (item.kind === "bazel") return item.name.replace(/^.*:/, "");
  return item.level === "symbol" ? item.name.replace(/^((\w+|\(anonymous namespace\))::)+/, "") : nameAndPlace(item)[0];
}

/** @type {(made: HTMLElement, item: Item) => void} */
function colour(made, item) {
  const mode = byId("colour").value;
  if (mode === "contents") {
    const largest = Object.entries(item.bySort ?? {}).sort(([, a], [, b]) => b - a)[0];
    made.dataset.contents = item.contents ?? largest?.[0];
  } else if (mode === "growth") {
    made.dataset.growth = Math.sign(item.gain ?? 0);
  } else {
    const target = ancestry(item)[1];
    made.classList.toggle("grey", target.kind === "linker");
    made.style.setProperty("--hue", HUES[report.targets.indexOf(target) % HUES.length]);
  }
}

/** @type {(item: Item, area: Rectangle, className: string) => HTMLElement} */
function box(item, { x, y, width, height }, className) {
  // The list beside the map is the keyboard's way in.
  const made = element("a", { className, href: addressOf(item), title: `${item.name}\n${bytes(item.size)}`, tabIndex: -1 });
  made.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  colour(made, item);
  if (width > 44 && height > 18) made.append(element("span", {}, label(item)));
  if (width > (item.gain ? 250 : 190) && height > 18) made.append(element("small", {}, bytes(item.size)));
  if (width > 140 && height > 18 && item.gain) made.append(gainMark(item.gain));
  return made;
}

/** @type {(chosen: Item) => void} */
function drawMap(chosen) {
  const zoomed = chosen.children ? chosen : chosen.parent;
  const steps = ancestry(zoomed).map((item) => element("a", { href: addressOf(item) }, nameAndPlace(item)[0]));
  byId("path").replaceChildren(...steps);
  const map = byId("map");
  const boxes = document.createDocumentFragment();
  const add = (item, area, isInner) => boxes.append(box(item, area, `box${isInner ? " inner" : ""}${item === chosen ? " chosen" : ""}`));
  const divide = (item, area) => squarify(item.children.sort(largestFirst), item.size, area);
  for (const [item, area] of divide(zoomed, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight })) {
    add(item, area, !item.children);
    if (item.children && area.width > 48 && area.height > 48) {
      const inside = { x: area.x + 3, y: area.y + 20, width: area.width - 6, height: area.height - 23 };
      // A target of one file shows that file's symbols.
      const holder = item.children.length === 1 && item.children[0].children ? item.children[0] : item;
      for (const [child, part] of divide(holder, inside)) add(child, part, true);
    }
  }
  map.replaceChildren(boxes);
}

