//! Shows a COFF program to ordering.

use std::fmt::Arguments;

use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::Set;
use crate::base::reporter::Reporter;
use crate::base::text::BStr;
use crate::coff::program::Program;
use crate::coff::section::{Retention, Table, output_name};
use crate::coff::symbol::Definition;
use crate::input::Files;
use crate::passes::graph::{FileId, SectionId, SectionSet};
use crate::passes::icf::Survivors;
use crate::passes::order::{self, Call, Match, Orderable};

/// link.exe's number for the warning that an order file names a missing symbol.
const MISSING_SYMBOL: u64 = 4037;

pub fn order(
    program: &Program,
    present: &SectionSet,
    survivors: &Survivors,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<Vec<SectionId>> {
    order::order(&Movable { program, present, survivors, reporter }, &program.config.common, input_files)
}

struct Movable<'a> {
    program: &'a Program<'a>,
    present: &'a SectionSet,
    survivors: &'a Survivors,
    reporter: &'a Reporter,
}

impl Movable<'_> {
    /// The section after folding, if it may be moved. A funclet may not: its parent's table wants it at a higher address.
    fn section_of(&self, definition: Definition) -> Option<SectionId> {
        let id = self.survivors.of(definition.location()?.section);
        let is_free = self.program.sections[id].retention == Retention::Collectable;
        if self.present.contains(id) && is_free { Some(id) } else { None }
    }
}

/// The static symbols of `file` that have one of `names`, each after the index of that name.
fn statics_named(program: &Program, file: FileId, names: &Set<&BStr>) -> Vec<(usize, Definition)> {
    let object = &program.files[file].object;
    let mut found = Vec::new();
    for (index, symbol) in object.symbols() {
        if !symbol.is_external()
            && !symbol.is_section_definition()
            && let Some(name) = names.get_index_of(object.symbol_name(symbol))
        {
            found.push((name, program.target(file, index as u32)));
        }
    }
    found
}

impl Orderable for Movable<'_> {
    /// As in link.exe, a line is stale only if no symbol has its name.
    fn find(&self, names: &Set<&BStr>) -> Vec<Match> {
        let program = self.program;
        let mut definitions =
            program.files.par_map(|file, _| statics_named(program, file, names)).raw.concat();
        for (index, name) in names.iter().enumerate() {
            if let Some(id) = program.find_defined(name) {
                definitions.push((index, program.definitions[id]));
            }
        }
        let to_match = |(name, definition)| Match { name, section: self.section_of(definition) };
        definitions.into_iter().map(to_match).collect()
    }

    /// An edge of `.llvm.call-graph-profile` is two 32-bit symbol indices and a 64-bit weight.
    fn calls_in_objects(&self) -> Result<Vec<Call>> {
        let mut calls = Vec::new();
        for (id, file) in self.program.files.iter_enumerated() {
            let section_at = |index| self.section_of(self.program.target(id, index));
            for number in file.tables(Table::CallGraph) {
                calls.extend(order::calls_in_profile(file.object.contents(number)?, section_at));
            }
        }
        Ok(calls)
    }

    fn may_be_neighbours(&self, caller: SectionId, callee: SectionId) -> bool {
        let sections = &self.program.sections;
        output_name(sections[caller].name) == output_name(sections[callee].name)
    }

    fn size(&self, section: SectionId) -> u64 {
        self.program.sections[section].size.into()
    }

    fn label(&self, section: SectionId) -> String {
        self.program.label(section)
    }

    fn warn_stale(&self, message: Arguments) {
        self.program.config.warn(
            self.reporter,
            MISSING_SYMBOL,
            format_args!("{message} [LNK{MISSING_SYMBOL}]"),
        );
    }
}
