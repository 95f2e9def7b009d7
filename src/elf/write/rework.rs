//! Runs the steps that change debug info, which work on a finished image.

use crate::base::diag::Result;
use crate::base::par;
use crate::base::sys::{Mode, NewFile};
use crate::elf::debug::{self, Fragment, Options};
use crate::elf::linked::Linked;
use crate::output::{Destination, Outputs};

/// `None` if there is nothing to do.
pub fn options(linked: Linked) -> Option<Options> {
    let output = &linked.program.config.output;
    let options = Options {
        gdb_index: output.gdb_index,
        debug_names: output.debug_names,
        compress: output.compress_debug,
        separate_file_name: linked.debug_file_path(),
    };
    let has_work = options.gdb_index
        || options.debug_names
        || options.compress.is_some()
        || options.separate_file_name.is_some();
    if has_work && linked.layout.section_table_offset.is_some() { Some(options) } else { None }
}

pub fn rework(
    linked: Linked,
    image: &NewFile,
    options: &Options,
    destination: Destination,
    mode: Mode,
) -> Result<Outputs> {
    let image = image.contents()?;
    let reworked = tracing::info_span!("debug").in_scope(|| debug::rework(&image, options))?;
    let mut debug_file = None;
    if let Some(path) = &options.separate_file_name
        && let Some(fragments) = &reworked.debug_file
    {
        debug_file = Some(assemble(destination, path, Mode::Data, fragments)?);
    }
    let main = assemble(destination, linked.output_path(), mode, &reworked.main)?;
    Ok(Outputs { main, debug_file })
}

fn assemble(destination: Destination, path: &[u8], mode: Mode, fragments: &[Fragment]) -> Result<NewFile> {
    let file = destination.create(path, mode)?;
    let size = fragments.last().map_or(0, |last| last.offset + last.bytes.len() as u64);
    file.allocate(size)?;
    par::try_map(fragments, |fragment| file.write_at(fragment.offset, &fragment.bytes))?;
    Ok(file)
}
