//! Functions and variables that changed, came, went or swapped places.

use super::findings::{Cause, SORT_INPUTS};
use super::lists::swapped;
use super::moves::Moves;
use super::references::References;
use crate::analysis::wording;
use crate::base::par;
use crate::demangle::demangle;
use crate::inspect::image::{Image, Symbol};

/// The symbols of two images, matched up.
pub struct Symbols<'a> {
    a: &'a Image<'a>,
    b: &'a Image<'a>,
    /// For each of A's symbols, B's.
    partners: Vec<Option<usize>>,
    only_in_b: Vec<usize>,
}

impl<'a> Symbols<'a> {
    pub fn pair(a: &'a Image<'a>, b: &'a Image<'a>) -> Self {
        let mut partners = vec![None; a.symbols.len()];
        let mut only_in_b = Vec::from_iter(0..b.symbols.len());
        // Local symbols may share a name, and then their source file or their order tells them apart.
        // What is left and has kept its place and size was renamed.
        type Key = for<'s> fn(&Symbol<'s>) -> (&'s [u8], &'s [u8], u64, u64);
        let keys: [Key; 3] = [
            |symbol| (symbol.name, symbol.source, 0, 0),
            |symbol| (symbol.name, &[], 0, 0),
            |symbol| (&[], &[], symbol.address, symbol.size),
        ];
        for key in keys {
            let mut waiting = par::Map::<_, Vec<usize>>::default();
            for &index in only_in_b.iter().rev() {
                waiting.entry(key(&b.symbols[index])).or_default().push(index);
            }
            for (symbol, partner) in
                a.symbols.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none())
            {
                *partner = waiting.get_mut(&key(symbol)).and_then(Vec::pop);
            }
            only_in_b = waiting.into_values().flatten().collect();
            only_in_b.sort_unstable();
        }
        Self { a, b, partners, only_in_b }
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, &'a Symbol<'a>, &'a Symbol<'a>)> {
        let partners = self.partners.iter().enumerate();
        partners.filter_map(|(index, partner)| {
            Some((index, &self.a.symbols[index], &self.b.symbols[(*partner)?]))
        })
    }

    pub fn moved(&self) -> usize {
        self.pairs().filter(|(_, a, b)| a.address != b.address).count()
    }

    /// The longest row of symbols that have all moved, and what comes just before it.
    pub fn largest_move(&self) -> Option<String> {
        let pairs = Vec::from_iter(self.pairs().map(|(_, a, b)| (a, b)));
        let distance = |(a, b): &(&Symbol, &Symbol)| b.address.wrapping_sub(a.address);
        let mut before = None;
        let rows = pairs.chunk_by(|one, next| (distance(one) == 0) == (distance(next) == 0));
        let rows = rows.map(|row| (row, std::mem::replace(&mut before, row.last())));
        let (row, before) =
            rows.filter(|(row, _)| distance(&row[0]) != 0).max_by_key(|(row, _)| row.len())?;
        let first = row[0].0;
        let place = match before.filter(|(a, _)| a.section == first.section) {
            Some((a, _)) => format!("after {}", demangle(a.name)),
            None => format!("before {}", self.a.sections[first.section].name),
        };
        let growth = before.filter(|(a, b)| a.section == first.section && a.size != b.size);
        let cause = growth
            .map_or(format!("a change {place}"), |(a, _)| format!("the change in {}", demangle(a.name)));
        Some(format!("{cause} moved the most, {}", wording::count(row.len(), "symbol")))
    }

    pub fn order(&self) -> Option<Cause> {
        let message = |first, second| format!("{first} comes before {second} in A, and after it in B");
        if let Some((first, second)) = swapped(&self.a.sources, &self.b.sources) {
            let [first, second] = [first, second].map(|name| String::from_utf8_lossy(name).into_owned());
            return Some(Cause::new("order", message(first, second)).cure(SORT_INPUTS));
        }
        // A folded function goes wherever its twin is, so only those with an address of their own count.
        let is_alone = |image: &Image, symbol: &Symbol| {
            let end = image.symbols_up_to(symbol.section, symbol.address);
            end < 2 || image.symbols[end - 2].address != symbol.address
        };
        let functions =
            self.pairs().filter(|(_, a, b)| a.is_function && is_alone(self.a, a) && is_alone(self.b, b));
        let functions: Vec<_> = functions.map(|(_, a, b)| (a, b)).collect();
        let [(first, _), (second, _)] = functions.array_windows().find(|[(a1, b1), (a2, b2)]| {
            a1.section == a2.section && b1.section == b2.section && b1.address > b2.address
        })?;
        let cure = "sort the list of inputs, and use the same profile or ordering file";
        Some(Cause::new("order", message(demangle(first.name), demangle(second.name))).cure(cure))
    }

    /// `explained` holds those of A's symbols whose change has been reported already.
    pub fn changes(&self, explained: &par::Set<usize>) -> Vec<Cause> {
        let moves = Moves::new(self.a, self.b, &self.partners);
        let references = References::new(self.a, self.b, &self.partners, &moves);
        let mut pairs: Vec<_> = self.pairs().filter(|(index, ..)| !explained.contains(index)).collect();
        let renamed = pairs.iter().filter(|(_, a, b)| a.name != b.name).map(|(_, a, b)| {
            let [old, new] = [a.name, b.name].map(String::from_utf8_lossy);
            Cause::new("name", format!("{old} in A is {new} in B"))
                .cure("if the name is generated, fix its seed: -frandom-seed, or rustc's -C metadata")
        });
        let renamed: Vec<_> = renamed.collect();
        // Aliases, such as a constructor's two names, are one finding.
        pairs.dedup_by_key(|(_, a, b)| (a.section, a.address, a.size, b.address, b.size));
        let changed = par::map(&pairs, |(_, a, b)| Some(cause(a, &change(&moves, &references, a, b)?)));
        let mut causes: Vec<_> = changed.into_iter().flatten().collect();
        for (symbol, partner) in self.a.symbols.iter().zip(&self.partners) {
            if partner.is_none() {
                causes.push(unpaired(symbol, self.a, self.b, "A"));
            }
        }
        for &index in &self.only_in_b {
            causes.push(unpaired(&self.b.symbols[index], self.b, self.a, "B"));
        }
        causes.sort_by_key(|cause| cause.kind != "function");
        causes.extend(renamed);
        causes
    }
}

