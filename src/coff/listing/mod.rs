//! What a link can say about itself: maps, lists of sections, and the events of the log.

mod cross_references;
mod map;
mod microsoft_map;

use std::collections::BTreeSet;

use super::inspect;
use super::linked::{Linked, in_section};
use super::program::{Extraction, Program};
use super::section::Class;
use crate::inspect::listings::{self, Decisions, Listing, map_path, printed};
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{Chain, ExtractedMember, Spot};
use crate::passes::graph::SectionId;
use crate::passes::icf::Folded;

pub fn listings(linked: &Linked) -> Vec<Listing> {
    let config = linked.program.config;
    listings::log_removals(linked);
    let mut all = Vec::new();
    if config.common.reports.loaded_files {
        let mut text = String::new();
        for file in linked.program.files.iter().skip(1) {
            text += &format!("{}\n", file.object.id);
        }
        let mut libraries = BTreeSet::new();
        for import in &linked.program.imports {
            if libraries.insert(import.source.path) {
                text += &format!("{}\n", import.source.path);
            }
        }
        all.push(printed(text));
    }
    all.extend(listings::listings(linked, &config.common.reports, config.output_path()));
    if let Some(path) = config.reports.microsoft_map {
        all.push((map_path(path, config.output_path()), microsoft_map::map(linked).into()));
    }
    all
}

pub fn extractions(program: &Program) -> Vec<ExtractedMember> {
    let describe = |&Extraction { member, symbol, by }| ExtractedMember {
        member: member.to_string(),
        symbol: program.spell(symbol),
        by: program.files[by].object.id.to_string(),
    };
    program.extractions.iter().map(describe).collect()
}

impl Decisions for Linked<'_> {
    fn extractions(&self) -> Vec<ExtractedMember> {
        extractions(&self.program)
    }

    fn collected(&self) -> Vec<SectionId> {
        let is_collected = |&id: &SectionId| {
            !self.selection.live.contains(id) && self.program.sections[id].class == Class::Ordinary
        };
        (1..self.selection.first_table.index()).map(SectionId::new).filter(is_collected).collect()
    }

    fn folded(&self) -> &[Folded] {
        &self.selection.folded
    }

    /// Most compilers for Windows give all their functions' sections one name, so a COMDAT's leader follows it.
    fn section_label(&self, id: SectionId) -> String {
        let program = &self.program;
        let section = &program.sections[id];
        let mut label = program.label(id);
        if let Some(comdat) = program.files[section.file].comdats.get(section.number as usize)
            && let Some(leader) = comdat.leader
        {
            label.push(' ');
            label += &program.config.spell(program.target_name(section.file, leader.get()));
        }
        label
    }

    fn section_size(&self, section: SectionId) -> u64 {
        self.program.sections[section].size.into()
    }

    fn live_symbols(&self, pattern: &Pattern) -> Vec<(Spot, Chain)> {
        inspect::live_symbols(self, pattern)
    }

    fn ordered_symbols(&self) -> Vec<&[u8]> {
        let symbols = self.symbols();
        let mut names = Vec::new();
        for &section in &self.selection.order {
            if let Some(first) = in_section(&symbols, section).first() {
                names.push(&**first.name);
            }
        }
        names
    }

    fn map(&self) -> String {
        map::map(self)
    }

    fn cross_references(&self) -> String {
        cross_references::cross_references(&self.program)
    }
}
