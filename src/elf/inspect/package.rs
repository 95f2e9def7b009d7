//! Whether a package of split DWARF belongs to a program.
//!
//! With split DWARF, a program keeps only a *skeleton* of each unit, with a hash of the rest. A package has the rest,
//! and an index of those hashes.

use gimli::{DebugCuIndex, Dwarf, EndianSlice, LittleEndian};

use super::image;
use crate::base::diag::{Error, Result};
use crate::inspect::image::Image;

/// Fails unless the package has every unit of which the program has a skeleton. Each comes with its path.
/// Gives `false` for the empty file that Bazel makes for a program without split DWARF.
pub fn check_package((name, program): (&str, &[u8]), (path, package): (&str, &[u8])) -> Result<bool> {
    let skeletons = skeletons(&image(name, program)?)
        .map_err(|error| Error::bad_file(name, format_args!("damaged debug info: {error}")))?;
    if skeletons.is_empty() && package.is_empty() {
        return Ok(false);
    }
    let no_package = || Error::bad_file(path, "not a package of split DWARF");
    let package = image(path, package).map_err(|_| no_package())?;
    let index = package.data_of(".debug_cu_index");
    if index.is_empty() {
        return Err(no_package());
    }
    let index = DebugCuIndex::new(index, LittleEndian).index().map_err(|_| no_package())?;
    if skeletons.is_empty() {
        return Err(Error::bad_file(
            path,
            format_args!("not the package of {name}, which has no split DWARF"),
        ));
    }
    let lacking = skeletons.iter().filter(|&&hash| index.find(hash).is_none()).count();
    if lacking > 0 {
        let total = skeletons.len();
        let cause =
            format!("it lacks {lacking} of the {total} units of {name}\n>>> make it again from this build");
        return Err(Error::bad_file(path, cause));
    }
    Ok(true)
}

fn skeletons(program: &Image) -> gimli::Result<Vec<u64>> {
    let dwarf = Dwarf::load(|id| {
        let mut bytes = program.data_of(id.name());
        if bytes.is_empty() {
            bytes = program.data_of(&id.name().replace(".debug_", ".zdebug_"));
        }
        gimli::Result::Ok(EndianSlice::new(bytes, LittleEndian))
    })?;
    let mut hashes = Vec::new();
    let mut units = dwarf.units();
    while let Some(header) = units.next()? {
        if let Some(id) = dwarf.unit(header)?.dwo_id {
            hashes.push(id.0);
        }
    }
    Ok(hashes)
}
