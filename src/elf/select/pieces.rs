//! Which strings and constants are live, and which of them may merge with each other.

use object::elf;
use tracing::debug;

use crate::base::diag::Result;
use crate::base::par::{self, Set};
use crate::base::sys::Trail;
use crate::elf::model::record::SectionRecord;
use crate::elf::placement::DescriptionId;
use crate::elf::program::Program;
use crate::elf::scan::PieceMarks;
use crate::elf::section::{SectionFlags, Sections};
use crate::elf::symbol::Symbol;
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::merge::{self, Input, Merged};

/// The pieces of two sections may merge if the sections agree on this.
#[derive(PartialEq, Eq, Hash)]
struct Pool {
    scope: DescriptionId,
    is_allocated: bool,
    unit: u32,
    is_strings: bool,
    alignment: u32,
}

pub fn merge<'a>(program: &Program<'a>, live: &SectionSet, marks: &PieceMarks) -> Result<Merged<'a>> {
    let Program { sections, files, .. } = program;
    let described = par::map(&sections.merged, |&id| {
        let section = &sections[id];
        let header = sections.header(files, id);
        let bytes = if live.contains(id) { section.data } else { &[] };
        let pool = Pool {
            scope: program.placement.reorder_scope(id),
            is_allocated: section.has_all(SectionFlags::ALLOCATED),
            unit: header.entry_size() as u32,
            is_strings: header.flags() & u64::from(elf::SHF_STRINGS) != 0,
            alignment: section.alignment() as u32,
        };
        (bytes, pool)
    });
    let mut pools = Set::default();
    let mut inputs = Vec::with_capacity(described.len());
    for (bytes, pool) in described {
        let Pool { unit, is_strings, alignment, .. } = pool;
        let (pool_index, _) = pools.insert_full(pool);
        inputs.push(Input { bytes, unit, is_strings, alignment, pool: pool_index as u32 });
    }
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

/// The section and the offset to which a symbol among pieces, plus `addend`, has gone.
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
