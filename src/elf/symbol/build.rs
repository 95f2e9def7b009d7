//! Fills in each file's symbols from the definitions that won.

use object::elf;

use super::policy::SymbolInfo;
use super::{Symbol, SymbolFlags, SymbolId, SymbolInputs, Symbols, computed, versioned};
use crate::base::diag::Result;
use crate::base::ids::{self, Spans};
use crate::base::par::{self, KeyId, Map, Set};
use crate::elf::file::{File, FileList, SymbolPlace};
use crate::elf::model::record::SymbolRecord;
use crate::elf::resolve::{MentionFlags, Resolution, Strength, Winner, old_versions, split_version};
use crate::elf::section::{Class, NO_SECTION, SectionFlags};
use crate::passes::graph::FileId;

/// Returns the symbols, and the strong definitions that lost to another.
pub fn build<'a>(sources: SymbolInputs<'_, 'a>) -> Result<(Symbols<'a>, Vec<SymbolId>)> {
    let SymbolInputs { files, resolution, .. } = sources;
    let count =
        |(id, file): (FileId, &File)| if resolution.loaded.contains(id) { file.symbols.len() } else { 0 };
    let spans = Spans::new("symbols", files.iter_enumerated().map(count))?;
    let mut all = ids::zeroed(spans.total());
    let names = sources.config.symbols.undefined.iter().chain(&sources.scripts.externs);
    let named_by_u: Set<KeyId> = names.filter_map(|name| resolution.names.find(name)).collect();
    let found = par::map_slices(&mut all.raw, spans.starts(), |index, records| {
        let id = FileId::new(index);
        let file = &files[id];
        let builder = Builder {
            sources,
            spans: &spans,
            id,
            file,
            named_by_u: &named_by_u,
            is_excluded: sources.policy.excludes(file),
            found: Found::default(),
        };
        builder.fill(records)
    });
    let found: Vec<Found> = found.into_iter().collect::<Result<_>>()?;
    let mut symbols = Symbols {
        all,
        spans,
        exports: found.iter().flat_map(|found| &found.exports).copied().collect(),
        externals: found.iter().flat_map(|found| &found.externals).copied().collect(),
        partly_thread_local: found.iter().flat_map(|found| &found.partly_thread_local).copied().collect(),
        computed: Vec::new(),
        assigned: Default::default(),
        provided: Default::default(),
        versions: sources.policy.versions(),
    };
    computed::define(&mut symbols, sources);
    let mut duplicates: Vec<SymbolId> = found.into_iter().flat_map(|found| found.duplicates).collect();
    duplicates.extend(versioned::bind(&mut symbols, sources)?);
    let Symbols { all, exports, externals, .. } = &mut symbols;
    externals.retain(|&id| {
        all[id].definition == id && all[id].has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED)
    });
    exports.retain(|&(id, _)| all[id].has_any(SymbolFlags::EXPORTED));
    spread_definitions(&mut symbols, files);
    Ok((symbols, duplicates))
}

/// Copies each definition to the objects that mention it, so that a relocation need not leave its file's
/// records. Here the cache misses overlap, and there they would not.
fn spread_definitions<'a>(Symbols { all, spans, .. }: &mut Symbols<'a>, files: &FileList<'a>) {
    // A round's copies are made before any is stored, and are few enough to stay in the cache.
    const FILES_IN_A_ROUND: usize = 512;
    for first in (0..files.len()).step_by(FILES_IN_A_ROUND) {
        let round = first..files.len().min(first + FILES_IN_A_ROUND);
        let copies = par::map_range(round.clone(), |index| {
            let file = &files[FileId::new(index)];
            let file_symbols = &all.raw[spans.range(FileId::new(index))];
            if file.is_library() {
                return Vec::new();
            }
            let globals = file_symbols.get(file.first_global..).unwrap_or_default();
            globals.iter().map(|mention| all[mention.definition]).collect()
        });
        let starts = &spans.starts()[round.start..=round.end];
        par::map_slices(&mut all.raw[starts[0] as usize..], starts, |position, file_symbols| {
            let locals = file_symbols.len() - copies[position].len();
            file_symbols[locals..].copy_from_slice(&copies[position]);
        });
    }
}

/// One file's share of the lists in [`Symbols`].
#[derive(Default)]
struct Found {
    exports: Vec<(SymbolId, u16)>,
    externals: Vec<SymbolId>,
    duplicates: Vec<SymbolId>,
    partly_thread_local: Vec<SymbolId>,
}

