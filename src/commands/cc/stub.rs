//! A link that also writes an interface library.

use std::path;
use std::process::ExitCode;

use crate::commands::{self, interface};
use crate::diag::{Error, Result};
use crate::input::Files;
use crate::sys::{Mode, NewFile};
use crate::text::{BStr, BString, ByteSlice, as_path};
use crate::{driver, sys};

/// Links as `arguments` ask, and writes the output's stub to `path`.
pub fn link(arguments: &[BString], files: Files, path: &BStr) -> Result<ExitCode> {
    let output = arguments
        .windows(2)
        .rfind(|pair| pair[0] == "-o")
        .map_or(b"a.out".as_bstr(), |pair| pair[1].as_bstr());
    if path::absolute(as_path(path)).ok() == path::absolute(as_path(output)).ok() {
        return Err(Error::bad_file(path, "the interface library is also the output"));
    }
    commands::check_is_no_input(as_path(path), arguments.iter().map(|argument| as_path(argument)))?;
    // Most reasons why it cannot be written show here, while the old library is still there.
    let file = NewFile::create(as_path(path), Mode::Data)?;
    let code = driver::link(arguments, files);
    if code == ExitCode::SUCCESS {
        write(output, file).inspect_err(|_| remove_stale(path))?;
    }
    Ok(code)
}

fn write(library: &BStr, file: NewFile) -> Result<()> {
    let bytes = commands::read(as_path(library))?;
    file.write_at(0, &interface::stub(library, bytes)?)?;
    file.publish()
}

/// An old stub would describe another library. The error that led here is the one to report.
fn remove_stale(path: &BStr) {
    if sys::is_file(as_path(path)) {
        _ = std::fs::remove_file(as_path(path));
    }
}
