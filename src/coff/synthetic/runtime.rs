//! The two directories that the C runtime defines, and the linker completes. The image's headers point to both.
//!
//! Thread-local variables lie in `.tls`, which is only a template: the loader gives each thread a copy, and code finds
//! a variable by its offset in that. The *TLS directory*, `_tls_used`, says where the template starts and ends, and
//! lists the functions to call when a thread does.
//!
//! The *load configuration*, `_load_config_used`, holds the settings that came after the headers were fixed, such as
//! the stack cookie's address and the tables of Control Flow Guard. Most of its fields are filled by relocations.

use object::pe;

use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::coff::program::{Additions, Program, reserved};
use crate::coff::section::output_name;
use crate::coff::select::Selection;
use crate::coff::symbol::Location;

pub fn complete_directories<'a>(
    program: &Program<'a>,
    selection: &Selection,
    reporter: &Reporter,
) -> Result<Additions<'a>> {
    let mut additions = program.additions();
    complete_tls_directory(program, selection, &mut additions)?;
    complete_load_config(program, reporter, &mut additions)?;
    Ok(additions)
}

/// The loader aligns each thread's copy of `.tls` as the directory's last field says.
fn complete_tls_directory(program: &Program, selection: &Selection, additions: &mut Additions) -> Result<()> {
    let Some(directory) = program.location_of(reserved::TLS_DIRECTORY) else { return Ok(()) };
    let sections = selection.present.sections.iter().map(|id| &program.sections[id]);
    let alignments =
        sections.filter(|section| output_name(section.name) == ".tls").map(|section| section.alignment_log2);
    let Some(alignment_log2) = alignments.max() else { return Ok(()) };
    let field = directory.plus(std::mem::offset_of!(pe::ImageTlsDirectory64, characteristics) as u32);
    let characteristics = (u32::from(alignment_log2) + 1) * pe::IMAGE_SCN_ALIGN_1BYTES;
    patch(program, reserved::TLS_DIRECTORY, field, &characteristics.to_le_bytes(), additions)
}

fn complete_load_config(program: &Program, reporter: &Reporter, additions: &mut Additions) -> Result<()> {
    let Some(flags) = program.config.image.dependent_load_flags.filter(|&flags| flags != 0) else {
        return Ok(());
    };
    let Some(directory) = program.location_of(reserved::LOAD_CONFIG) else {
        reporter.warn(format_args!(
            "/dependentloadflag has no effect, since nothing defines {}",
            reserved::LOAD_CONFIG
        ));
        return Ok(());
    };
    let field =
        directory.plus(std::mem::offset_of!(pe::ImageLoadConfigDirectory64, dependent_load_flags) as u32);
    patch(program, reserved::LOAD_CONFIG, field, &flags.to_le_bytes(), additions)
}

/// Overwrites a field of the directory `name`.
fn patch(
    program: &Program,
    name: &str,
    field: Location,
    value: &[u8],
    additions: &mut Additions,
) -> Result<()> {
    let section = &program.sections[field.section];
    // Both directories may lie in one section.
    let mut bytes = additions.contents_of(field.section).unwrap_or(section.data).to_vec();
    let start = field.offset as usize;
    let Some(target) = bytes.get_mut(start..start + value.len()) else {
        return Err(program.files[section.file].object.damaged(format_args!("{name} is cut short")));
    };
    target.copy_from_slice(value);
    additions.set_contents(field.section, bytes);
    Ok(())
}
