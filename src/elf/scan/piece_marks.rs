//! Which bytes of the sections of strings and constants something live refers to.

use std::ops::Range;

use crate::base::par::SharedBits;
use crate::elf::options::Config;
use crate::elf::placement::Placement;
use crate::elf::section::{SectionFlags, Sections};
use crate::elf::symbol::{Symbol, SymbolFlags};
use crate::passes::graph::SectionId;

/// A bit for each byte that something live refers to. So marking need not know where pieces start.
pub struct PieceMarks {
    bits: SharedBits,
    /// Where each merged section's bits start, and how many it has: none if it is kept whole.
    spans: Vec<(usize, u32)>,
}

impl PieceMarks {
    pub fn new(config: &Config, sections: &Sections, placement: &Placement) -> Self {
        let mut total = 0;
        let span = |&id: &SectionId| {
            let is_whole = !config.common.passes.collects_garbage()
                || !sections[id].has_all(SectionFlags::ALLOCATED)
                || sections[id].flags.intersects(SectionFlags::RETAINED | SectionFlags::PINNED)
                || placement.descriptions[placement.description_of[id]].keep;
            let start = total;
            let count = if is_whole { 0 } else { sections[id].size as u32 };
            total += count as usize;
            (start, count)
        };
        let spans = sections.merged.iter().map(span).collect();
        Self { bits: SharedBits::new(total), spans }
    }

    #[inline]
    pub fn mark(&self, sections: &Sections, symbol: &Symbol, addend: i64) {
        if symbol.has_any(SymbolFlags::MERGED)
            && let (start, count @ 1..) = self.spans[sections[symbol.section].merge_index as usize]
        {
            self.bits.insert(start + symbol.split_addend(addend).0.min(u64::from(count) - 1) as usize);
        }
    }

    /// `merge_index` names the section, and `piece` is a range of its bytes.
    #[inline]
    pub fn is_live(&self, merge_index: usize, piece: Range<u32>) -> bool {
        let (start, count) = self.spans[merge_index];
        count == 0 || self.bits.meets(start + piece.start as usize..start + piece.end as usize)
    }
}
