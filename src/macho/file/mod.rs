//! Views of the files that a link reads.

mod dwarf;
mod dylib;
mod header;
mod object;
mod tbd;
mod universal;
mod yaml;

pub use self::object::{Global, GlobalKind, Object, is_external};
pub use dylib::{Export, Interface};
pub use header::{Header, Platform, commands};
pub use tbd::read_stub;
pub use universal::slice_for;

use crate::input::Format;

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    MachO,
    /// A Mach-O file of 32 bits, which is for no processor that held knows.
    Narrow,
    Archive,
    Bitcode,
    Stub,
    Other,
}

impl FileKind {
    pub fn of(bytes: &[u8]) -> Self {
        match (Format::of(bytes), bytes) {
            (Format::Archive, _) => Self::Archive,
            (Format::Bitcode, _) => Self::Bitcode,
            (_, [0xcf, 0xfa, 0xed, 0xfe, ..]) => Self::MachO,
            (_, [0xce, 0xfa, 0xed, 0xfe, ..]) => Self::Narrow,
            _ if tbd::is_stub(bytes) => Self::Stub,
            _ => Self::Other,
        }
    }
}