/// How a symbol of A differs from its partner, if it does.
fn change(moves: &Moves, references: &References, a: &Symbol, b: &Symbol) -> Option<String> {
    if a.size == b.size {
        return match moves.first_real_difference(a, b) {
            Some(offset) => Some(format!("differs at byte {offset}")),
            None => Some(format!("refers to something else at byte {}", references.first_redirected(a, b)?)),
        };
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

/// For a symbol of `own`, which is called `side`, that has no partner in `other`.
fn unpaired(symbol: &Symbol, own: &Image, other: &Image, side: &str) -> Cause {
    if !other.sizeless.contains(symbol.name) {
        if !own.has_symbol_table() {
            // A stripped file shows only its exports.
            cause(symbol, &format!("is exported only by {side}"))
        } else if has_same_bytes_unnamed(symbol, own, other) {
            cause(symbol, &format!("has a name only in {side}"))
        } else {
            cause(symbol, &format!("is only in {side}"))
        }
    } else if symbol.size == 0 {
        cause(symbol, &format!("has a type only in {side}"))
    } else {
        cause(symbol, &format!("has a size only in {side}"))
    }
}

/// Whether `other` has the symbol's bytes at its address, in a section of the same size, and no name for them.
fn has_same_bytes_unnamed(symbol: &Symbol, own: &Image, other: &Image) -> bool {
    let Some(index) = other.section_at(symbol.address) else { return false };
    let [here, there] = [&own.sections[symbol.section], &other.sections[index]];
    (&here.name, here.address, here.size) == (&there.name, there.address, there.size)
        && other.symbol_at(index, symbol.address).is_none()
        && there.bytes_from(symbol.address).starts_with(own.bytes_of(symbol))
}

fn cause(symbol: &Symbol, how: &str) -> Cause {
    Cause::new(
        if symbol.is_function { "function" } else { "data" },
        format!("{} {how}", demangle(symbol.name)),
    )
}
