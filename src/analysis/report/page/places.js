// Remembers the place in the panel's lists for each entry of the history, so that Back and Forward return to it.

/** @type {Map<number, {counts: number[], scrollTop: number, chosen?: [number, number]}>} */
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
    place.chosen = [lists.indexOf(chosenRow.parentNode), [...chosenRow.parentNode.children].indexOf(chosenRow)];
  }
  places.set(shownEntry, place);
}

/** Call it once the panel is drawn. Gives whether this entry had been shown before. @type {() => boolean} */
function returnToPlace() {
  if (!history.state) history.replaceState(Math.random(), "");
  shownEntry = history.state;
  chosenRow = undefined;
  const place = places.get(shownEntry);
  if (!place) return false;
  const lists = allLists();
  lists.forEach((rows, nth) => rows.extend(place.counts[nth] ?? 0));
  byId("panel").scrollTop = place.scrollTop;
  chosenRow = lists[place.chosen?.[0]]?.children[place.chosen[1]];
  if (chosenRow) {
    makeCurrent(chosenRow);
    chosenRow.focus({ preventScroll: true });
  }
  return true;
}

addEventListener("click", (event) => {
  chosenRow = event.target.closest(".row");
});

