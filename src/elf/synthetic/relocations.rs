//! The relocations that the loader applies: those that only add the base address come first, and
//! the others go by symbol, so that it looks each one up once. Those that name the output's own IFUNCs
//! go last, because a resolver may need any of the others.
//!
//! The first kind can run to millions, so they are only counted, and are found again when written.

use std::iter::repeat_n;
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
    // The table has these three lists in this order, and shards count entries through all of them.
    /// The relative relocations of synthetic sections, such as the GOT.
    relative_in_synthetic: Vec<DynamicRelocation>,
    relative_in_inputs: Vec<RelativeRelocations>,
    /// The second element has the relocations that name IFUNCs.
    symbolic: [Symbolic; 2],
    // These two lists go to `.relr.dyn` instead.
    packed_in_synthetic: Vec<DynamicRelocation>,
    packed_in_inputs: Vec<RelativeRelocations>,
    pub writes_text: bool,
    pub is_for_android: bool,
}

struct Symbolic {
    in_synthetic: Vec<DynamicRelocation>,
    in_inputs: Vec<SymbolicRelocation>,
}

/// The two tables that a relative relocation may go to.
#[derive(Clone, Copy, PartialEq)]
enum Table {
    Ordinary,
    Packed,
}

impl Relocations {
    pub fn plan(program: &Program, selection: &Selection, slots: &Slots) -> Self {
        let results = &selection.needs.results;
        let packs = program.config.dynamic.pack_relative;
        let mut relative_in_inputs = Vec::new();
        let mut packed_in_inputs = Vec::new();
        for mut in_section in results.relative_relocations.iter().copied() {
            if !selection.is_present(in_section.section) {
                continue;
            }
            // RELR can name only aligned places.
            if packs && in_section.aligned > 0 {
                packed_in_inputs.push(in_section);
                in_section.count -= in_section.aligned;
            }
            if in_section.count > 0 {
                relative_in_inputs.push(in_section);
            }
        }

        let mut relative_in_synthetic = Vec::new();
        let mut packed_in_synthetic = Vec::new();
        let mut symbolic_in_synthetic = Vec::new();
        let relative_kind = program.arch.info().dynamic.relative;
        for &relocation in &slots.dynamic_relocations {
            if relocation.kind != relative_kind {
                symbolic_in_synthetic.push(relocation);
            } else if packs {
                packed_in_synthetic.push(relocation);
            } else {
                relative_in_synthetic.push(relocation);
            }
        }
        let imports = results.imports.iter().filter(|import| selection.is_present(import.section));
        let mut symbolic =
            Symbolic { in_synthetic: symbolic_in_synthetic, in_inputs: imports.copied().collect() };

        let mut written = relative_in_inputs
            .iter()
            .chain(&packed_in_inputs)
            .map(|in_section| in_section.section)
            .chain(symbolic.in_inputs.iter().map(|import| import.section));
        let writes_text = program.config.dynamic.allow_text_relocations
            && written.any(|id| !program.sections[id].has_all(SectionFlags::WRITABLE));
        let is_ifunc = |id: SymbolId| program.symbols[id].has_any(SymbolFlags::IFUNC);
        let ifuncs = Symbolic {
            in_synthetic: symbolic
                .in_synthetic
                .extract_if(.., |relocation| relocation.symbol.is_some_and(is_ifunc))
                .collect(),
            in_inputs: symbolic.in_inputs.extract_if(.., |import| is_ifunc(import.symbol)).collect(),
        };
        Self {
            class: program.class,
            relative_in_synthetic,
            relative_in_inputs,
            symbolic: [symbolic, ifuncs],
            packed_in_synthetic,
            packed_in_inputs,
            writes_text,
            is_for_android: program.config.dynamic.pack_for_android,
        }
    }

    pub fn relative_count(&self) -> u64 {
        let in_inputs: u64 =
            self.relative_in_inputs.iter().map(|in_section| u64::from(in_section.count)).sum();
        self.relative_in_synthetic.len() as u64 + in_inputs
    }

    fn symbolic_count(&self) -> usize {
        self.symbolic.iter().map(|list| list.in_synthetic.len() + list.in_inputs.len()).sum()
    }

