// The treemap of one item: its parts, and theirs inside them.

const HUES = [212, 28, 152, 332, 262, 48, 186, 6, 96, 292];
/** In square pixels. */
const SMALLEST_AREA = 120;
/** In pixels: what a tile leaves around the tiles inside it, and the side that it needs in order to have any. */
const BORDER = 3;
const HEADER = 20;
const SMALLEST_DIVIDED_SIDE = 48;

/**
 * A tile is narrow, so a target goes without its package, a file without its folder, and a symbol without its scope.
 * @type {(item: Item, isByName: boolean) => string}
 */
function label(item, isByName) {
  if (item.level === "group") return item.name;
  // The symbols of one name differ by their files.
  if (item.level === "symbol" && isByName) return nameAndPlace(item.parent)[0];
  if (item.kind === "bazel") return item.name.replace(/^.*:/, "");
  if (item.level === "symbol") return item.name.replace(/^((\w+|\(anonymous namespace\))::)+/, "");
  return nameAndPlace(item)[0];
}

const GROWTHS = {
  new: "New",
  "grew-much": "Grew by 10% or more",
  grew: "Grew less",
  same: "Same size",
  shrank: "Shrank less",
  "shrank-much": "Shrank by 10% or more",
};

/** One of `GROWTHS`. @type {(item: Item) => string} */
function growthOf({ size, gain }) {
  if (!gain) return "same";
  if (gain === size) return "new";
  const direction = gain > 0 ? "grew" : "shrank";
  const before = size - gain;
  return Math.abs(gain) * 10 >= before ? `${direction}-much` : direction;
}

/** @type {(item: Item) => Record<string, number>} */
function bytesBySort(item) {
  if (item.contents) return { [item.contents]: item.size };
  if (item.bySort) return item.bySort;
  const sums = {};
  for (const child of item.children) {
    for (const [sort, size] of Object.entries(bytesBySort(child))) sums[sort] = (sums[sort] ?? 0) + size;
  }
  return sums;
}

/** @type {(made: HTMLElement, item: Item) => void} */
function colour(made, item) {
  const mode = byId("colour").value;
  if (mode === "contents") {
    const sizes = bytesBySort(item);
    const [largestSort] = Object.keys(sizes).sort((a, b) => sizes[b] - sizes[a]);
    made.dataset.contents = largestSort;
  } else if (mode === "growth") {
    made.dataset.growth = growthOf(item);
  } else {
    const target = ancestry(item).find((owner) => owner.level === "target");
    made.classList.toggle("grey", !target || target.kind === "linker");
    made.style.setProperty("--hue", HUES[Math.max(0, report.targets.indexOf(target)) % HUES.length]);
  }
}

/** What the colours mean. What was removed has no area, so the key links to it. @type {(zoomed: Item) => void} */
function drawKey(zoomed) {
  const mode = byId("colour").value;
  const meanings = { contents: SORTS, growth: GROWTHS }[mode] ?? {};
  const entries = Object.entries(meanings).map(([value, meaning]) => {
    const entry = element("span", {}, meaning);
    entry.dataset[mode] = value;
    return entry;
  });
  if (mode === "growth") {
    const whole = zoomed.whole ?? zoomed;
    entries.push(element("div", {}, "Removed: ", listingLink(whole, "removed", listed(whole, "removed").total)));
    if (report.growth.estimated) {
      entries.push(element("p", {}, "A bare binary names no files, so the growth of files and of unnamed bytes is estimated."));
    }
  }
  byId("key").replaceChildren(...entries);
  byId("key").hidden = !entries.length;
}

/** @type {(item: Item, area: Rectangle, className: string, isByName: boolean) => HTMLElement} */
function box(item, { x, y, width, height }, className, isByName) {
  let title = `${item.name}\n${bytes(item.size)}`;
  if (item.gain) title += `, ${signedBytes(item.gain)}`;
  // Tab skips the tiles, since the list beside the map is the keyboard's way in.
  const made = element("a", { className, href: addressOf(item), title, tabIndex: -1 });
  made.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  colour(made, item);
  const isRest = item.level === "group";
  made.classList.toggle("rest", isRest);
  // The numbers below are the pixels that each piece of text needs.
  if (isRest && width < 150) {
    const fits = width > 70 || (width > 41 && height > 36);
    made.append(element("span", {}, fits ? `${item.children.length.toLocaleString("en")} more` : "…"));
  } else if (width > 44 && height > 18) {
    made.append(element("span", {}, label(item, isByName)));
  }
  if (width > (item.gain ? 250 : 190) && height > 18) made.append(element("small", {}, bytes(item.size)));
  if (width > 140 && height > 18 && item.gain) made.append(gainMark(item.gain));
  return made;
}

/**
 * The parts that are too small to point at share one tile, so the page's size is bounded by its pixels.
 * @type {(item: Item, area: Rectangle) => [Item, Rectangle][]}
 */
function divide(item, area) {
  const parts = item.children.filter((child) => child.size).sort(largestFirst);
  const least = (SMALLEST_AREA * item.size) / (area.width * area.height);
  const large = parts.filter((part) => part.size >= least);
  const tiles = parts.length - large.length > 1 ? [...large, smallerParts(item, large.length)] : parts;
  return squarify(tiles.sort(largestFirst), item.size, area);
}

/** @type {(chosen: Item) => void} */
function drawMap(chosen) {
  const zoomed = chosen.children ? chosen : chosen.parent;
  const steps = ancestry(zoomed).map((item) => element("a", { href: addressOf(item) }, nameAndPlace(item)[0]));
  byId("path").replaceChildren(...steps);
  drawKey(zoomed);
  const map = byId("map");
  const boxes = document.createDocumentFragment();
  const isByName = (zoomed.whole ?? zoomed).level === "group";
  const add = (item, area, isInner) => {
    let className = "box";
    if (isInner) className += " inner";
    if (item === chosen) className += " chosen";
    boxes.append(box(item, area, className, isByName));
  };
  for (const [item, area] of divide(zoomed, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight })) {
    const isLeaf = !item.children || item.level === "group";
    add(item, area, isLeaf);
    if (!isLeaf && area.width > SMALLEST_DIVIDED_SIDE && area.height > SMALLEST_DIVIDED_SIDE) {
      const inside = {
        x: area.x + BORDER,
        y: area.y + HEADER,
        width: area.width - 2 * BORDER,
        height: area.height - (HEADER + BORDER),
      };
      // A target of one file shows that file's symbols.
      const holder = item.children.find((child) => child.children && child.size === item.size) ?? item;
      for (const [child, part] of divide(holder, inside)) add(child, part, true);
    }
  }
  if (!zoomed.size) boxes.append(element("p", {}, "It has no bytes in the file."));
  map.replaceChildren(boxes);
}

