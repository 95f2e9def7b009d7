//! A link that also writes an interface library.

use std::path;
use std::process::ExitCode;

use crate::base::diag::{Error, Result};
use crate::base::sys::{Bytes, Mode, NewFile};
use crate::base::text::{BStr, BString, as_path};
use crate::commands;
use crate::elf::interface;
use crate::input::{FileRead, Files};
use crate::link::driver;

/// Links as `arguments` ask, and writes the output's stub to `path`. Neither file gets its name until
/// both are complete, so a new library never stands beside an old stub.
pub fn link(arguments: &[BString], files: Files, path: &BStr) -> ExitCode {
    let derive = |library, bytes, reads: &[FileRead]| stage(path, library, bytes, reads);
    driver::link_and_derive(arguments, files, Some(&derive))
}

fn stage(path: &BStr, library: &BStr, bytes: Bytes, reads: &[FileRead]) -> Result<NewFile> {
    let (stub, output) = (as_path(path), as_path(library));
    // The output may not exist yet, and then only the names can be compared.
    if commands::is_same_file(stub, output) || path::absolute(stub).ok() == path::absolute(output).ok() {
        return Err(Error::bad_file(path, "the interface library is also the output"));
    }
    commands::check_is_no_input(stub, reads.iter().map(|read| as_path(&read.path)))?;
    let file = NewFile::create(stub, Mode::Data)?;
    file.write_at(0, &interface::stub(library, bytes)?)?;
    Ok(file)
}
