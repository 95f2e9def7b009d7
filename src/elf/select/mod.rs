//! Shows an ELF program to the passes that know no format, and gathers what they decide.

mod anchors;
pub mod fold;
pub mod foldable;
mod libraries;
pub mod lsda;
pub mod mark;
mod order;
mod pieces;
mod present;
pub mod roots;
mod significance;

use super::scan::Needs;
use super::section::Sections;
use super::symbol::Symbol;
use super::unwind::{EhFrames, KeptEhFrames, SFrame};
use crate::base::par::Set;
use crate::passes::graph::{FileId, SectionId, SectionSet};
use crate::passes::merge::Merged;

pub use anchors::Anchors;
pub use fold::{Folding, fold};
pub use libraries::needed_libraries;
pub use mark::mark;
pub use order::order;
pub use pieces::merge;
pub use present::present;

/// What is in the output.
pub struct Selection<'a> {
    pub frames: EhFrames,
    pub live: SectionSet,
    pub needs: Needs,
    pub merged: Merged<'a>,
    pub anchors: Anchors,
    pub folding: Folding,
    /// The live sections that have bytes of their own in the output.
    pub present: SectionSet,
    /// The sections that come first among their neighbours.
    pub order: Vec<SectionId>,
    pub kept_frames: KeptEhFrames,
    pub sframe: SFrame<'a>,
    /// The libraries that `DT_NEEDED` names, by rising id.
    pub libraries: Set<FileId>,
}

impl Selection<'_> {
    /// Whether the section is live and not folded.
    #[inline]
    pub fn is_present(&self, section: SectionId) -> bool {
        self.present.contains(section)
    }

    #[inline]
    pub fn prefetch_piece(&self, sections: &Sections, symbol: &Symbol, addend: i64) {
        self.merged.prefetch(sections[symbol.section].merge_index, symbol.split_addend(addend).0);
    }

    /// Where a symbol among pieces, plus `addend`, has gone.
    #[inline]
    pub fn piece(&self, sections: &Sections, symbol: &Symbol, addend: i64) -> Option<(SectionId, u64)> {
        pieces::locate(sections, &self.merged, symbol, addend)
    }
}
