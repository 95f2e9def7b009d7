//! What a compiler says of itself and of its flags, in an object's `S_COMPILE3`.

use super::codeview::subsection::{DEBUG_S_SYMBOLS, subsections};
use super::codeview::symbol::S_COMPILE3;
use super::codeview::{Record, SIGNATURE, records, string_at, u16_at, u32_at};
use super::file::Object;

/// These are offsets in the record.
const FLAGS: usize = 4;
const FRONT_END_VERSION: usize = 10;
const NAME: usize = 26;

/// The bit of the flags for `/hotpatch`.
const HOT_PATCH: u32 = 1 << 14;

pub struct Compilation<'a>(Record<'a>);

impl<'a> Compilation<'a> {
    pub fn of(object: &Object<'a>) -> Option<Self> {
        let section = object.contents(object.find_section(".debug$S")?).ok()?;
        let symbols = subsections(section, SIGNATURE.len())
            .map_while(|found| found)
            .filter(|(kind, _)| *kind == DEBUG_S_SYMBOLS);
        let mut records = symbols.flat_map(|(_, range)| records(&section[range]));
        records.find(|(_, record)| record.kind() == S_COMPILE3).map(|(_, record)| Self(record))
    }

    /// With its version.
    pub fn compiler(&self) -> Option<String> {
        let Record(bytes) = self.0;
        let name = String::from_utf8_lossy(string_at(bytes, NAME)?);
        let part = |nth: usize| u16_at(bytes, FRONT_END_VERSION + 2 * nth);
        Some(format!("{name} ({}.{}.{})", part(0)?, part(1)?, part(2)?))
    }

    pub fn is_hot_patchable(&self) -> bool {
        let Record(bytes) = self.0;
        u32_at(bytes, FLAGS).is_some_and(|flags| flags & HOT_PATCH != 0)
    }
}
