//! The errors and warnings of a link, and the checks that find them.

mod cross_references;
mod libraries;
mod near_miss;
mod overflow;
mod place;
mod protection;
mod references;
mod resolution;
mod thread_locals;
mod warnings;

use super::file::FileList;
use super::internal;
use super::linked::Linked;
use super::options::{Orphans, Severity};
use super::placement::Placement;
use super::scripts::Scripts;
use super::section::{SectionFlags, Sections};
use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::{FileId, SectionId};

pub use references::{WriteError, check_references, check_writing};
pub use resolution::{check_duplicates, check_resolution};
pub use warnings::warn_of_uses;

pub fn check_layout(linked: Linked, reporter: &Reporter) -> Result<()> {
    let program = linked.program;
    libraries::check_undefined(program, &linked.selection.libraries, reporter)?;
    thread_locals::check_sections(linked)?;
    cross_references::check(linked)?;
    check_headers(linked)?;
    if let Some(entry) = internal::required_entry(program.config, &program.scripts)
        && linked.entry_point().is_none()
    {
        reporter
            .warn(format_args!("cannot find the entry symbol {entry}, so the output has no start address"));
    }
    protection::check(linked, reporter)?;
    check_orphans(linked, reporter)
}

fn check_orphans(Linked { program, selection, .. }: Linked, reporter: &Reporter) -> Result<()> {
    let Orphans::Report(severity) = program.config.layout.orphans else { return Ok(()) };
    let mut errors = Vec::new();
    for id in selection.present.iter() {
        if !is_orphan(&program.sections, &program.placement, &program.scripts, id) {
            continue;
        }
        let label = program.label(id);
        let error = Error::Unlinkable(format!("{label} is an orphan: the script does not place it"));
        match severity {
            Severity::Error => errors.push(error),
            Severity::Warning => reporter.warn(error),
        }
    }
    Error::any(errors)
}

/// The loader finds a program's libraries through its program headers, in memory.
fn check_headers(Linked { program, layout, .. }: Linked) -> Result<()> {
    let is_loaded = layout.segments.iter().any(|segment| segment.kind == object::elf::PT_INTERP)
        && program.files.iter().any(|file| file.is_library());
    if is_loaded && layout.header_address.is_none() && program.scripts.program_headers.is_none() {
        return Err(Error::Unlinkable(
            "there is no room for the program headers below the first section, so the program could not be loaded\n\
             >>> start the script with `. = SIZEOF_HEADERS;`, or end it with INSERT to add to the default layout"
                .into(),
        ));
    }
    Ok(())
}

fn is_orphan(sections: &Sections, placement: &Placement, scripts: &Scripts, id: SectionId) -> bool {
    let section = &sections[id];
    let is_from_input = !section.has_all(SectionFlags::SYNTHETIC) && section.file != FileId::INTERNAL;
    scripts.has_layout && is_from_input && !placement.descriptions[placement.description_of[id]].is_scripted
}

/// `DT_NEEDED` must not hold the working directory of a hermetic link.
pub fn check_library_names(files: &FileList, needed: &Set<FileId>, input_files: &Files) -> Result<()> {
    for library in needed.iter().filter_map(|&id| files[id].library.as_ref()) {
        let cure = "give the library a -soname, or a relative path";
        input_files.check_portable("the DT_NEEDED", library.name.into(), cure)?;
    }
    Ok(())
}
