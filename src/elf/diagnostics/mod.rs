//! All that a link says to people: its errors and warnings, and the lists that flags ask for.

mod near_miss;
mod overflow;
mod place;
mod references;
mod resolution;
mod warnings;

pub use references::{check_references, check_writing};
pub use resolution::{check_duplicates, check_resolution};
pub use warnings::warn_of_uses;

use super::internal;
use super::linked::Linked;
use super::options::{Orphans, Severity};
use super::program::Program;
use super::section::SectionFlags;
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::passes::graph::SectionId;

pub fn check_layout(linked: Linked, reporter: &Reporter) -> Result<()> {
    let program = linked.program;
    if let Some(entry) =
        internal::required_entry(program.config, &program.scripts).filter(|_| linked.entry_point().is_none())
    {
        reporter
            .warn(format_args!("cannot find the entry symbol {entry}, so the output has no start address"));
    }
    warnings::check_segments(linked, reporter)?;
    let Orphans::Report(severity) = program.config.layout.orphans else { return Ok(()) };
    let orphans = linked.selection.folding.present.iter().filter(|&id| is_orphan(program, id));
    let describe =
        |id| Error::Unlinkable(format!("{} is an orphan: the script does not place it", program.label(id)));
    let orphans: Vec<Error> = orphans.map(describe).collect();
    match severity {
        Severity::Error => Error::any(orphans)?,
        Severity::Warning => orphans.iter().for_each(|orphan| reporter.warn(orphan)),
    }
    Ok(())
}

fn is_orphan(program: &Program, id: SectionId) -> bool {
    let (section, placement) = (&program.sections[id], &program.placement);
    let is_from_input =
        !section.has_all(SectionFlags::SYNTHETIC) && section.file != super::file::FileId::INTERNAL;
    program.scripts.has_layout
        && is_from_input
        && !placement.descriptions[placement.description_of[id]].is_scripted
}
