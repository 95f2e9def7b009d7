// The totals and the tables below the map, and what the page does when.

const TABLE_ROWS = 10;

/** @type {(heading: string, contents: HTMLElement) => void} */
const addTable = (heading, contents) => byId("tables").append(element("section", {}, element("h2", {}, heading), contents));

function drawSummary() {
  const { growth } = report;
  byId("totals").append(
    ...figures([
      ["Size", bytes(report.size)],
      ...(growth ? [["Since the base", signedBytes(root.gain)]] : []),
      ["Saved by GC", bytes(report.collected)],
      ["Saved by ICF", bytes(report.folded)],
    ]),
  );
  for (const level of growth ? ["target", "symbol"] : []) {
    const changeRow = ({ name, before, after }) => row({ level, name, gain: after - before }, bytes(after));
    addTable(`What grew: ${level}s`, list(growth[`${level}s`], TABLE_ROWS, changeRow));
  }
  addTable("Sections", list(report.sections.toSorted(largestFirst), TABLE_ROWS));
  for (const [heading, key] of [["Saved by GC", "collected"], ["Saved by ICF", "folded"]]) {
    const savers = report.targets.filter((target) => target[key]).sort((a, b) => b[key] - a[key]);
    addTable(heading, list(savers, TABLE_ROWS, (target) => row({ ...target, gain: 0 }, bytes(target[key]))));
  }
  const unused = report.targets.filter((target) => target.unused);
  addTable("Gave nothing to the binary", list(unused, TABLE_ROWS, (target) => row(target, target.kind.replace("_", " "))));
}

function show() {
  const view = currentView();
  byId("search").value = view.search;
  drawMap(view.item);
  drawPanel(view);
}

byId("title").textContent = report.output;
document.title = `${report.output}: held report`;
if (report.growth) byId("colour").append(element("option", { value: "growth" }, "Colour by growth"));
byId("search").addEventListener("input", () => {
  recordSearch(byId("search").value);
  drawPanel(currentView());
});
byId("colour").addEventListener("change", () => drawMap(currentView().item));
addEventListener("resize", () => drawMap(currentView().item));
addEventListener("hashchange", () => {
  show();
  // In a narrow window, or after a click in a table, the answer would be out of sight.
  const heading = byId("panel").firstChild;
  heading.focus({ preventScroll: true });
  const { top, bottom } = heading.getBoundingClientRect();
  if (top < 0 || bottom + 120 > innerHeight) byId("search").scrollIntoView();
});
drawSummary();
show();
