// Lists of the symbols that an item does not have: those that GC or ICF took, and those that only the base has.

/** `weigh` gives the bytes of a symbol that count here. */
const LISTINGS = {
  collected: {
    heading: "Taken by GC",
    symbolsOf: (item) => filesOf(item).flatMap((file) => file.collected_symbols),
    weigh: (symbol) => symbol.size,
  },
  folded: { heading: "Taken by ICF", symbolsOf, weigh: (symbol) => symbol.folded },
  removed: { heading: "Removed since the base", symbolsOf, weigh: (symbol) => (symbol.isRemoved ? -symbol.gain : 0) },
};

/** @type {(item: Item, listing: string) => {symbols: Item[], total: number}} */
function listed(item, listing) {
  const { symbolsOf, weigh } = LISTINGS[listing];
  const symbols = symbolsOf(item).filter(weigh);
  return { symbols, total: symbols.reduce((sum, symbol) => sum + weigh(symbol), 0) };
}

/** @type {(item: Item, listing: string, total: number) => HTMLElement | string} */
function listingLink(item, listing, total) {
  return total ? element("a", { href: addressOf(item, { list: listing }) }, bytes(total)) : bytes(0);
}

/** @type {(item: Item, listing: string, count: number) => [string, ...HTMLElement[]]} */
function aboutListing(item, listing, count) {
  const { heading, weigh } = LISTINGS[listing];
  const { symbols, total } = listed(item, listing);
  symbols.sort((a, b) => weigh(b) - weigh(a));
  const entryOf = (symbol) => ({ ...placedEntry(symbol), figure: bytes(weigh(symbol)), gain: 0 });
  const summary = `${total.toLocaleString("en")} bytes in ${symbols.length.toLocaleString("en")} parts, from `;
  const owner = element("a", { href: addressOf(item) }, item.name);
  return [`${heading}: ${bytes(total)}`, element("p", {}, summary, owner), list(symbols, count, entryOf)];
}

