//! Fills in each file's symbols from the claims.

use object::elf;

use super::{Policy, Symbol, SymbolId, Symbols, Traits, computed, versioned};
use crate::base::diag::Result;
use crate::base::ids::{Column, Id, Spans};
use crate::base::par::{self, Slot};
use crate::elf::arch::Facts as Machine;
use crate::elf::file::{File, FileId, FileList, Home};
use crate::elf::model::format::LE;
use crate::elf::options::Config;
use crate::elf::placement::Placement;
use crate::elf::resolve::{Claim, Facts, Resolution, Strength};
use crate::elf::script::scripts::Scripts;
use crate::elf::section::{Class, Flags, NO_SECTION, Sections};

/// All that symbols are made from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub config: &'a Config,
    pub machine: &'a Machine,
    pub scripts: &'a Scripts,
    pub files: &'a FileList,
    pub resolution: &'a Resolution,
    pub sections: &'a Sections,
    pub placement: &'a Placement,
    pub policy: &'a Policy,
}

/// Also gives the strong definitions that lost to another.
pub fn build(sources: Sources) -> Result<(Symbols, Vec<SymbolId>)> {
    let Sources { files, resolution, .. } = sources;
    let count =
        |(id, file): (FileId, &File)| if resolution.loaded.contains(id) { file.symbols.len() } else { 0 };
    let spans = Spans::new("symbols", files.entries().map(count))?;
    let mut all = Column::zeroed(spans.total());
    let found = par::map_slices(&mut all, spans.starts(), |index, records| {
        let (id, file) = (FileId::new(index), &files[FileId::new(index)]);
        let is_excluded = sources.policy.excludes(file);
        Builder { sources, spans: &spans, id, file, is_excluded, found: Found::default() }.fill(records)
    });
    let found: Vec<Found> = found.into_iter().collect::<Result<_>>()?;
    let mut symbols = Symbols {
        all,
        spans,
        exports: found.iter().flat_map(|found| &found.exports).copied().collect(),
        externals: found.iter().flat_map(|found| &found.externals).copied().collect(),
        computed: Vec::new(),
        assigned: Default::default(),
        provided: Default::default(),
        versions: sources.policy.versions(),
    };
    computed::define(&mut symbols, sources);
    let mut duplicates: Vec<SymbolId> = found.into_iter().flat_map(|found| found.duplicates).collect();
    duplicates.extend(versioned::bind(&mut symbols, sources)?);
    let Symbols { all, exports, externals, .. } = &mut symbols;
    externals.retain(|&id| all[id].definition == id && all[id].is(Traits::UNDEFINED | Traits::SHARED));
    exports.retain(|&(id, _)| all[id].is(Traits::EXPORTED));
    spread_definitions(&mut symbols, files);
    Ok((symbols, duplicates))
}

/// Copies each definition to the objects that mention it, so that a relocation need not leave its file's
/// records. Here the cache misses overlap, and there they would not.
fn spread_definitions(Symbols { all, spans, .. }: &mut Symbols, files: &FileList) {
    // A round's copies are made before any is stored, and are few enough to stay in the cache.
    const FILES_IN_A_ROUND: usize = 512;
    for first in (0..files.len()).step_by(FILES_IN_A_ROUND) {
        let round = first..files.len().min(first + FILES_IN_A_ROUND);
        let copies = par::map_range(round.clone(), |index| {
            let (file, own) = (&files[FileId::new(index)], &(**all)[spans.range(FileId::new(index))]);
            let globals = own.get(file.first_global..).filter(|_| !file.is_library()).unwrap_or_default();
            globals.iter().map(|mention| all[mention.definition]).collect::<Vec<_>>()
        });
        let starts = &spans.starts()[round.start..=round.end];
        par::map_slices(&mut (**all)[starts[0] as usize..], starts, |nth, own| {
            let locals = own.len() - copies[nth].len();
            own[locals..].copy_from_slice(&copies[nth]);
        });
    }
}

#[derive(Default)]
struct Found {
    exports: Vec<(SymbolId, u16)>,
    externals: Vec<SymbolId>,
    duplicates: Vec<SymbolId>,
}

struct Builder<'a> {
    sources: Sources<'a>,
    spans: &'a Spans<FileId, SymbolId>,
    id: FileId,
    file: &'a File,
    is_excluded: bool,
    found: Found,
}

