//! Which strings and constants are live, and which of them may merge with each other.

use object::elf;
use tracing::debug;

use super::Needs;
use crate::base::diag::Result;
use crate::base::par::{self, Set, SharedBits};
use crate::elf::model::format::LE;
use crate::elf::program::Program;
use crate::elf::section::SectionFlags;
use crate::elf::symbol::{Symbol, SymbolFlags};
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::merge::{self, Input, Merged};

/// A bit for each byte that something live refers to. So marking need not know where pieces start.
pub struct PieceMarks {
    bits: SharedBits,
    /// Where each merged section's bits start, and how many it has: none if it is kept whole.
    spans: Vec<(usize, u32)>,
}

impl PieceMarks {
    pub fn new(program: &Program) -> Self {
        let Program { sections, placement, .. } = program;
        let mut total = 0;
        let span = |&id: &SectionId| {
            let is_whole = !program.config.passes.gc
                || !sections[id].has_all(SectionFlags::ALLOCATED)
                || sections[id].flags.intersects(SectionFlags::RETAINED | SectionFlags::PINNED)
                || placement.descriptions[placement.description_of[id]].keep;
            let (start, count) = (total, if is_whole { 0 } else { sections[id].size as u32 });
            total += count as usize;
            (start, count)
        };
        let spans = sections.merged.iter().map(span).collect();
        Self { bits: SharedBits::new(total), spans }
    }

    #[inline]
    pub fn mark(&self, program: &Program, symbol: &Symbol, addend: i64) {
        if symbol.has_any(SymbolFlags::MERGED)
            && let (start, count @ 1..) = self.spans[program.sections[symbol.section].merge_index as usize]
        {
            self.bits.insert(start + symbol.split_addend(addend).0.min(u64::from(count) - 1) as usize);
        }
    }
}

pub fn merge<'a>(program: &Program<'a>, live: &SectionSet, needs: &Needs) -> Result<Merged<'a>> {
    let Program { sections, files, .. } = program;
    let described = par::map(&sections.merged, |&id| {
        let (section, header) = (&sections[id], sections.header(files, id));
        let is_strings = header.sh_flags.get(LE) & u64::from(elf::SHF_STRINGS) != 0;
        let (unit, alignment) = (header.sh_entsize.get(LE) as u32, section.alignment() as u32);
        let company = (program.placement.neighbourhood(id), section.flags & SectionFlags::ALLOCATED);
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

    let marks = &needs.pieces;
    let merged = merge::merge(inputs, |input, piece| match marks.spans[input] {
        (_, 0) => true,
        (start, _) => marks.bits.meets(start + piece.start as usize..start + piece.end as usize),
    });
    let too_large =
        |input: usize| files[sections[sections.merged[input]].file].error("its aligned strings exceed 4 GiB");
    let merged = merged.map_err(too_large)?;
    let size_after = || (0..sections.merged.len() as u32).map(|input| merged.size(input)).sum();
    debug!(target: "stats", sections = sections.merged.len(), saved_bytes = size_before.saturating_sub(size_after()));
    Ok(merged)
}

#[inline]
pub fn locate(program: &Program, merged: &Merged, symbol: &Symbol, addend: i64) -> Option<(SectionId, u64)> {
    let (offset, rest) = symbol.split_addend(addend);
    let (home, offset) = merged.locate(program.sections[symbol.section].merge_index, offset)?;
    Some((program.sections.merged[home as usize], u64::from(offset).wrapping_add_signed(rest)))
}
