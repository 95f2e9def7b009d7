//! Shows an ELF program to ordering.

use std::fmt::Arguments;

use object::endian::U64;

use super::Folding;
use crate::base::diag::Result;
use crate::base::par::{self, Set};
use crate::base::reporter::Reporter;
use crate::base::text::BStr;
use crate::elf::model::format::{LE, Relocation};
use crate::elf::program::Program;
use crate::elf::section::SectionFlags;
use crate::elf::symbol::{Symbol, SymbolFlags};
use crate::input::Files;
use crate::passes::graph::{FileId, SectionId, SectionSet};
use crate::passes::icf::Survivors;
use crate::passes::order::{self, Call, Match, Orderable};

pub fn order(
    program: &Program,
    folding: &Folding,
    present: &SectionSet,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<Vec<SectionId>> {
    let options = &program.config.common;
    let has_profile = options.passes.call_graph_file.is_some()
        || program.sections.by_file.iter().any(|file_sections| file_sections.call_graph.is_some());
    if options.passes.order_file.is_none() && !has_profile {
        return Ok(Vec::new());
    }
    let survivors = Survivors::new(program.sections.all.len(), &folding.folded);
    order::order(&Movable { program, present, survivors, reporter }, options, input_files)
}

struct Movable<'a> {
    program: &'a Program<'a>,
    present: &'a SectionSet,
    survivors: Survivors,
    reporter: &'a Reporter,
}

impl Movable<'_> {
    /// The section that holds the symbol after folding, if it may be moved.
    fn section_of(&self, symbol: &Symbol) -> Option<SectionId> {
        let id = self.survivors.of(symbol.section()?);
        let is_fixed = self.program.sections[id].has_all(SectionFlags::RETAINED | SectionFlags::PINNED);
        if self.present.contains(id) && !is_fixed { Some(id) } else { None }
    }
}

/// The local symbols of `file` that have one of `names`, each after the index of that name.
fn locals_named(program: &Program, file: FileId, names: &Set<&BStr>) -> Vec<(usize, Symbol)> {
    let symbols = program.symbols.of(file);
    let file = &program.files[file];
    let mut found = Vec::new();
    for (index, symbol) in symbols[..file.first_global].iter().enumerate() {
        if !symbol.has_any(SymbolFlags::NO_SECTION | SymbolFlags::SECTION)
            && let Some(name) = names.get_index_of(BStr::new(file.symbol_name(index)))
        {
            found.push((name, *symbol));
        }
    }
    found
}

impl Orderable for Movable<'_> {
    /// As in lld, a line is also stale if its symbol is collected or cannot be moved.
    fn find(&self, names: &Set<&BStr>) -> Vec<Match> {
        let program = self.program;
        let objects = Vec::from_iter(program.objects());
        let mut symbols = par::map(&objects, |&file| locals_named(program, file, names)).concat();
        for (index, name) in names.iter().enumerate() {
            if let Some(id) = program.find(name) {
                symbols.push((index, program.symbols[id]));
            }
        }
        let mut matches = Vec::new();
        for (name, symbol) in symbols {
            if let Some(section) = self.section_of(&symbol) {
                matches.push(Match { name, section: Some(section) });
            }
        }
        matches
    }

    /// `.llvm.call-graph-profile` has a weight, and two relocations, for each edge.
    fn calls_in_objects(&self) -> Result<Vec<Call>> {
        let mut calls = Vec::new();
        for &id in &self.program.resolution.loaded.order {
            let Some((index, ends)) = self.program.sections.by_file[id].call_graph else { continue };
            let file = &self.program.files[id];
            let symbols = self.program.symbols.of(id);
            let weights: &[U64<LE>] = file.array(file.header(index)?)?;
            if ends.len() != 2 * weights.len() {
                return Err(file.damaged("its call graph does not have two relocations for each weight"));
            }
            let section_at = |end| self.section_of(symbols.get(Relocation::from(end).symbol as usize)?);
            for ([from, to], weight) in ends.as_chunks().0.iter().zip(weights) {
                if let (Some(from), Some(to)) = (section_at(from), section_at(to)) {
                    calls.push(Call { from: from.0, to: to.0, weight: weight.get(LE) });
                }
            }
        }
        Ok(calls)
    }

    fn may_be_neighbours(&self, caller: SectionId, callee: SectionId) -> bool {
        let Program { sections, placement, .. } = self.program;
        placement.reorder_scope(caller) == placement.reorder_scope(callee)
            && !sections[caller].class.is_cold()
            && !sections[callee].class.is_cold()
    }

    fn size(&self, section: SectionId) -> u64 {
        self.program.sections[section].size
    }

    fn label(&self, section: SectionId) -> String {
        self.program.label(section)
    }

    fn warn_stale(&self, message: Arguments) {
        self.reporter.warn(message);
    }
}
