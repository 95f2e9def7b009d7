//! Debug info. The steps that change it work on a finished image, so they cost nothing when off.

mod compress;
mod gdb_index;
mod image;
mod names;
mod separate;
mod source_line;

use super::options::{Compression, OutputOptions};
use crate::base::diag::{Error, Result};
use crate::base::text::BString;
use image::Image;

pub use compress::{decompress, decompress_stream};
pub use image::Fragment;
pub use separate::{is_debug_file, split, supersedes};
pub use source_line::SourceLines;

#[derive(Default)]
pub struct Options {
    pub gdb_index: bool,
    pub debug_names: bool,
    pub compress: Option<Compression>,
    /// The path of the debug file. Only its last part is recorded.
    pub separate_file_name: Option<BString>,
}

impl Options {
    /// The steps that change the debug info, for the build ID to cover. Moving it to another file is none of them.
    pub fn changes(&self) -> String {
        let mut changes = String::new();
        if self.debug_names {
            changes += "debug-names;";
        }
        if self.gdb_index {
            changes += "gdb-index;";
        }
        match self.compress {
            Some(Compression::Zlib(level)) => changes += &format!("zlib {level};"),
            Some(Compression::Zstd(level)) => changes += &format!("zstd {level};"),
            None => {}
        }
        changes
    }
}

/// The fragments of a file follow one another from offset 0, without gaps.
pub struct Reworked<'a> {
    pub main: Vec<Fragment<'a>>,
    pub debug_file: Option<Vec<Fragment<'a>>>,
}

/// Whether [`rework`] makes a section anew, so that the layout does not describe it.
pub fn is_replaced(options: &OutputOptions, section: &[u8]) -> bool {
    let is_for_gdb_index = gdb_index::is_replaced_by_index(section) || section == b".shstrtab";
    (options.gdb_index && is_for_gdb_index) || (options.debug_names && section == names::SECTION.as_bytes())
}

/// Allocated sections keep their bytes and offsets. The others must come after them in `image`.
pub fn rework<'a>(image: &'a [u8], options: &Options) -> Result<Reworked<'a>> {
    let mut image = Image::parse(image).map_err(|error| Error::bad_file("the output", error))?;
    if image.is_relocatable() && (options.gdb_index || options.separate_file_name.is_some()) {
        return Err(Error::Usage("-r cannot be used with --gdb-index or --separate-debug-file".into()));
    }
    if options.debug_names {
        names::merge(&mut image)?;
    }
    if options.gdb_index {
        gdb_index::add(&mut image)?;
    }
    if let Some(format) = options.compress {
        compress::compress_debug_sections(&mut image, format);
    }
    let debug_file = options.separate_file_name.as_deref().map(|path| separate::split_off(&mut image, path));
    Ok(Reworked { main: image.into_fragments(), debug_file })
}
