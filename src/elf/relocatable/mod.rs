//! `-r` and `--emit-relocs`: outputs that keep their relocations.
//!
//! Both are laid out like any other, except that with `-r` every section starts at address zero. All
//! that is particular to them then goes into an [`Appendix`] at the end of the file: the relocations,
//! the groups, and a symbol table and a section table that can describe those.

mod appendix;
mod groups;
mod relocations;
mod symbols;

pub use appendix::{Appendix, Item};

use super::model::synthetic_section::SyntheticSection;
use super::program::Program;
use super::route::Refusal;
use super::section::SectionFlags;
use super::select::{Cause, Needs};
use crate::passes::graph::SectionSet;

/// Of the faults in references, keeps those that no later link could mend.
pub fn excuse_references(needs: &mut Needs) {
    let is_final = |cause| matches!(cause, Cause::Discarded | Cause::Refused(Refusal::UnknownSymbol));
    needs.results.bad_relocations.retain(|problem| is_final(problem.cause));
}

/// Takes out of `present` what the appendix replaces, and what is left to the final link.
pub fn trim(program: &Program, present: &mut SectionSet) {
    let Program { config, sections, files, .. } = program;
    let is_left_out = |table: &SyntheticSection| match table {
        SyntheticSection::Symbols
        | SyntheticSection::SymbolSections
        | SyntheticSection::Strings
        | SyntheticSection::SectionNames => true,
        SyntheticSection::Properties | SyntheticSection::BuildId | SyntheticSection::Package => false,
        _ => config.kind.is_relocatable(),
    };
    SyntheticSection::ALL.into_iter().filter(is_left_out).for_each(|table| present.remove(table.section()));
    if !config.kind.is_relocatable() {
        return;
    }
    if !config.output.define_commons {
        sections.commons.values().for_each(|&common| present.remove(common));
    }
    for id in sections.all.ids().filter(|&id| sections[id].has_all(SectionFlags::LINK_ORDER)) {
        if !present.contains(sections.parent(files, id)) {
            present.remove(id);
        }
    }
}
