//! What the passes see of a program, whatever its object format: sections, and edges between them.

use crate::base::ids::define_id;

mod set;

pub use set::SectionSet;

define_id! {
    /// An input section. Ids follow the command line, and every tie goes to the lower one.
    SectionId
}

define_id! {
    /// An input file. Ids follow the command line, after the linker's own file.
    FileId
}

impl FileId {
    /// It holds the synthetic sections, and the symbols that flags and scripts mention.
    pub const INTERNAL: Self = Self(0);
}

/// A program as the garbage collector sees it.
pub trait Reach: Sync {
    /// What a worker learns on its way. Which worker learns what depends on timing.
    type Findings: Default + Send;

    fn section_count(&self) -> usize;

    /// Gives `sink` all that `section` keeps alive. It is called once for each live section.
    fn visit(&self, section: SectionId, findings: &mut Self::Findings, sink: &mut impl FnMut(SectionId));

    /// Says that `section` is soon to be visited.
    fn prefetch_section(&self, _section: SectionId) {}

    /// Says so again a little later, once what [`Self::prefetch_section`] asked for is in the cache.
    fn prefetch_edges(&self, _section: SectionId) {}
}

/// A program as identical code folding sees it.
pub trait Fold: Sync {
    fn section_count(&self) -> usize;

    /// A cheap value on which equal sections agree.
    fn key(&self, section: SectionId) -> u64;

    fn contents(&self, section: SectionId) -> &[u8];

    /// Appends the sections that `section` refers to, in order, to `targets`, and all else that
    /// bears on its meaning to `shape`. Gives `None` if it must not be folded after all.
    fn describe(&self, section: SectionId, shape: &mut Vec<u8>, targets: &mut Vec<SectionId>) -> Option<()>;
}
