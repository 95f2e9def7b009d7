//! Tells the kinds of input apart.

use object::{archive, elf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Elf,
    Archive,
    Bitcode,
    Other,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        match bytes {
            _ if bytes.starts_with(&elf::ELFMAG) => Self::Elf,
            _ if bytes.starts_with(&archive::MAGIC) || bytes.starts_with(&archive::THIN_MAGIC) => {
                Self::Archive
            }
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            _ => Self::Other,
        }
    }
}
