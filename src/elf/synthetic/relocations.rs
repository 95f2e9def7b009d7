//! The relocations that the loader applies: those that only add the base address come first, and
//! the others go by symbol, so that it looks each one up once. Those that name the output's own IFUNCs
//! go last, because a resolver may need any of the others.
//!
//! The first kind can run to millions, so they are only counted, and are found again when written.

use std::ops::Range;

use super::Shard;
use super::slots::{Fixup, Slots};
use crate::base::par;
use crate::elf::Linked;
use crate::elf::model::format::{Rela, Relocation, append};
use crate::elf::program::Program;
use crate::elf::route::{Route, Use};
use crate::elf::section::Flags;
use crate::elf::select::{Import, Rebased, Selection};
use crate::elf::symbol::{SymbolId, Traits};
use crate::passes::graph::SectionId;

const SHARD_RELOCATIONS: u64 = 10_000;

pub struct Relocations {
    /// The order of the table. Shards count entries through all the lists.
    relative_fixups: Vec<Fixup>,
    rebased: Vec<Rebased>,
    /// The second is for IFUNCs.
    symbolic: [Symbolic; 2],
    /// What goes to `.relr.dyn` instead.
    packed_fixups: Vec<Fixup>,
    packed: Vec<Rebased>,
    pub writes_text: bool,
    pub is_for_android: bool,
}

struct Symbolic {
    fixups: Vec<Fixup>,
    imports: Vec<Import>,
}

impl Relocations {
    pub fn plan(program: &Program, selection: &Selection, slots: &Slots) -> Self {
        let (notes, packs) = (&selection.needs.notes, program.config.dynamic.pack_relative);
        let rebased = notes.rebased.iter().filter(|rebased| selection.is_present(rebased.section));
        let packed: Vec<Rebased> =
            rebased.clone().filter(|rebased| packs && rebased.aligned > 0).copied().collect();
        let unpacked = |rebased: &Rebased| Rebased {
            count: rebased.count - u32::from(packs) * rebased.aligned,
            ..*rebased
        };
        let rebased: Vec<Rebased> = rebased.map(unpacked).filter(|rebased| rebased.count > 0).collect();
        let mut imports: Vec<Import> =
            notes.imports.iter().filter(|import| selection.is_present(import.section)).copied().collect();
        let (relative, mut fixups): (_, Vec<Fixup>) =
            slots.fixups.iter().partition(|fixup| fixup.kind == program.arch.facts().dynamic.relative);
        let (packed_fixups, relative_fixups) =
            if packs { (relative, Vec::new()) } else { (Vec::new(), relative) };

        let mut written = rebased
            .iter()
            .chain(&packed)
            .map(|rebased| rebased.section)
            .chain(imports.iter().map(|import| import.section));
        let writes_text = program.config.dynamic.allow_text_relocations
            && written.any(|id| !program.sections[id].is(Flags::WRITABLE));
        let is_ifunc = |id: SymbolId| program.symbols[id].is(Traits::IFUNC);
        let ifuncs = Symbolic {
            fixups: fixups.extract_if(.., |fixup| fixup.symbol.is_some_and(is_ifunc)).collect(),
            imports: imports.extract_if(.., |import| is_ifunc(import.symbol)).collect(),
        };
        let symbolic = [Symbolic { fixups, imports }, ifuncs];
        Self {
            relative_fixups,
            rebased,
            symbolic,
            packed_fixups,
            packed,
            writes_text,
            is_for_android: program.config.dynamic.pack_for_android,
        }
    }

    pub fn relative_count(&self) -> u64 {
        self.relative_fixups.len() as u64
            + self.rebased.iter().map(|rebased| u64::from(rebased.count)).sum::<u64>()
    }

    fn symbolic_count(&self) -> usize {
        self.symbolic.iter().map(|list| list.fixups.len() + list.imports.len()).sum()
    }

    pub fn size(&self) -> u64 {
        (self.relative_count() + self.symbolic_count() as u64) * size_of::<Rela>() as u64
    }

    pub fn has_packed(&self) -> bool {
        self.packed_fixups.len() + self.packed.len() > 0
    }

    pub fn shards(&self) -> Vec<Shard> {
        let ones = |count| std::iter::repeat_n(1, count);
        let rebased = self.rebased.iter().map(|rebased| u64::from(rebased.count));
        let counts = ones(self.relative_fixups.len()).chain(rebased).chain(ones(self.symbolic_count()));
        Shard::cut(
            counts.map(|count| count * size_of::<Rela>() as u64),
            SHARD_RELOCATIONS * size_of::<Rela>() as u64,
        )
    }

