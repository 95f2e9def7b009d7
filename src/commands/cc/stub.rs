//! A link that also writes an interface library.

use std::os::unix::fs::MetadataExt;
use std::process::ExitCode;

use crate::commands::interface;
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
    if is_same_file(path, output) {
        return Err(Error::bad_file(path, "the interface library is also the output"));
    }
    if arguments.iter().any(|argument| is_same_file(path, argument)) {
        return Err(Error::bad_file(path, "the interface library is also an input"));
    }
    // Most reasons why it cannot be written show here, while the old library is still there.
    let file = NewFile::create(as_path(path), Mode::Data)?;
    let code = driver::link(arguments, files);
    if code == ExitCode::SUCCESS {
        write(output, file).inspect_err(|_| remove_stale(path))?;
    }
    Ok(code)
}

fn write(library: &BStr, file: NewFile) -> Result<()> {
    let bytes = sys::read(as_path(library)).map_err(Error::io("read", library))?;
    file.write_at(0, &interface::stub(library, bytes)?)?;
    file.publish()
}

/// An old stub would describe another library. The error that led here is the one to report.
fn remove_stale(path: &BStr) {
    if sys::is_file(as_path(path)) {
        _ = std::fs::remove_file(as_path(path));
    }
}

fn is_same_file(a: &[u8], b: &[u8]) -> bool {
    match (as_path(a).metadata(), as_path(b).metadata()) {
        (Ok(a), Ok(b)) => (a.dev(), a.ino()) == (b.dev(), b.ino()),
        _ => std::path::absolute(as_path(a)).ok() == std::path::absolute(as_path(b)).ok(),
    }
}
