//! What a compiler says of itself and of its flags, in an object's `S_COMPILE3`.

use super::subsection::{DEBUG_S_SYMBOLS, subsections};
use super::symbol::S_COMPILE3;
use super::{Record, SIGNATURE, records, string_at, u16_at, u32_at};

// These are the offsets of fields in the record.
const FLAGS: usize = 4;
const FRONT_END_VERSION: usize = 10;
const NAME: usize = 26;

/// The bit of the flags for `/hotpatch`.
const HOT_PATCH: u32 = 1 << 14;

pub struct Compilation<'a>(Record<'a>);

impl<'a> Compilation<'a> {
    /// `section` is an object's first `.debug$S`.
    pub fn find(section: &'a [u8]) -> Option<Self> {
        for subsection in subsections(section, SIGNATURE.len()) {
            let (kind, range) = subsection?;
            if kind != DEBUG_S_SYMBOLS {
                continue;
            }
            for (_, record) in records(&section[range]) {
                if record.kind() == S_COMPILE3 {
                    return Some(Self(record));
                }
            }
        }
        None
    }

    /// The compiler's name and version.
    pub fn compiler(&self) -> Option<String> {
        let Record(bytes) = self.0;
        let name = String::from_utf8_lossy(string_at(bytes, NAME)?);
        let part = |index: usize| u16_at(bytes, FRONT_END_VERSION + 2 * index);
        Some(format!("{name} ({}.{}.{})", part(0)?, part(1)?, part(2)?))
    }

    pub fn is_hot_patchable(&self) -> bool {
        let Record(bytes) = self.0;
        u32_at(bytes, FLAGS).is_some_and(|flags| flags & HOT_PATCH != 0)
    }
}
