//! Hashes that tell whether two type records mean the same, whichever objects they are in.
//!
//! A type index means something only within its object. So a record is hashed with the hash of each type that it
//! names in place of that type's index. Types name only earlier ones, so one pass does it.

use xxhash_rust::xxh3::xxh3_128;

use super::{FIRST_TYPE_INDEX, NOT_TRANSLATED, Record, leaf, set_u32, u32_at};

/// The hash of a record that is not understood.
pub const UNKNOWN: u128 = 0;

#[derive(Default)]
pub struct TypeHasher {
    offsets: Vec<usize>,
    bytes: Vec<u8>,
    /// A record has named itself or a later one, which counts as a lost type.
    pub has_met_later_index: bool,
}

impl TypeHasher {
    /// `earlier` gives the hash of each earlier record by its position.
    #[inline]
    pub fn hash(&mut self, record: Record, earlier: impl Fn(usize) -> Option<u128>) -> Option<u128> {
        leaf::find_indices(record, &mut self.offsets)?;
        self.bytes.clear();
        self.bytes.extend_from_slice(record.0);
        for &offset in &self.offsets {
            let Some(position) = u32_at(record.0, offset)?.checked_sub(FIRST_TYPE_INDEX) else { continue };
            let hash = earlier(position as usize);
            if hash.is_none() {
                self.has_met_later_index = true;
            }
            match hash {
                None | Some(UNKNOWN) => set_u32(&mut self.bytes, offset, NOT_TRANSLATED),
                Some(hash) => {
                    set_u32(&mut self.bytes, offset, FIRST_TYPE_INDEX);
                    self.bytes.extend_from_slice(&hash.to_le_bytes());
                }
            }
        }
        Some(xxh3_128(&self.bytes).max(UNKNOWN + 1))
    }
}
