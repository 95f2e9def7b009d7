//! `--debug-names`: one name index for the whole program. DWARF 5, section 6.1.1, has the format.
//!
//! With `-gpubnames`, Clang gives each object an index: a hash table from a name to *entries*, each of which points at a
//! DIE in one of the index's units. Without this step they follow one another, and a debugger must search them all.

mod index;
mod read;
mod write;

use super::image::Image;
use crate::base::diag::{Error, Result};

pub const SECTION: &str = ".debug_names";

/// An image that has no index gets none.
pub fn merge(image: &mut Image) -> Result<()> {
    let Some(place) = image.sections.iter().position(|section| section.name == SECTION.as_bytes()) else {
        return Ok(());
    };
    let failure =
        |cause: &dyn std::fmt::Display| Error::Unlinkable(format!("cannot merge {SECTION}: {cause}"));
    let indices = read::indices(image.sections[place].bytes(), image.contents(".debug_str"));
    let indices = indices.map_err(|error| {
        failure(&format_args!("an object's index is damaged, or of a kind that held cannot read: {error}"))
    })?;
    let merged =
        write::merged(&indices).ok_or_else(|| failure(&"it would pass the 4 GiB that its format allows"))?;
    image.sections[place].body = Some(vec![merged.into()]);
    Ok(())
}
