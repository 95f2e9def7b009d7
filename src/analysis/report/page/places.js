// Remembers the place in the panel's lists for each entry of the history, so that Back and Forward return to it.

/** @type {Map<number, {counts: number[], scrollTop: number, chosen?: {list: number, row: number}}>} */
const places = new Map();
/** The entry that the panel shows. */
let shownEntry;
/** The row that was last opened from it. */
let chosenRow;

/** @type {() => HTMLElement[]} */
const allLists = () => [...document.querySelectorAll(".list")];

/** Call it before the panel is drawn again. */
function notePlace() {
  const lists = allLists();
  const place = { counts: lists.map((rows) => rows.childElementCount), scrollTop: byId("panel").scrollTop };
  if (chosenRow?.isConnected) {
    const rows = chosenRow.parentNode;
    place.chosen = { list: lists.indexOf(rows), row: [...rows.children].indexOf(chosenRow) };
  }
  places.set(shownEntry, place);
}

/** Call it once the panel is drawn. Returns whether this entry had been shown before. @type {() => boolean} */
function returnToPlace() {
  // A random number tells each entry of the history from the others.
  if (!history.state) history.replaceState(Math.random(), "");
  shownEntry = history.state;
  chosenRow = undefined;
  const place = places.get(shownEntry);
  if (!place) return false;
  const lists = allLists();
  for (const [index, rows] of lists.entries()) rows.extend(place.counts[index] ?? 0);
  byId("panel").scrollTop = place.scrollTop;
  if (place.chosen) chosenRow = lists[place.chosen.list]?.children[place.chosen.row];
  if (chosenRow) {
    makeCurrent(chosenRow);
    chosenRow.focus({ preventScroll: true });
  }
  return true;
}

addEventListener("click", (event) => {
  chosenRow = event.target.closest(".row");
});

