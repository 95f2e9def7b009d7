//! Which symbol each byte of an input section belongs to.

use object::elf;

use crate::base::par;
use crate::elf::file::FileList;
use crate::elf::model::format::Sym;
use crate::elf::model::record::SymbolRecord;
use crate::elf::program::Program;
use crate::elf::section::Sections;
use crate::elf::select::Selection;
use crate::elf::symbol::{Symbol, SymbolFlags, SymbolId, Symbols};
use crate::inspect::sizes::is_assembler_label;
use crate::inspect::story::Spot;
use crate::passes::graph::{FileId, SectionId};

pub struct SymbolMap<'a> {
    pub program: &'a Program<'a>,
    /// The spans are sorted, and do not overlap: of several names for the same bytes, a global one is chosen.
    spans: Vec<SymbolRange>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SymbolRange {
    section: SectionId,
    pub start: u64,
    is_local: bool,
    pub symbol: SymbolId,
    end: u64,
}

impl SymbolRange {
    pub fn size(&self) -> u64 {
        self.end - self.start
    }
}

impl<'a> SymbolMap<'a> {
    /// Leaves out the symbols of mergeable sections.
    pub fn new(program: &'a Program<'a>) -> Self {
        Self::of(program, |_| false)
    }

    /// Also has each symbol of a mergeable section whose copy of the bytes is the one that stays.
    pub fn with_merged(program: &'a Program<'a>, selection: &Selection) -> Self {
        Self::of(program, |symbol| {
            let section = symbol.section;
            !selection.live.contains(section)
                || selection.piece(&program.sections, symbol, 0).is_some_and(|(holder, _)| holder == section)
        })
    }

    fn of(program: &'a Program<'a>, takes_merged: impl Fn(&Symbol) -> bool + Sync) -> Self {
        let objects = Vec::from_iter(program.objects());
        let mut spans = par::map(&objects, |&file| {
            spans_of(&program.files, &program.sections, &program.symbols, file, &takes_merged)
        })
        .concat();
        // The sections of common symbols come after those of all files.
        par::sort(&mut spans);
        spans.dedup_by(|next, last| next.section == last.section && next.start < last.end);
        Self { program, spans }
    }

    pub fn spans(&self, section: SectionId) -> &[SymbolRange] {
        let rest = &self.spans[self.spans.partition_point(|span| span.section < section)..];
        &rest[..rest.partition_point(|span| span.section == section)]
    }

    /// Which of the section's spans holds `offset`.
    pub fn span_at(&self, section: SectionId, offset: u64) -> Option<usize> {
        let spans = self.spans(section);
        let last = spans.partition_point(|span| span.start <= offset).checked_sub(1)?;
        if offset < spans[last].end { Some(last) } else { None }
    }

    pub fn symbol_at(&self, section: SectionId, offset: u64) -> Option<SymbolId> {
        self.span_at(section, offset).map(|at| self.spans(section)[at].symbol)
    }

    pub fn only_symbol(&self, section: SectionId) -> Option<SymbolId> {
        if let [span] = self.spans(section) { Some(span.symbol) } else { None }
    }

    pub fn file_name(&self, file: FileId) -> String {
        self.program.files[file].input.id.to_string()
    }

    pub fn section_name(&self, section: SectionId) -> String {
        String::from_utf8_lossy(self.program.section_name(section)).into_owned()
    }

    pub fn spot(&self, section: SectionId, symbol: Option<SymbolId>) -> Spot {
        let name = match symbol {
            Some(symbol) => self.program.spell(symbol),
            None => self.section_name(section),
        };
        Spot { file: self.file_name(self.program.sections[section].file), name }
    }

    /// A whole section, by the name of its symbol if it has but one.
    pub fn whole(&self, section: SectionId) -> Spot {
        self.spot(section, self.only_symbol(section))
    }
}

fn spans_of(
    files: &FileList,
    sections: &Sections,
    symbols: &Symbols,
    file: FileId,
    takes_merged: impl Fn(&Symbol) -> bool,
) -> Vec<SymbolRange> {
    let entries = symbols.spans.ids(file).zip(files[file].symbols);
    let span = |(id, entry): (SymbolId, &Sym)| {
        let symbol = &symbols[id];
        let section = symbol.section()?;
        if id != { symbol.definition } || symbol.has_any(SymbolFlags::SECTION) {
            return None;
        }
        if symbol.has_any(SymbolFlags::MERGED) {
            let is_label = is_assembler_label(symbols.full_name(files, id));
            if is_label || !takes_merged(symbol) {
                return None;
            }
        }
        let end = entry.size().saturating_add(symbol.value).min(sections[section].size);
        if symbol.value >= end {
            return None;
        }
        let is_local = entry.st_bind() == elf::STB_LOCAL;
        Some(SymbolRange { section, start: symbol.value, is_local, symbol: id, end })
    };
    entries.filter_map(span).collect()
}
