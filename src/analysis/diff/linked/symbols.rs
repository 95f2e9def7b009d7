//! Functions and variables that changed, came, went or swapped places.

use super::moves::Moves;
use super::origins::Origins;
use super::references::References;
use crate::analysis::diff::findings::{Cause, SORT_INPUTS};
use crate::analysis::diff::lists::{describe_swap, swapped};
use crate::analysis::wording;
use crate::base::par;
use crate::demangle::demangle;
use crate::inspect::image::{Image, Symbol};

/// The symbols of two images, matched up.
pub struct Symbols<'a> {
    a: &'a Image<'a>,
    b: &'a Image<'a>,
    /// For each of A's symbols, the index of the same symbol in B.
    partners: Vec<Option<usize>>,
    only_in_b: Vec<usize>,
}

/// What two symbols must have in common to be taken for one.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    NameAndSource(&'a [u8], &'a [u8]),
    Name(&'a [u8]),
    Place { address: u64, size: u64 },
}

/// The keys that are tried in turn. Local symbols may share a name, and then their source file or their order tells
/// them apart. A symbol that is left over and has kept its place was renamed.
const KEYS: [for<'a> fn(&Symbol<'a>) -> Key<'a>; 3] = [
    |symbol| Key::NameAndSource(symbol.name, symbol.source),
    |symbol| Key::Name(symbol.name),
    |symbol| Key::Place { address: symbol.address, size: symbol.size },
];

/// One symbol in both images.
struct Pair<'a> {
    index_in_a: usize,
    a: &'a Symbol<'a>,
    b: &'a Symbol<'a>,
}

impl Pair<'_> {
    fn has_moved(&self) -> bool {
        self.a.address != self.b.address
    }
}

impl<'a> Symbols<'a> {
    pub fn pair(a: &'a Image<'a>, b: &'a Image<'a>) -> Self {
        let mut partners = vec![None; a.symbols.len()];
        let mut only_in_b = Vec::from_iter(0..b.symbols.len());
        for key in KEYS {
            let mut waiting = par::Map::<_, Vec<usize>>::default();
            for &index in only_in_b.iter().rev() {
                waiting.entry(key(&b.symbols[index])).or_default().push(index);
            }
            for (symbol, partner) in a.symbols.iter().zip(&mut partners) {
                if partner.is_none() {
                    *partner = waiting.get_mut(&key(symbol)).and_then(Vec::pop);
                }
            }
            only_in_b = waiting.into_values().flatten().collect();
            only_in_b.sort_unstable();
        }
        Self { a, b, partners, only_in_b }
    }

    fn pairs(&self) -> impl Iterator<Item = Pair<'a>> {
        self.partners.iter().enumerate().filter_map(|(index_in_a, &partner)| {
            Some(Pair { index_in_a, a: &self.a.symbols[index_in_a], b: &self.b.symbols[partner?] })
        })
    }

    pub fn count_moved(&self) -> usize {
        self.pairs().filter(Pair::has_moved).count()
    }

    /// Describes the longest run of symbols that have all moved, by what comes just before it.
    pub fn largest_move(&self) -> Option<String> {
        let pairs: Vec<_> = self.pairs().collect();
        let mut longest = 0..0;
        let mut start = 0;
        for run in pairs.chunk_by(|one, next| one.has_moved() == next.has_moved()) {
            if run[0].has_moved() && run.len() >= longest.len() {
                longest = start..start + run.len();
            }
            start += run.len();
        }
        if longest.is_empty() {
            return None;
        }
        let section = pairs[longest.start].a.section;
        let cause = match pairs[..longest.start].last() {
            Some(Pair { a, b, .. }) if a.section == section && a.size != b.size => {
                format!("the change in {}", demangle(a.name))
            }
            Some(Pair { a, .. }) if a.section == section => format!("a change after {}", demangle(a.name)),
            _ => format!("a change before {}", self.a.sections[section].name),
        };
        Some(format!("{cause} moved the most, {}", wording::count(longest.len(), "symbol")))
    }

    /// Finds two source files, or else two functions, that have swapped places.
    pub fn order(&self) -> Option<Cause> {
        if let Some((first, second)) = swapped(&self.a.sources, &self.b.sources) {
            let message = describe_swap(String::from_utf8_lossy(first), String::from_utf8_lossy(second));
            return Some(Cause::new("order", message).cure(SORT_INPUTS));
        }
        // A folded function goes wherever its twin is, so only those with an address of their own count.
        let counts = |pair: &Pair| {
            pair.a.is_function && has_own_address(self.a, pair.a) && has_own_address(self.b, pair.b)
        };
        let functions: Vec<_> = self.pairs().filter(counts).collect();
        for [first, second] in functions.array_windows() {
            let share_sections = first.a.section == second.a.section && first.b.section == second.b.section;
            if share_sections && first.b.address > second.b.address {
                let message = describe_swap(demangle(first.a.name), demangle(second.a.name));
                let cure = "sort the list of inputs, and use the same profile or ordering file";
                return Some(Cause::new("order", message).cure(cure));
            }
        }
        None
    }

    /// `explained` holds those of A's symbols whose change has been reported already.
    pub fn changes(&self, explained: &par::Set<usize>, [in_a, in_b]: &[Origins; 2]) -> Vec<Cause> {
        let moves = Moves::new(self.a, self.b, &self.partners);
        let references = References::new(self.a, self.b, &self.partners, &moves);
        let mut pairs: Vec<_> = self.pairs().filter(|pair| !explained.contains(&pair.index_in_a)).collect();
        let renamed: Vec<_> = pairs.iter().filter(|pair| pair.a.name != pair.b.name).map(renaming).collect();
        // Aliases, such as a constructor's two names, are one finding.
        pairs.dedup_by_key(|Pair { a, b, .. }| (a.section, a.address, a.size, b.address, b.size));
        let changes = par::map(&pairs, |pair| change(&moves, &references, pair.a, pair.b));
        let mut causes = Vec::new();
        for (pair, how) in pairs.iter().zip(changes) {
            causes.extend(how.map(|how| cause(pair.a, &how, in_a)));
        }
        for (symbol, partner) in self.a.symbols.iter().zip(&self.partners) {
            if partner.is_none() {
                causes.push(cause(symbol, &unpaired(symbol, self.a, self.b, "A"), in_a));
            }
        }
        for &index in &self.only_in_b {
            let symbol = &self.b.symbols[index];
            causes.push(cause(symbol, &unpaired(symbol, self.b, self.a, "B"), in_b));
        }
        causes.sort_by_key(|cause| cause.kind != "function");
        causes.extend(renamed);
        causes
    }
}

