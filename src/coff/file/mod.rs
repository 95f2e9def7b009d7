//! The kinds of input, as views of their bytes.

mod bitcode;
mod import;
pub mod long_import;
pub mod made;
mod object;
mod outline;

pub use import::{Import, ImportName, exports_of_dll};
pub use object::{Object, Relocation, Symbol, short_name};
pub use outline::{Comdat, External, ExternalKind, Outline};

use crate::base::diag::Result;
use crate::base::sys::Bytes;
use crate::input::{Format, InputId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Object,
    /// LLVM's intermediate code, for LTO.
    Bitcode,
    /// A short import: one export of a DLL, as an import library lists it.
    Import,
    Archive,
    Resources,
    Image,
    /// It cannot be linked, and the text says why.
    Refused(&'static str),
}

/// A `.res` file starts with an empty resource.
const RESOURCES_MAGIC: [u8; 16] = [0, 0, 0, 0, 0x20, 0, 0, 0, 0xff, 0xff, 0, 0, 0xff, 0xff, 0, 0];

impl FileKind {
    pub fn of(bytes: &[u8]) -> Self {
        let is_big_object = bytes.get(12..28) == Some(&::object::pe::ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID.0);
        match (Format::of(bytes), bytes) {
            (Format::Archive, _) => Self::Archive,
            (Format::Elf, _) => Self::Refused("an ELF file cannot be linked for Windows"),
            (Format::Bitcode, _) => Self::Bitcode,
            // In place of a machine and a count of sections, these have a signature, and then a version.
            (_, [0, 0, 0xff, 0xff, 0, 0, ..]) => Self::Import,
            (_, [0, 0, 0xff, 0xff, ..]) if !is_big_object => {
                Self::Refused("code for link-time generation is not supported; compile without /GL")
            }
            (_, [b'M', b'Z', ..]) => Self::Image,
            _ if bytes.starts_with(&RESOURCES_MAGIC) => Self::Resources,
            _ => Self::Object,
        }
    }
}

/// Reads an object, or bitcode as if it were one.
pub fn read_object<'a>(id: InputId<'a>, bytes: Bytes<'a>) -> Result<(Object<'a>, Outline<'a>)> {
    if Format::of(bytes) == Format::Bitcode {
        let object = Object { bytes, is_bitcode: true, ..Object::empty(id) };
        return Ok((object, bitcode::outline(&object)?));
    }
    let object = Object::parse(id, bytes)?;
    Ok((object, Outline::read(&object)?))
}
