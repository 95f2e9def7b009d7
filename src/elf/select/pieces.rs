//! Which strings and constants are live, and which of them may merge with each other.

use object::elf;
use tracing::debug;

use crate::base::diag::Result;
use crate::base::par::{self, Set};
use crate::base::sys::Trail;
use crate::elf::model::record::SectionRecord;
use crate::elf::program::Program;
use crate::elf::scan::PieceMarks;
use crate::elf::section::{SectionFlags, Sections};
use crate::elf::symbol::Symbol;
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::merge::{self, Input, Merged};

pub fn merge<'a>(program: &Program<'a>, live: &SectionSet, marks: &PieceMarks) -> Result<Merged<'a>> {
    let Program { sections, files, .. } = program;
    let described = par::map(&sections.merged, |&id| {
        let section = &sections[id];
        let header = sections.header(files, id);
        let is_strings = header.flags() & u64::from(elf::SHF_STRINGS) != 0;
        let unit = header.entry_size() as u32;
        let alignment = section.alignment() as u32;
        let company = (program.placement.reorder_scope(id), section.flags & SectionFlags::ALLOCATED);
        (
            Input {
                bytes: if live.contains(id) { section.data } else { &[] },
                unit,
                is_strings,
                alignment,
                pool: 0,
            },
            company,
        )
    });
    let mut pools = Set::default();
    let with_pool = |(input, (description, flags)): (Input<'a>, (_, SectionFlags))| Input {
        pool: pools.insert_full((description, flags.bits(), input.unit, input.is_strings, input.alignment)).0
            as u32,
        ..input
    };
    let inputs: Vec<Input> = described.into_iter().map(with_pool).collect();
    let size_before: u64 = inputs.iter().map(|input| input.bytes.len() as u64).sum();

    let merged =
        merge::merge(inputs, program.config.passes.is_for_size, |input, piece| marks.is_live(input, piece));
    let too_large =
        |input: usize| files[sections[sections.merged[input]].file].error("its aligned strings exceed 4 GiB");
    let merged = merged.map_err(too_large)?;
    // Of the strings of debug info, only the first copies are read again, and not before the end.
    let mappings = program.arena.mappings();
    par::map(&sections.merged, |&id| {
        if !sections[id].has_all(SectionFlags::ALLOCATED) {
            Trail::new(&mappings).pass(sections[id].data);
        }
    });
    let size_after = || (0..sections.merged.len() as u32).map(|input| merged.size(input)).sum();
    debug!(target: "stats", sections = sections.merged.len(), saved_bytes = size_before.saturating_sub(size_after()));
    Ok(merged)
}

#[inline]
pub fn locate(
    sections: &Sections,
    merged: &Merged,
    symbol: &Symbol,
    addend: i64,
) -> Option<(SectionId, u64)> {
    let (offset, rest) = symbol.split_addend(addend);
    let (holder, offset) = merged.locate(sections[symbol.section].merge_index, offset)?;
    Some((sections.merged[holder as usize], u64::from(offset).wrapping_add_signed(rest)))
}
