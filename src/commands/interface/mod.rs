//! Interface libraries: a stub of a shared library, with all that a link against it depends on and
//! nothing else. Its bytes survive an edit to a function's body, so a build system relinks no dependent.

mod read;
mod write;

use crate::diag::{Error, Result};
use crate::sys::{self, Mode};
use crate::text::{self, BStr, as_path};

struct Interface<'a> {
    machine: u16,
    os_abi: u8,
    flags: u32,
    soname: &'a [u8],
    needed: Vec<&'a [u8]>,
    /// The flags and name of each version, in the order of their indices, which start at 1.
    versions: Vec<(u16, &'a [u8])>,
    /// By name and version.
    symbols: Vec<Symbol<'a>>,
}

struct Symbol<'a> {
    name: &'a [u8],
    version: u16,
    info: u8,
    other: u8,
    definition: Definition,
}

#[derive(Clone, Copy)]
enum Definition {
    /// An import matters too: an executable must export what its libraries ask of it.
    Undefined,
    Absolute(u64),
    Code,
    /// An executable may copy it, and must then move along all the symbols with the same `address`.
    Data {
        area: Area,
        address: u64,
        size: u64,
        alignment: u64,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Area {
    Code,
    ReadOnly,
    Writable,
    ThreadLocal,
}

/// Writes the stub of the shared library at `library` to `stub`.
pub fn write(library: &BStr, stub: &BStr) -> Result<()> {
    let bytes = sys::read(as_path(library)).map_err(Error::io("read", library))?;
    let file_name = text::file_name(library);
    let interface = read::interface(bytes, file_name).map_err(|error| Error::bad_file(library, error))?;
    let bytes = write::stub(&interface).map_err(|error| Error::bad_file(library, error))?;
    sys::write_whole(as_path(stub), &bytes, Mode::Data)
}
