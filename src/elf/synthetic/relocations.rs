//! The relocations that the loader applies: those that only add the base address come first, and
//! the others go by symbol, so that it looks each one up once. Those that name the output's own IFUNCs
//! go last, because a resolver may need any of the others.
//!
//! The first kind can run to millions, so they are only counted, and are found again when written.

use std::ops::Range;

use super::Shard;
use super::dynamic_symbols::DynamicSymbols;
use crate::base::par;
use crate::elf::linked::Linked;
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::Relocation;
use crate::elf::program::Program;
use crate::elf::route::{Route, RoutedRelocation};
use crate::elf::scan::{RelativeRelocations, SymbolicRelocation};
use crate::elf::section::SectionFlags;
use crate::elf::select::Selection;
use crate::elf::slots::{DynamicRelocation, Slots};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::graph::SectionId;

const SHARD_RELOCATIONS: u64 = 10_000;

pub struct Relocations {
    class: ElfClass,
    /// The order of the table. Shards count entries through all the lists.
    relative_fixups: Vec<DynamicRelocation>,
    relative_relocations: Vec<RelativeRelocations>,
    /// The second is for IFUNCs.
    symbolic: [Symbolic; 2],
    /// What goes to `.relr.dyn` instead.
    packed_fixups: Vec<DynamicRelocation>,
    packed: Vec<RelativeRelocations>,
    pub writes_text: bool,
    pub is_for_android: bool,
}

struct Symbolic {
    dynamic_relocations: Vec<DynamicRelocation>,
    imports: Vec<SymbolicRelocation>,
}

impl Relocations {
    pub fn plan(program: &Program, selection: &Selection, slots: &Slots) -> Self {
        let results = &selection.needs.results;
        let packs = program.config.dynamic.pack_relative;
        let relative_relocations = results
            .relative_relocations
            .iter()
            .filter(|relative_relocations| selection.is_present(relative_relocations.section));
        let packed: Vec<RelativeRelocations> = relative_relocations
            .clone()
            .filter(|relative_relocations| packs && relative_relocations.aligned > 0)
            .copied()
            .collect();
        let unpacked = |relative_relocations: &RelativeRelocations| RelativeRelocations {
            count: relative_relocations.count - u32::from(packs) * relative_relocations.aligned,
            ..*relative_relocations
        };
        let relative_relocations: Vec<RelativeRelocations> = relative_relocations
            .map(unpacked)
            .filter(|relative_relocations| relative_relocations.count > 0)
            .collect();
        let mut imports: Vec<SymbolicRelocation> =
            results.imports.iter().filter(|import| selection.is_present(import.section)).copied().collect();
        let (relative, mut dynamic_relocations): (_, Vec<DynamicRelocation>) = slots
            .dynamic_relocations
            .iter()
            .partition(|dynamic_relocation| dynamic_relocation.kind == program.arch.info().dynamic.relative);
        let (packed_fixups, relative_fixups) =
            if packs { (relative, Vec::new()) } else { (Vec::new(), relative) };

        let mut written = relative_relocations
            .iter()
            .chain(&packed)
            .map(|relative_relocations| relative_relocations.section)
            .chain(imports.iter().map(|import| import.section));
        let writes_text = program.config.dynamic.allow_text_relocations
            && written.any(|id| !program.sections[id].has_all(SectionFlags::WRITABLE));
        let is_ifunc = |id: SymbolId| program.symbols[id].has_any(SymbolFlags::IFUNC);
        let ifuncs = Symbolic {
            dynamic_relocations: dynamic_relocations
                .extract_if(.., |dynamic_relocation| dynamic_relocation.symbol.is_some_and(is_ifunc))
                .collect(),
            imports: imports.extract_if(.., |import| is_ifunc(import.symbol)).collect(),
        };
        let symbolic = [Symbolic { dynamic_relocations, imports }, ifuncs];
        Self {
            class: program.class,
            relative_fixups,
            relative_relocations,
            symbolic,
            packed_fixups,
            packed,
            writes_text,
            is_for_android: program.config.dynamic.pack_for_android,
        }
    }

    pub fn relative_count(&self) -> u64 {
        self.relative_fixups.len() as u64
            + self
                .relative_relocations
                .iter()
                .map(|relative_relocations| u64::from(relative_relocations.count))
                .sum::<u64>()
    }

    fn symbolic_count(&self) -> usize {
        self.symbolic.iter().map(|list| list.dynamic_relocations.len() + list.imports.len()).sum()
    }

    pub fn size(&self) -> u64 {
        (self.relative_count() + self.symbolic_count() as u64) * self.class.relocation_size()
    }

    pub fn has_packed(&self) -> bool {
        self.packed_fixups.len() + self.packed.len() > 0
    }

    pub fn shards(&self) -> Vec<Shard> {
        let ones = |count| std::iter::repeat_n(1, count);
        let relative_relocations = self
            .relative_relocations
            .iter()
            .map(|relative_relocations| u64::from(relative_relocations.count));
        let counts =
            ones(self.relative_fixups.len()).chain(relative_relocations).chain(ones(self.symbolic_count()));
        Shard::cut(
            counts.map(|count| count * self.class.relocation_size()),
            SHARD_RELOCATIONS * self.class.relocation_size(),
        )
    }