struct Builder<'b, 'a> {
    sources: SymbolInputs<'b, 'a>,
    spans: &'b Spans<FileId, SymbolId>,
    id: FileId,
    file: &'b File<'a>,
    /// The names that `-u` or a script's `EXTERN` gives.
    named_by_u: &'b Set<KeyId>,
    /// `--exclude-libs` names the file's archive.
    is_excluded: bool,
    found: Found,
}

impl Builder<'_, '_> {
    fn fill(mut self, records: &mut [Symbol]) -> Result<Found> {
        let _span = tracing::trace_span!("symbols").entered();
        if records.is_empty() {
            return Ok(self.found);
        }
        let Resolution { names, definitions, .. } = self.sources.resolution;
        let key_ids = &names.by_file[self.id].key_ids;
        for (index, record) in records.iter_mut().enumerate().take(self.file.first_global) {
            *record = if self.file.is_library() {
                self.without_section(index, SymbolFlags::ABSOLUTE)
            } else {
                self.locate(index)?
            };
        }
        let mut suspects = Vec::new();
        for (index, key_id) in self.file.globals().zip(definitions.prefetching(key_ids)) {
            match definitions.best(key_id) {
                Some(winner) if (winner.file, winner.symbol) == (self.id, index) => {
                    records[index] = self.define(index, key_id, winner)?;
                }
                Some(winner) => {
                    records[index].definition = self.spans.id(winner.file, winner.symbol);
                    if winner.strength == Strength::Strong && self.is_duplicate(index, winner) {
                        suspects.push((index, winner));
                    }
                }
                None => records[index] = self.without_section(index, SymbolFlags::UNDEFINED),
            }
        }
        if !suspects.is_empty() {
            self.judge_duplicates(&suspects, &old_versions(self.file, &names.by_file[self.id]), records);
        }
        Ok(self.found)
    }

    /// The plain name of an old version yields to a new default version, and its own object goes on using the old.
    fn judge_duplicates(
        &mut self,
        suspects: &[(usize, Winner)],
        old: &Map<usize, usize>,
        records: &mut [Symbol],
    ) {
        for &(index, winner) in suspects {
            let winners_name = self.sources.files[winner.file].symbol_name(winner.symbol);
            match old.get(&index) {
                Some(&versioned) if split_version(winners_name).1.is_some() => {
                    records[index].definition = records[versioned].definition;
                }
                _ => self.found.duplicates.push(self.spans.id(self.id, index)),
            }
        }
    }

    fn without_section(&self, index: usize, flags: SymbolFlags) -> Symbol {
        Symbol { definition: self.spans.id(self.id, index), flags, section: NO_SECTION, value: 0 }
    }

    /// The record that an object's entry describes, apart from what other files say of its name.
    #[inline]
    fn locate(&self, index: usize) -> Result<Symbol> {
        let entry = &self.file.symbols[index];
        let SymbolInputs { sections, placement, .. } = self.sources;
        let value = entry.value();
        let section = match self.file.symbol_place(index) {
            SymbolPlace::Section(section) => sections.by_file[self.id].ids.get(section).copied(),
            SymbolPlace::Undefined if index != 0 => {
                return Ok(self.without_section(index, SymbolFlags::UNDEFINED));
            }
            SymbolPlace::Undefined | SymbolPlace::Absolute => {
                return Ok(Symbol { value, ..self.without_section(index, SymbolFlags::ABSOLUTE) });
            }
            SymbolPlace::Common => None,
        };
        let section =
            section.ok_or_else(|| self.file.damaged(format_args!("symbol {index} is in no section")))?;
        let mut flags = match entry.st_type() {
            elf::STT_SECTION => SymbolFlags::SECTION,
            elf::STT_GNU_IFUNC => SymbolFlags::IFUNC,
            _ => SymbolFlags::empty(),
        };
        if section == NO_SECTION || placement.is_discarded(section) {
            return Ok(self.without_section(index, SymbolFlags::DISCARDED | (flags & SymbolFlags::SECTION)));
        }
        let record = &sections[section];
        let is_rearranged =
            record.class == Class::EhFrame && self.sources.config.duties().finishes_unwind_tables;
        flags.set(SymbolFlags::IN_EH_FRAME, is_rearranged);
        flags.set(SymbolFlags::MERGED, record.has_all(SectionFlags::MERGED));
        flags.set(SymbolFlags::THREAD_LOCAL, record.has_all(SectionFlags::THREAD_LOCAL));
        Ok(Symbol { definition: self.spans.id(self.id, index), flags, section, value })
    }

