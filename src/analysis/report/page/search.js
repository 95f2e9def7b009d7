// Search by words, by a glob or by a mangled name.

/**
 * Whether all of `text` matches a glob, given as its parts between stars. Unlike a regular expression, it never backtracks.
 * @type {(parts: RegExp[], text: string) => boolean}
 */
function matchesInTurn(parts, text) {
  let position = 0;
  for (const part of parts) {
    part.lastIndex = position;
    if (!part.test(text)) return false;
    position = part.lastIndex;
  }
  return true;
}

/** @type {(text: string) => string} */
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The parts between a glob's stars, of which the first and the last are anchored. @type {(glob: string) => RegExp[]} */
function globParts(glob) {
  const patterns = glob.split("*").map((part) => escaped(part).replaceAll("\\?", "."));
  patterns[0] = `^${patterns[0]}`;
  patterns[patterns.length - 1] += "$";
  return patterns.map((pattern) => new RegExp(pattern, "gi"));
}

/**
 * The test of each rank of match, the best first. A C++ name may itself hold a star, so words are tried as well.
 * @type {(query: string) => ((name: string) => boolean)[]}
 */
function ranks(query) {
  const words = query.split(/\s+/).map((word) => new RegExp(escaped(word), "i"));
  const glob = globParts(query);
  const unqualified = new RegExp(`(^|::|[/(])${escaped(query)}($|[()<[])`);
  return [
    (name) => name === query || name.startsWith(`${query}(`),
    (name) => unqualified.test(name),
    (name) => words.every((word) => word.test(name)) || matchesInTurn(glob, name),
  ];
}

/** `alias` is the name that matched, if the item's own did not. @type {(query: string) => {item: Item, alias?: object}[]} */
function find(query) {
  const tests = ranks(query);
  // `nm` writes a version after the name.
  const unversioned = query.match(/^([\w.$]+)@@?[\w.]+$/)?.[1] ?? query;
  // Any part of a mangled name would match too much, so one counts only if the query looks like one.
  const isMangled = /^(_+[ZR]|\?|\*)/.test(query);
  const rankOfName = ({ name, mangled }) => {
    if ((mangled ?? name) === unversioned || mangled === query) return 0;
    const rank = tests.findIndex((test) => test(name) || (isMangled && mangled && test(mangled)));
    return rank < 0 ? tests.length : rank;
  };
  const found = tests.map(() => []);
  for (const items of [report.targets, report.files, report.sections, report.symbols, report.collected_symbols]) {
    for (const item of items) {
      let best = rankOfName(item);
      let alias;
      for (const other of item.aliases ?? []) {
        const rank = rankOfName(other);
        if (rank < best) {
          best = rank;
          alias = other;
        }
      }
      if (best < tests.length) found[best].push({ item, alias });
    }
  }
  const isAbsent = ({ item }) => Boolean(item.level === "collected" || item.isRemoved);
  const presentThenLargestFirst = (a, b) => isAbsent(a) - isAbsent(b) || largestFirst(a.item, b.item);
  return found.flatMap((matches) => matches.sort(presentThenLargestFirst));
}

