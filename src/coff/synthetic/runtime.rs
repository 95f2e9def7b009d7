//! The two directories that the C runtime defines, and the linker completes.

use object::pe;

use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::coff::program::{Program, reserved};
use crate::coff::section::output_name;
use crate::coff::select::Selection;
use crate::coff::symbol::Location;

/// The loader aligns each thread's copy of `.tls` as the directory's last field says.
pub fn complete_tls_directory(program: &mut Program, selection: &Selection) -> Result<()> {
    let Some(directory) = program.location_of(reserved::TLS_DIRECTORY) else { return Ok(()) };
    let sections = selection.present.sections.iter().map(|id| &program.sections[id]);
    let alignments =
        sections.filter(|section| output_name(section.name) == ".tls").map(|section| section.alignment_log2);
    let Some(alignment_log2) = alignments.max() else { return Ok(()) };
    let field = directory.plus(std::mem::offset_of!(pe::ImageTlsDirectory64, characteristics) as u32);
    patch(program, reserved::TLS_DIRECTORY, field, &((u32::from(alignment_log2) + 1) << 20).to_le_bytes())
}

pub fn complete_load_config(program: &mut Program, reporter: &Reporter) -> Result<()> {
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
    patch(program, reserved::LOAD_CONFIG, field, &flags.to_le_bytes())
}

fn patch(program: &mut Program, name: &str, field: Location, value: &[u8]) -> Result<()> {
    let section = &program.sections[field.section];
    let mut bytes = section.data.to_vec();
    let target = bytes.get_mut(field.offset as usize..field.offset as usize + value.len());
    target
        .ok_or_else(|| program.files[section.file].object.damaged(format_args!("{name} is cut short")))?
        .copy_from_slice(value);
    program.set_contents(field.section, bytes);
    Ok(())
}