    /// Gives `sink` the relocations that `entries` covers, in the order of the table.
    #[inline]
    pub fn each(
        &self,
        linked: Linked,
        dynamic_symbols: &DynamicSymbols,
        mut entries: Range<usize>,
        mut sink: impl FnMut(Relocation),
    ) {
        let kinds = &linked.program.arch.info().dynamic;
        let mut add = |offset, kind, symbol, addend| sink(Relocation { offset, kind, symbol, addend });
        let of_fixup = |dynamic_relocation: &DynamicRelocation| {
            let symbol = dynamic_relocation.symbol.map_or(0, |id| dynamic_symbols.index_of(id));
            (
                place_of(linked, dynamic_relocation),
                dynamic_relocation.kind,
                symbol,
                linked.value_of(dynamic_relocation.addend) as i64,
            )
        };
        for (offset, kind, symbol, addend) in take(&self.relative_fixups, &mut entries).iter().map(of_fixup) {
            add(offset, kind, symbol, addend);
        }
        for relative_relocations in take(&self.relative_relocations, &mut entries) {
            for (place, RoutedRelocation { symbol, relocation, .. }) in
                relative_places(linked, relative_relocations.section, false)
            {
                add(place, kinds.relative, 0, linked.target(symbol, relocation.addend).unwrap_or(0) as i64);
            }
        }
        for Symbolic { dynamic_relocations, imports } in &self.symbolic {
            for (offset, kind, symbol, addend) in take(dynamic_relocations, &mut entries).iter().map(of_fixup)
            {
                add(offset, kind, symbol, addend);
            }
            for import in take(imports, &mut entries) {
                let place = linked.address(import.section).at(import.offset);
                add(place, import.kind, dynamic_symbols.index_of(import.symbol), import.addend);
            }
        }
    }

    /// The words of `.relr.dyn`. `None` if a script has taken a section's alignment away.
    pub fn pack_relative(&self, linked: Linked) -> Option<Vec<u64>> {
        let Relocations { packed, packed_fixups, .. } = self;
        let places_in = |relative_relocations: &RelativeRelocations| {
            relative_places(linked, relative_relocations.section, true).map(|(place, _)| place)
        };
        let mut places = par::map_runs(packed.len(), 1 << 10, |run| {
            packed[run].iter().flat_map(places_in).collect::<Vec<_>>()
        })
        .concat();
        places.extend(packed_fixups.iter().map(|dynamic_relocation| place_of(linked, dynamic_relocation)));
        par::sort(&mut places);
        places.dedup();
        let misalignment = self.class.word_size() - 1;
        if places.iter().any(|place| place & misalignment != 0) {
            return None;
        }
        Some(encode(self.class, &places))
    }
}

/// The part of `list` that `entries` covers. What is left of them then counts from the next list.
fn take<'a, T>(list: &'a [T], entries: &mut Range<usize>) -> &'a [T] {
    let part = &list[entries.start.min(list.len())..entries.end.min(list.len())];
    *entries = entries.start.saturating_sub(list.len())..entries.end.saturating_sub(list.len());
    part
}

fn place_of(linked: Linked, dynamic_relocation: &DynamicRelocation) -> u64 {
    linked.synthetic_address(dynamic_relocation.synthetic).at(dynamic_relocation.offset)
}

#[inline]
fn relative_places<'a>(
    linked: Linked<'a>,
    id: SectionId,
    is_packed: bool,
) -> impl Iterator<Item = (u64, RoutedRelocation<'a>)> {
    let section = &linked.program.sections[id];
    let address = linked.address(id);
    let packs = linked.program.config.dynamic.pack_relative;
    let is_wanted = move |routed: &RoutedRelocation| {
        routed.route == Route::DynamicRelative
            && is_packed
                == (packs
                    && RelativeRelocations::is_aligned(linked.program.class, section, routed.relocation))
    };
    let uses = linked.program.route_all(section, section.relocations).filter(is_wanted);
    uses.map(move |routed| (address.at(routed.relocation.offset), routed))
}

/// An even word is an address. Each odd word after it is a bitmap, whose other bits stand for the next words.
fn encode(class: ElfClass, mut places: &[u64]) -> Vec<u64> {
    let word_size_log2 = class.word_size().ilog2();
    let bitmap_span = (class.word_bits() - 1) * class.word_size();
    let mut words = Vec::new();
    while let Some(&first) = places.split_off_first() {
        words.push(first);
        let mut base = first.wrapping_add(class.word_size());
        loop {
            let count = places.iter().take_while(|&&place| place.wrapping_sub(base) < bitmap_span).count();
            if count == 0 {
                break;
            }
            let mut bitmap = 1;
            for place in &places[..count] {
                bitmap |= 2 << (place.wrapping_sub(base) >> word_size_log2);
            }
            words.push(bitmap);
            places = &places[count..];
            base = base.wrapping_add(bitmap_span);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_words_name_exactly_the_places() {
        check_packing(ElfClass::Elf64, 8, 63);
        check_packing(ElfClass::Elf32Rel, 4, 31);
    }

    fn check_packing(class: ElfClass, size: u64, bits: u64) {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut next = 0;
            let step = |_| {
                next += size * random.u64(1..=[2, 70, 200][seed as usize % 3]);
                next
            };
            let places: Vec<u64> = (0..300).map(step).collect();
            let mut found = Vec::new();
            let mut base = 0;
            for word in encode(class, &places) {
                if word % 2 == 0 {
                    found.push(word);
                    base = word + size;
                } else {
                    found.extend(
                        (0..bits).filter(|bit| word >> (bit + 1) & 1 != 0).map(|bit| base + size * bit),
                    );
                    base += bits * size;
                }
            }
            assert_eq!(found, places);
        }
    }
}