    pub fn size(&self) -> u64 {
        (self.relative_count() + self.symbolic_count() as u64) * self.class.relocation_size()
    }

    pub fn has_packed(&self) -> bool {
        !self.packed_in_synthetic.is_empty() || !self.packed_in_inputs.is_empty()
    }

    /// All the relative relocations of an input section count as one entry.
    pub fn shards(&self) -> Vec<Shard> {
        let size = self.class.relocation_size();
        let sizes = repeat_n(size, self.relative_in_synthetic.len())
            .chain(self.relative_in_inputs.iter().map(|in_section| size * u64::from(in_section.count)))
            .chain(repeat_n(size, self.symbolic_count()));
        Shard::cut(sizes, SHARD_RELOCATIONS * size)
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
        let relative_kind = linked.program.arch.info().dynamic.relative;
        let resolve = |relocation: &DynamicRelocation| Relocation {
            offset: place_of(linked, relocation),
            kind: relocation.kind,
            symbol: relocation.symbol.map_or(0, |id| dynamic_symbols.index_of(id)),
            addend: linked.value_of(relocation.addend) as i64,
        };
        for relocation in take(&self.relative_in_synthetic, &mut entries) {
            sink(resolve(relocation));
        }
        for in_section in take(&self.relative_in_inputs, &mut entries) {
            for (place, routed) in relative_places(linked, in_section.section, Table::Ordinary) {
                let target = linked.target(routed.symbol, routed.relocation.addend).unwrap_or(0);
                sink(Relocation { offset: place, kind: relative_kind, symbol: 0, addend: target as i64 });
            }
        }
        for Symbolic { in_synthetic, in_inputs } in &self.symbolic {
            for relocation in take(in_synthetic, &mut entries) {
                sink(resolve(relocation));
            }
            for import in take(in_inputs, &mut entries) {
                sink(Relocation {
                    offset: linked.address(import.section).at(import.offset),
                    kind: import.kind,
                    symbol: dynamic_symbols.index_of(import.symbol),
                    addend: import.addend,
                });
            }
        }
    }

    /// The words of `.relr.dyn`. `None` if a script has taken a section's alignment away.
    pub fn pack_relative(&self, linked: Linked) -> Option<Vec<u64>> {
        let places_in = |in_section: &RelativeRelocations| {
            relative_places(linked, in_section.section, Table::Packed).map(|(place, _)| place)
        };
        let by_run = par::map_runs(self.packed_in_inputs.len(), 1 << 10, |run| {
            self.packed_in_inputs[run].iter().flat_map(places_in).collect::<Vec<_>>()
        });
        let mut places = by_run.concat();
        places.extend(self.packed_in_synthetic.iter().map(|relocation| place_of(linked, relocation)));
        par::sort(&mut places);
        places.dedup();
        let misalignment = self.class.word_size() - 1;
        if places.iter().any(|place| place & misalignment != 0) {
            return None;
        }
        Some(encode(self.class, &places))
    }
}

/// The part of `list` that `entries` covers. Afterwards, `entries` counts from the start of the next list.
fn take<'a, T>(list: &'a [T], entries: &mut Range<usize>) -> &'a [T] {
    let part = &list[entries.start.min(list.len())..entries.end.min(list.len())];
    *entries = entries.start.saturating_sub(list.len())..entries.end.saturating_sub(list.len());
    part
}

fn place_of(linked: Linked, dynamic_relocation: &DynamicRelocation) -> u64 {
    linked.synthetic_address(dynamic_relocation.synthetic).at(dynamic_relocation.offset)
}

/// The relative relocations of a section that go to `table`, each with its place.
#[inline]
fn relative_places<'a>(
    linked: Linked<'a>,
    id: SectionId,
    table: Table,
) -> impl Iterator<Item = (u64, RoutedRelocation<'a>)> {
    let section = &linked.program.sections[id];
    let address = linked.address(id);
    let packs = linked.program.config.dynamic.pack_relative;
    let is_wanted = move |routed: &RoutedRelocation| {
        if routed.route != Route::DynamicRelative {
            return false;
        }
        let is_packed =
            packs && RelativeRelocations::is_aligned(linked.program.class, section, routed.relocation);
        is_packed == (table == Table::Packed)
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