fn has_own_address(image: &Image, symbol: &Symbol) -> bool {
    let up_to_here = &image.symbols[..image.symbols_up_to(symbol.section, symbol.address)];
    match up_to_here {
        [.., last_but_one, _] => last_but_one.address != symbol.address,
        _ => true,
    }
}

fn renaming(pair: &Pair) -> Cause {
    let old = String::from_utf8_lossy(pair.a.name);
    let new = String::from_utf8_lossy(pair.b.name);
    Cause::new("name", format!("{old} in A is {new} in B"))
        .cure("if the name is generated, fix its seed: -frandom-seed, or rustc's -C metadata")
}

/// How a symbol of A differs from its partner, if it does.
fn change(moves: &Moves, references: &References, a: &Symbol, b: &Symbol) -> Option<String> {
    if a.size == b.size {
        if let Some(offset) = moves.first_real_difference(a, b) {
            return Some(format!("differs at byte {offset}"));
        }
        let offset = references.first_redirected(a, b)?;
        return Some(format!("refers to something else at byte {offset}"));
    }
    if a.size == 0 || b.size == 0 {
        // Zero means that the size is not known, so the other's has to do for both.
        let size = a.size.max(b.size);
        let side = if a.size == 0 { "B" } else { "A" };
        return Some(match moves.first_real_difference(&Symbol { size, ..*a }, &Symbol { size, ..*b }) {
            Some(offset) => format!("differs at byte {offset}, and has a size only in {side}"),
            None => format!("has a size only in {side}"),
        });
    }
    let verb = if b.size > a.size { "grew" } else { "shrank" };
    Some(format!(
        "{verb} by {}, from {} to {}",
        wording::count(a.size.abs_diff(b.size), "byte"),
        a.size,
        b.size
    ))
}

/// Describes a symbol of `own`, which is called `side`, that has no partner in `other`.
fn unpaired(symbol: &Symbol, own: &Image, other: &Image, side: &str) -> String {
    let how = if other.sizeless.contains(symbol.name) {
        if symbol.size == 0 { "has a type only in" } else { "has a size only in" }
    } else if !own.has_symbol_table() {
        // A stripped file shows only its exports.
        "is exported only by"
    } else if has_same_bytes_unnamed(symbol, own, other) {
        "has a name only in"
    } else {
        "is only in"
    };
    format!("{how} {side}")
}

/// Whether `other` has the symbol's bytes at its address, in a section of the same size, and no name for them.
fn has_same_bytes_unnamed(symbol: &Symbol, own: &Image, other: &Image) -> bool {
    let Some(index) = other.section_at(symbol.address) else { return false };
    let here = &own.sections[symbol.section];
    let there = &other.sections[index];
    (&here.name, here.address, here.size) == (&there.name, there.address, there.size)
        && other.symbol_at(index, symbol.address).is_none()
        && there.bytes_from(symbol.address).starts_with(own.bytes_of(symbol))
}

fn cause(symbol: &Symbol, how: &str, origins: &Origins) -> Cause {
    let kind = if symbol.is_function { "function" } else { "data" };
    let mut message = format!("{} {how}", demangle(symbol.name));
    if let Some(object) = origins.of_symbol(symbol) {
        message += &format!(", from {object}");
    }
    Cause::new(kind, message)
}
