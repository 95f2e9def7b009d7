//! All that a link says to people: its errors and warnings, and the lists that flags ask for.

mod decisions;
mod map;
mod near_miss;
mod overflow;
mod place;
mod references;
mod resolution;
mod symbols;
mod warnings;

pub use references::{check_references, check_writing};
pub use resolution::{check_duplicates, check_resolution};
pub use warnings::warn_of_uses;

use super::section::Flags;
use super::{Linked, Program, internal};
use crate::config::{Orphans, Severity};
use crate::diag::{Error, Reporter, Result};
use crate::graph::SectionId;
use crate::text::{BString, Text};

const STANDARD_OUTPUT: &str = "-";

/// Texts, each with the path that it goes to. `-` is standard output.
pub fn listings(linked: Linked) -> Vec<(Text, BString)> {
    let (program, options) = (linked.program, &linked.program.config.reports);
    decisions::log(linked);
    let printed = |is_wanted: bool| is_wanted.then_some(STANDARD_OUTPUT.into());
    let cross_references = || symbols::cross_references(program);
    let map =
        || map::map(linked) + &if options.cross_references { cross_references() } else { String::new() };
    let all: [(Option<Text>, &dyn Fn() -> BString); 8] = [
        (printed(options.collected), &|| decisions::collected(linked).into()),
        (printed(options.folded), &|| decisions::folded(linked).into()),
        (printed(!options.why_live.is_empty()), &|| super::facts::why_live(linked).into()),
        (options.symbol_order, &|| decisions::symbol_order(linked)),
        (options.why_extract, &|| decisions::extracted(program).into()),
        (options.map, &|| map().into()),
        (printed(options.cross_references && options.map.is_none()), &|| cross_references().into()),
        (printed(options.memory_usage), &|| map::memory_usage(linked).into()),
    ];
    all.into_iter().filter_map(|(path, text)| Some((path?, text()))).collect()
}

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
    let is_from_input = !section.is(Flags::TABLE) && section.file != super::file::FileId::INTERNAL;
    program.scripts.has_layout && is_from_input && !placement.bins[placement.bin_of[id]].is_scripted
}
