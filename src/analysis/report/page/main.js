// The totals and the tables below the map, and what the page does when.

const TABLE_ROWS = 10;
/** How many pixels of the panel must be in sight below its heading. */
const ROOM_BELOW_HEADING = 120;

/** @type {(heading: string, contents: HTMLElement) => void} */
function addTable(heading, contents) {
  byId("tables").append(element("section", {}, element("h2", {}, heading), contents));
}

function drawSummary() {
  const { growth } = report;
  const totals = [["Size", bytes(report.size)]];
  if (growth) totals.push(["Since the base", signedBytes(root.gain)]);
  totals.push(["Saved by GC", listingLink(root, "collected", report.collected)]);
  totals.push(["Saved by ICF", listingLink(root, "folded", report.folded)]);
  byId("totals").append(...figures(totals));

  if (growth) addGrowthTables();
  addTable("Sections", list(report.sections.toSorted(largestFirst), TABLE_ROWS));
  for (const [heading, key] of [["Saved by GC", "collected"], ["Saved by ICF", "folded"]]) {
    const savers = report.targets.filter((target) => target[key]).sort((a, b) => b[key] - a[key]);
    const entryOf = (item) => ({ item, gain: 0, figure: bytes(item[key]), href: addressOf(item, { list: key }) });
    addTable(heading, list(savers, TABLE_ROWS, entryOf));
  }
  const unused = report.targets.filter((target) => target.unused);
  const withKind = (item) => ({ item, figure: item.kind.replace("_", " ") });
  addTable("Gave nothing to the binary", list(unused, TABLE_ROWS, withKind));
}

function addGrowthTables() {
  const byName = ({ name, before, after }) => ({
    level: "group",
    name,
    address: addressOfName(name),
    size: after,
    gain: after - before,
  });
  const tables = { targets: report.targets, symbols: report.growth.symbols.map(byName) };
  for (const [heading, sign] of [["What grew", 1], ["What shrank", -1]]) {
    for (const [noun, items] of Object.entries(tables)) {
      const changed = items.filter((item) => item.gain * sign > 0).sort((a, b) => (b.gain - a.gain) * sign);
      if (changed.length) addTable(`${heading}: ${noun}`, list(changed, TABLE_ROWS));
    }
  }
}

/** Draws the view that the address names. Returns whether it had been shown before. @type {() => boolean} */
function show() {
  notePlace();
  const view = currentView();
  byId("search").value = view.search;
  drawMap(view.item);
  drawPanel(view);
  return returnToPlace();
}

byId("title").textContent = report.output;
document.title = `${report.output}: held report`;
if (report.growth) byId("colour").append(element("option", { value: "growth" }, "Colour by growth"));
byId("search").addEventListener("input", () => {
  notePlace();
  recordSearch(byId("search").value);
  drawPanel(currentView());
  returnToPlace();
});
byId("search").addEventListener("keydown", (event) => {
  if ((event.key !== "Enter" && event.key !== "ArrowDown") || event.isComposing) return;
  // Otherwise the same stroke would open the row.
  event.preventDefault();
  const first = byId("panel").querySelector(".row");
  if (!first) return;
  makeCurrent(first);
  first.focus();
});
byId("colour").addEventListener("change", () => drawMap(currentView().item));
addEventListener("resize", () => drawMap(currentView().item));
addEventListener("hashchange", () => {
  const wasShownBefore = show();
  if (wasShownBefore) return;
  // In a narrow window, or after a click in a table, the answer would be out of sight.
  const heading = byId("panel").firstChild;
  heading.focus({ preventScroll: true });
  const { top, bottom } = heading.getBoundingClientRect();
  if (top < 0 || bottom + ROOM_BELOW_HEADING > innerHeight) byId("search").scrollIntoView();
});
drawSummary();
show();
