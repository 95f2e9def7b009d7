//! Shows an ELF program to the passes that know no format, and gathers what they decide.

pub mod fold;
pub mod lsda;
pub mod mark;
mod needs;
mod order;
mod pieces;
pub mod roots;
pub mod significance;

pub use fold::{Folding, fold};
pub use mark::mark;
pub use needs::{BadRelocation, Cause, Need, Needs, RelativeRelocations, ScanResults, SymbolicRelocation};
pub use order::order;
pub use pieces::merge;

use super::program::Program;
use super::symbol::Symbol;
use super::unwind::{EhFrames, KeptEhFrames, SFrame};
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::merge::Merged;

/// What is in the output.
pub struct Selection<'a> {
    pub frames: EhFrames,
    pub live: SectionSet,
    pub needs: Needs,
    pub merged: Merged<'a>,
    pub folding: Folding,
    /// The sections that come first among their neighbours.
    pub order: Vec<SectionId>,
    pub kept_frames: KeptEhFrames,
    pub sframe: SFrame<'a>,
}

impl Selection<'_> {
    /// Whether the section is live and not folded.
    #[inline]
    pub fn is_present(&self, section: SectionId) -> bool {
        self.folding.present.contains(section)
    }

    #[inline]
    pub fn prefetch_piece(&self, program: &Program, symbol: &Symbol, addend: i64) {
        self.merged.prefetch(program.sections[symbol.section].merge_index, symbol.split_addend(addend).0);
    }

    /// Where a symbol among pieces, plus `addend`, has gone.
    #[inline]
    pub fn piece(&self, program: &Program, symbol: &Symbol, addend: i64) -> Option<(SectionId, u64)> {
        pieces::locate(program, &self.merged, symbol, addend)
    }
}