    pub fn write(&self, linked: Linked, mut entries: Range<usize>, out: &mut Vec<u8>) {
        let (kinds, dynamic_symbols) = (&linked.program.arch.facts().dynamic, &linked.tables.dynamic_symbols);
        let mut add = |offset, kind, symbol, addend| {
            append(out, Rela::from(Relocation { offset, kind, symbol, addend }))
        };
        let of_fixup = |fixup: &Fixup| {
            let symbol = fixup.symbol.map_or(0, |id| dynamic_symbols.index_of(id));
            (place_of(linked, fixup), fixup.kind, symbol, fixup.addend.resolve(linked) as i64)
        };
        for (offset, kind, symbol, addend) in take(&self.relative_fixups, &mut entries).iter().map(of_fixup) {
            add(offset, kind, symbol, addend);
        }
        for rebased in take(&self.rebased, &mut entries) {
            for (place, Use { symbol, relocation, .. }) in rebased_words(linked, rebased.section, false) {
                add(place, kinds.relative, 0, linked.target(symbol, relocation.addend).unwrap_or(0) as i64);
            }
        }
        for Symbolic { fixups, imports } in &self.symbolic {
            for (offset, kind, symbol, addend) in take(fixups, &mut entries).iter().map(of_fixup) {
                add(offset, kind, symbol, addend);
            }
            for import in take(imports, &mut entries) {
                let place = linked.address(import.section).wrapping_add(import.offset);
                add(place, import.kind, dynamic_symbols.index_of(import.symbol), import.addend);
            }
        }
    }
}

/// The part of `list` that `entries` covers. What is left of them then counts from the next list.
fn take<'a, T>(list: &'a [T], entries: &mut Range<usize>) -> &'a [T] {
    let part = &list[entries.start.min(list.len())..entries.end.min(list.len())];
    *entries = entries.start.saturating_sub(list.len())..entries.end.saturating_sub(list.len());
    part
}

fn place_of(linked: Linked, fixup: &Fixup) -> u64 {
    linked.table_address(fixup.table).wrapping_add(fixup.offset)
}

#[inline]
fn rebased_words<'a>(
    linked: Linked<'a>,
    id: SectionId,
    is_packed: bool,
) -> impl Iterator<Item = (u64, Use<'a>)> {
    let (section, address) = (&linked.program.sections[id], linked.address(id));
    let packs = linked.program.config.dynamic.pack_relative;
    let is_wanted = move |used: &Use| {
        used.route == Route::Rebased && is_packed == (packs && Rebased::is_aligned(section, used.relocation))
    };
    let uses = linked.program.uses(section, section.relocations).filter(is_wanted);
    uses.map(move |used| (address.wrapping_add(used.relocation.offset), used))
}

/// The words of `.relr.dyn`. `None` if a script has taken a section's alignment away.
pub fn pack_relative(linked: Linked) -> Option<Vec<u64>> {
    let Relocations { packed, packed_fixups, .. } = &linked.tables.relocations;
    let places_in = |rebased: &Rebased| rebased_words(linked, rebased.section, true).map(|(place, _)| place);
    let mut places = par::map_runs(packed.len(), 1 << 10, |run| {
        packed[run].iter().flat_map(places_in).collect::<Vec<_>>()
    })
    .concat();
    places.extend(packed_fixups.iter().map(|fixup| place_of(linked, fixup)));
    par::sort(&mut places);
    places.dedup();
    places.iter().all(|place| place % 8 == 0).then(|| encode(&places))
}

/// An even word is an address. Each odd word after it has a bit for each of the next 63 words.
fn encode(mut places: &[u64]) -> Vec<u64> {
    let mut words = Vec::new();
    while let Some(&first) = places.split_off_first() {
        words.push(first);
        let mut base = first.wrapping_add(8);
        while let count @ 1.. = places.iter().take_while(|&&place| place.wrapping_sub(base) < 63 * 8).count()
        {
            words.push(
                places[..count].iter().fold(1, |bits, place| bits | 2 << (place.wrapping_sub(base) / 8)),
            );
            (places, base) = (&places[count..], base.wrapping_add(63 * 8));
        }
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn packed_words_name_exactly_the_places() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut next = 0;
            let step = |_| {
                next += 8 * random.u64(1..=[2, 70, 200][seed as usize % 3]);
                next
            };
            let places: Vec<u64> = (0..300).map(step).collect();
            let (mut found, mut base) = (Vec::new(), 0);
            for word in super::encode(&places) {
                if word % 2 == 0 {
                    found.push(word);
                    base = word + 8;
                } else {
                    found.extend((0..63).filter(|bit| word >> (bit + 1) & 1 != 0).map(|bit| base + 8 * bit));
                    base += 63 * 8;
                }
            }
            assert_eq!(found, places);
        }
    }
}
