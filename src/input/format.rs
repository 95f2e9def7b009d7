//! Tells the kinds of input apart.

use object::{archive, elf};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPED_BITCODE_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Elf,
    Archive,
    Bitcode,
    Other,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        if bytes.starts_with(&elf::ELFMAG) {
            Self::Elf
        } else if bytes.starts_with(&archive::MAGIC) || bytes.starts_with(&archive::THIN_MAGIC) {
            Self::Archive
        } else if bytes.starts_with(BITCODE_MAGIC) || bytes.starts_with(WRAPPED_BITCODE_MAGIC) {
            Self::Bitcode
        } else {
            Self::Other
        }
    }
}
