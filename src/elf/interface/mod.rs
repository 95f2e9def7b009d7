//! Interface libraries: a stub of a shared library, with all that a link against it depends on.
//!
//! A link against the stub must give the program that a link against the library gives. Within that,
//! the stub holds as little as it can: no code, no addresses and no sizes of functions. So most edits
//! to a function's body leave its bytes as they are, and a build system relinks no dependent.

mod layout;
mod read;
mod versions;
mod write;

use object::LittleEndian as LE;
use object::elf::{DT_NEEDED, DT_SONAME, FileHeader64};
use object::read::elf::SectionTable;

use crate::base::diag::{Error, Result};
use crate::base::sys::paths;
use crate::base::text::BStr;
use layout::Layout;
use versions::Versions;

type Sections<'a> = SectionTable<'a, FileHeader64<LE>>;

struct Interface<'a> {
    machine: u16,
    os_abi: u8,
    abi_version: u8,
    flags: u32,
    /// The entries of `.dynamic` that hold a name, with their tags.
    names: Vec<(i64, &'a [u8])>,
    /// `DT_FLAGS` and `DT_FLAGS_1`.
    dynamic_flags: Vec<(i64, u64)>,
    versions: Versions<'a>,
    /// In the library's order, which decides that of a dependent's tables and archive members.
    symbols: Vec<Symbol<'a>>,
    /// The contents of `.note.gnu.property`, which may forbid copy relocations.
    properties: Option<&'a [u8]>,
    /// The names and contents of the `.gnu.warning` sections.
    warnings: Vec<(&'a [u8], &'a [u8])>,
}

struct Symbol<'a> {
    name: &'a [u8],
    version: u16,
    info: u8,
    other: u8,
    size: u64,
    definition: Definition,
}

#[derive(Clone, Copy)]
enum Definition {
    /// An import, or an absolute symbol. An import matters even if it has a version: an executable that
    /// defines the name must export it.
    Sectionless {
        index: u16,
        value: u64,
    },
    Function,
    /// An executable may copy a variable, and must then move along all the symbols of the same `place`: the
    /// section and the address in the library.
    Data {
        area: Area,
        place: (usize, u64),
        alignment: u64,
    },
}

/// The stub has one section for each of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Area {
    Code,
    ReadOnly,
    Writable,
    ThreadLocal,
}

/// The stub of the shared library that is called `library` and holds `bytes`.
pub fn stub(library: &BStr, bytes: &[u8]) -> Result<Vec<u8>> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::bad_file(library, format_args!("cannot make an interface library of it: {cause}"))
    };
    let interface = read::interface(bytes, paths::file_name(library)).map_err(|error| refuse(&error))?;
    let interface = interface.ok_or_else(|| refuse(&"it has no section table, or no .dynamic"))?;
    let layout =
        Layout::new(&interface.symbols).ok_or_else(|| refuse(&"its symbols claim more than 256 TiB"))?;
    write::stub(&interface, &layout).map_err(|error| refuse(&error))
}

/// The names by which a shared library is loaded, and loads others.
#[derive(Default)]
pub struct LibraryNames {
    pub soname: String,
    pub needed: Vec<String>,
}

/// `None` unless `bytes` are a shared library.
pub fn library_names(file_name: &[u8], bytes: &[u8]) -> Option<LibraryNames> {
    let mut names = LibraryNames::default();
    for (tag, name) in read::interface(bytes, file_name).ok()??.names {
        match tag {
            DT_SONAME => names.soname = String::from_utf8_lossy(name).into(),
            DT_NEEDED => names.needed.push(String::from_utf8_lossy(name).into()),
            _ => {}
        }
    }
    Some(names)
}
