//! Which bytes of the sections of strings and constants something live refers to.

use std::ops::Range;

use crate::base::par::SharedBits;
use crate::elf::options::Config;
use crate::elf::placement::Placement;
use crate::elf::section::{SectionFlags, Sections};
use crate::elf::symbol::{Symbol, SymbolFlags};

/// A bit for each byte that something live refers to. So marking need not know where pieces start.
pub struct PieceMarks {
    bits: SharedBits,
    /// By [`Section::merge_index`](crate::elf::section::Section::merge_index).
    spans: Vec<Span>,
}

/// The bits of one section.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    /// Zero if the section is kept whole.
    count: u32,
}

impl PieceMarks {
    pub fn new(config: &Config, sections: &Sections, placement: &Placement) -> Self {
        let mut total = 0;
        let mut spans = Vec::with_capacity(sections.merged.len());
        for &id in &sections.merged {
            let is_whole = !config.common.passes.collects_garbage()
                || !sections[id].has_all(SectionFlags::ALLOCATED)
                || sections[id].flags.intersects(SectionFlags::RETAINED | SectionFlags::PINNED)
                || placement.descriptions[placement.description_of[id]].keep;
            let count = if is_whole { 0 } else { sections[id].size as u32 };
            spans.push(Span { start: total, count });
            total += count as usize;
        }
        Self { bits: SharedBits::new(total), spans }
    }

    #[inline]
    pub fn mark(&self, sections: &Sections, symbol: &Symbol, addend: i64) {
        if !symbol.has_any(SymbolFlags::MERGED) {
            return;
        }
        let Span { start, count } = self.spans[sections[symbol.section].merge_index as usize];
        if count > 0 {
            let (offset, _) = symbol.split_addend(addend);
            self.bits.insert(start + offset.min(u64::from(count) - 1) as usize);
        }
    }

    /// `merge_index` names the section, and `piece` is a range of its bytes.
    #[inline]
    pub fn is_live(&self, merge_index: usize, piece: Range<u32>) -> bool {
        let Span { start, count } = self.spans[merge_index];
        count == 0 || self.bits.meets(start + piece.start as usize..start + piece.end as usize)
    }
}
