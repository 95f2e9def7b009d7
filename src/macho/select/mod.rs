//! Decides which atoms are in the output, and which come first.

mod fold;
mod foldable;
pub mod mark;
mod order;
mod significance;

use tracing::{debug, info_span};

use super::diagnostics;
use super::model::symbol::{Location, Target};
use super::program::Program;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::icf::{self, Folded, Survivors};
pub use fold::{align_survivors, handler_map};
pub use foldable::Rules;
pub use mark::{Need, Needs};

pub struct Selection {
    /// The atoms that garbage collection has kept.
    pub live: SectionSet,
    pub needs: Needs,
    /// The merged literals are among them.
    pub folded: Vec<Folded>,
    pub survivors: Survivors,
    pub order: Vec<SectionId>,
}

impl Selection {
    /// Whether the atom itself is in the output.
    #[inline]
    pub fn has(&self, atom: SectionId) -> bool {
        self.live.contains(atom) && self.survivors.of(atom) == atom
    }

    pub fn twins_of(&self, survivor: SectionId) -> impl Iterator<Item = SectionId> {
        icf::twins_of(&self.folded, survivor).iter().map(|fold| fold.section)
    }

    pub fn after_folding(&self, target: Target) -> Target {
        match target {
            Target::Place(location) => {
                Target::Place(Location { atom: self.survivors.of(location.atom), ..location })
            }
            _ => target,
        }
    }
}

pub fn select(program: &Program, files: &mut Files, reporter: &Reporter) -> Result<Selection> {
    let span = info_span!("gc").entered();
    let (live, needs) = mark::mark(program)?;
    debug!(target: "stats", atoms = program.atoms.len(), live = live.iter().count());
    diagnostics::report_duplicates(program, &live)?;
    diagnostics::report_undefined(
        program,
        &live,
        &Vec::from_iter(needs.names.iter().map(|&(id, _)| id)),
        reporter,
    )?;
    drop(span);
    let folded = info_span!("icf").in_scope(|| fold::fold(program, &live));
    let survivors = Survivors::new(program.atoms.len(), &folded);
    let order = info_span!("order").in_scope(|| order::order(program, &live, &survivors, files, reporter))?;
    Ok(Selection { live, needs, folded, survivors, order })
}