    /// The record of the entry that has won its name.
    #[inline]
    fn define(&mut self, index: usize, key_id: KeyId, winner: Winner) -> Result<Symbol> {
        let entry = &self.file.symbols[index];
        let policy = self.sources.policy;
        let mut known = flags_of_mention(winner.mention_flags);
        // What `-r` makes keeps a demand as a reference, for the final link to meet.
        if winner.mention_flags.contains(MentionFlags::DEMANDED)
            && !self.sources.config.duties().settles_symbols
        {
            known |= SymbolFlags::IN_OBJECT | SymbolFlags::REQUIRED;
        }
        // `-u` makes weak references strong. A script's expression, which may ask `DEFINED` first, does not.
        if known.contains(SymbolFlags::DEMANDED | SymbolFlags::IN_OBJECT) && self.named_by_u.contains(&key_id)
        {
            known |= SymbolFlags::REQUIRED;
        }
        let mut symbol = match winner.strength {
            Strength::Weak | Strength::Strong => self.locate(index)?,
            Strength::Common => self.common(index, key_id),
            Strength::Shared if !known.intersects(SymbolFlags::HIDDEN | SymbolFlags::PROTECTED) => {
                self.without_section(index, SymbolFlags::of_shared(entry.st_type()))
            }
            // The group that was kept lacks a symbol which this copy defines.
            Strength::Reference
                if self.file.symbol_place(index) != SymbolPlace::Undefined
                    && !known.contains(SymbolFlags::REQUIRED) =>
            {
                self.without_section(index, SymbolFlags::DISCARDED)
            }
            _ => self.without_section(index, policy.for_undefined(known)),
        };
        symbol.flags |= known;
        if winner.mention_flags.contains(MentionFlags::THREAD_LOCAL | MentionFlags::NOT_THREAD_LOCAL) {
            self.found.partly_thread_local.push(symbol.definition);
        }
        if symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED) {
            if known.contains(SymbolFlags::IN_OBJECT) {
                self.found.externals.push(symbol.definition);
            }
        } else if !symbol.has_any(SymbolFlags::DISCARDED) {
            if self.is_excluded {
                known |= SymbolFlags::LOCALIZED;
            }
            let (flags, version) =
                policy.for_definition(known, SymbolInfo::of(entry), || self.file.symbol_name(index));
            symbol.flags |= flags;
            if symbol.has_any(SymbolFlags::EXPORTED) {
                self.found.exports.push((symbol.definition, version));
            }
        }
        Ok(symbol)
    }

    fn common(&self, index: usize, key_id: KeyId) -> Symbol {
        let section = self.sources.sections.commons[&key_id];
        let mut flags = SymbolFlags::empty();
        flags.set(SymbolFlags::DISCARDED, self.sources.placement.is_discarded(section));
        let is_thread_local = self.sources.sections[section].has_all(SectionFlags::THREAD_LOCAL);
        flags.set(SymbolFlags::THREAD_LOCAL, is_thread_local);
        Symbol { section, ..self.without_section(index, flags) }
    }

    #[inline]
    fn is_duplicate(&self, index: usize, winner: Winner) -> bool {
        let entry = &self.file.symbols[index];
        let other = &self.sources.files[winner.file];
        let is_same_place = || {
            other.symbols[winner.symbol].st_value == entry.st_value
                && other.symbol_place(winner.symbol) == self.file.symbol_place(index)
        };
        if entry.st_bind() == elf::STB_WEAK || self.file.is_library() {
            return false;
        }
        match self.file.symbol_place(index) {
            SymbolPlace::Undefined | SymbolPlace::Common => false,
            SymbolPlace::Absolute => !is_same_place(),
            // `.symver f, f@@V` leaves one definition under both names.
            SymbolPlace::Section(_) if winner.file == self.id && is_same_place() => false,
            SymbolPlace::Section(section) => {
                self.sources.sections.by_file[self.id].ids.get(section) != Some(&NO_SECTION)
            }
        }
    }
}

#[inline]
fn flags_of_mention(mention_flags: MentionFlags) -> SymbolFlags {
    let mut flags = SymbolFlags::empty();
    flags.set(SymbolFlags::IN_OBJECT, mention_flags.contains(MentionFlags::IN_OBJECT));
    flags.set(SymbolFlags::IN_LIBRARY, mention_flags.contains(MentionFlags::IN_LIBRARY));
    flags.set(SymbolFlags::DEMANDED, mention_flags.contains(MentionFlags::DEMANDED));
    flags.set(SymbolFlags::REQUIRED, mention_flags.contains(MentionFlags::REQUIRED));
    flags.set(SymbolFlags::HIDDEN, mention_flags.contains(MentionFlags::HIDDEN));
    flags.set(SymbolFlags::PROTECTED, mention_flags.contains(MentionFlags::PROTECTED));
    flags
}