impl Builder<'_> {
    fn fill(mut self, records: &mut [Symbol]) -> Result<Found> {
        let _span = tracing::trace_span!("symbols").entered();
        if records.is_empty() {
            return Ok(self.found);
        }
        let Resolution { names, claims, .. } = self.sources.resolution;
        let slots = &names.by_file[self.id].slots;
        for (index, record) in records.iter_mut().enumerate().take(self.file.first_global) {
            *record = if self.file.is_library() {
                self.nowhere(index, Traits::ABSOLUTE)
            } else {
                self.locate(index)?
            };
        }
        for (index, slot) in self.file.globals().zip(claims.prefetching(slots)) {
            match claims.best(slot) {
                Some(claim) if (claim.file, claim.symbol) == (self.id, index) => {
                    records[index] = self.define(index, slot, claim)?;
                }
                Some(claim) => {
                    records[index].definition = self.spans.id(claim.file, claim.symbol);
                    if claim.strength == Strength::Strong && self.is_duplicate(index, claim) {
                        self.found.duplicates.push(self.spans.id(self.id, index));
                    }
                }
                None => records[index] = self.nowhere(index, Traits::UNDEFINED),
            }
        }
        Ok(self.found)
    }

    fn nowhere(&self, index: usize, traits: Traits) -> Symbol {
        Symbol { definition: self.spans.id(self.id, index), traits, section: NO_SECTION, value: 0 }
    }

    /// The record that an object's entry describes, apart from what other files say of its name.
    #[inline]
    fn locate(&self, index: usize) -> Result<Symbol> {
        let (entry, Sources { sections, placement, .. }) = (&self.file.symbols[index], self.sources);
        let value = entry.st_value.get(LE);
        let section = match self.file.home(index) {
            Home::Section(section) => sections.by_file[self.id].ids.get(section).copied(),
            Home::Undefined if index != 0 => return Ok(self.nowhere(index, Traits::UNDEFINED)),
            Home::Undefined | Home::Absolute => {
                return Ok(Symbol { value, ..self.nowhere(index, Traits::ABSOLUTE) });
            }
            Home::Common => None,
        };
        let section =
            section.ok_or_else(|| self.file.damaged(format_args!("symbol {index} is in no section")))?;
        let mut traits = match entry.st_type() {
            elf::STT_SECTION => Traits::SECTION,
            elf::STT_GNU_IFUNC => Traits::IFUNC,
            _ => Traits::empty(),
        };
        if section == NO_SECTION || placement.is_discarded(section) {
            return Ok(self.nowhere(index, Traits::DISCARDED | (traits & Traits::SECTION)));
        }
        traits.set(
            Traits::AMONG_FRAMES,
            sections[section].class == Class::Frames && !self.sources.config.output.relocatable,
        );
        traits.set(Traits::MERGED, sections[section].is(Flags::MERGED));
        traits.set(Traits::THREAD_LOCAL, sections[section].is(Flags::THREAD_LOCAL));
        Ok(Symbol { definition: self.spans.id(self.id, index), traits, section, value })
    }

    #[inline]
    fn define(&mut self, index: usize, slot: Slot, claim: Claim) -> Result<Symbol> {
        let (entry, policy, known) = (&self.file.symbols[index], self.sources.policy, traits_of(claim.facts));
        let mut symbol = match claim.strength {
            Strength::Weak | Strength::Strong => self.locate(index)?,
            Strength::Common => self.common(index, slot),
            Strength::Shared if !known.intersects(Traits::HIDDEN | Traits::PROTECTED) => {
                self.nowhere(index, shared_traits(entry.st_type()))
            }
            // The group that was kept lacks a symbol which this copy defines.
            Strength::Reference
                if self.file.home(index) != Home::Undefined && !known.contains(Traits::REQUIRED) =>
            {
                self.nowhere(index, Traits::DISCARDED)
            }
            _ => self.nowhere(index, policy.for_undefined(known)),
        };
        symbol.traits |= known;
        if symbol.is(Traits::UNDEFINED | Traits::SHARED) {
            self.found.externals.extend(known.contains(Traits::IN_OBJECT).then_some(symbol.definition));
        } else if !symbol.is(Traits::DISCARDED) {
            let known = if self.is_excluded { known | Traits::LOCALIZED } else { known };
            let (traits, version) =
                policy.for_definition(known, entry.st_info, || self.file.symbol_name(index));
            symbol.traits |= traits;
            self.found.exports.extend(symbol.is(Traits::EXPORTED).then_some((symbol.definition, version)));
        }
        Ok(symbol)
    }

    fn common(&self, index: usize, slot: Slot) -> Symbol {
        let section = self.sources.sections.commons[&slot];
        let mut traits = Traits::empty();
        traits.set(Traits::DISCARDED, self.sources.placement.is_discarded(section));
        traits.set(Traits::THREAD_LOCAL, self.sources.sections[section].is(Flags::THREAD_LOCAL));
        Symbol { section, ..self.nowhere(index, traits) }
    }

    #[inline]
    fn is_duplicate(&self, index: usize, winner: Claim) -> bool {
        let (entry, other) = (&self.file.symbols[index], &self.sources.files[winner.file]);
        let is_same_place = || {
            other.symbols[winner.symbol].st_value == entry.st_value
                && other.home(winner.symbol) == self.file.home(index)
        };
        entry.st_bind() == elf::STB_GLOBAL
            && !self.file.is_library()
            && match self.file.home(index) {
                Home::Undefined | Home::Common => false,
                Home::Absolute => !is_same_place(),
                // `.symver f, f@@V` leaves one definition under both names.
                Home::Section(_) if winner.file == self.id && is_same_place() => false,
                Home::Section(section) => {
                    self.sources.sections.by_file[self.id].ids.get(section) != Some(&NO_SECTION)
                }
            }
    }
}

pub(super) fn shared_traits(kind: u8) -> Traits {
    Traits::SHARED
        | Traits::PREEMPTIBLE
        | if kind == elf::STT_TLS { Traits::THREAD_LOCAL } else { Traits::empty() }
}

#[inline]
fn traits_of(facts: Facts) -> Traits {
    let mut traits = Traits::empty();
    traits.set(Traits::IN_OBJECT, facts.contains(Facts::IN_OBJECT));
    traits.set(Traits::IN_LIBRARY, facts.contains(Facts::IN_LIBRARY));
    traits.set(Traits::REQUIRED, facts.contains(Facts::REQUIRED));
    traits.set(Traits::HIDDEN, facts.contains(Facts::HIDDEN));
    traits.set(Traits::PROTECTED, facts.contains(Facts::PROTECTED));
    traits
}
