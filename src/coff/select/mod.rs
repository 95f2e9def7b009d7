//! Decides which sections are in the image, and which come first.

mod fold;
mod foldable;
pub mod mark;
mod order;
mod significance;

use tracing::{debug, info_span};

use super::diagnostics;
use super::program::Program;
use super::section::NO_SECTION;
use super::symbol::Location;
use super::unwind::RuntimeFunctions;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::icf::{self, Folded, Survivors};
use mark::Marks;

pub struct Selection {
    pub functions: RuntimeFunctions,
    /// The sections that garbage collection has kept.
    pub live: SectionSet,
    /// What is left of them after folding, which also frees the tables and the funclets that only folded code used.
    pub present: Marks,
    pub folded: Vec<Folded>,
    pub survivors: Survivors,
    pub order: Vec<SectionId>,
    /// The sections from this one on are the tables that later phases make, and all are in the image. The linker's
    /// earlier sections, such as those of common symbols, are collected like an input's.
    pub first_table: SectionId,
}

impl Selection {
    /// The sections that were folded into `survivor`.
    pub fn twins_of(&self, survivor: SectionId) -> impl Iterator<Item = SectionId> {
        icf::twins_of(&self.folded, survivor).iter().map(|fold| fold.section)
    }

    /// Where a place has gone by folding.
    pub fn after_folding(&self, location: Location) -> Location {
        Location { section: self.survivors.of(location.section), ..location }
    }

    /// Whether the section itself is in the image.
    #[inline]
    pub fn has(&self, section: SectionId) -> bool {
        section >= self.first_table || self.present.sections.contains(section)
    }
}

pub use foldable::Rules;

pub fn select(program: &Program, input_files: &mut Files, reporter: &Reporter) -> Result<Selection> {
    let functions = info_span!("frames").in_scope(|| RuntimeFunctions::read(program))?;
    let mut present = info_span!("gc").in_scope(|| {
        let marks = mark::mark(program, &functions, &Survivors::default());
        let live = || marks.sections.iter().filter(|&id| id != NO_SECTION).count();
        debug!(target: "stats", sections = program.sections.len() - 1, live = live());
        marks
    });
    if present.uses_undefined || !program.missing.is_empty() {
        diagnostics::report_undefined(program, &present.sections, reporter)?;
    }
    let live = present.sections.clone();
    let span = info_span!("icf").entered();
    let folded = fold::fold(program, &functions, &live)?;
    let survivors = Survivors::new(program.sections.len(), &folded);
    if !folded.is_empty() {
        present = mark::mark(program, &functions, &survivors);
    }
    drop(span);
    let order = info_span!("order")
        .in_scope(|| order::order(program, &present.sections, &survivors, input_files, reporter))?;
    Ok(Selection {
        functions,
        live,
        present,
        folded,
        survivors,
        order,
        first_table: program.sections.next_idx(),
    })
}
