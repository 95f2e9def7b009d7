//! A table of strings, each known by its offset. The one named `/names` has the paths of the source files.

use bytes::BufMut;

use super::hash_table::{fill_buckets, hash_name};
use crate::base::par::Map;

pub const SIGNATURE: u32 = 0xeffe_effe;
const HASH_VERSION: u32 = 1;

pub struct StringTable {
    /// Each string has a zero after it. The first is empty.
    pub strings: Vec<u8>,
    offsets: Map<Vec<u8>, u32>,
}

impl Default for StringTable {
    fn default() -> Self {
        Self { strings: vec![0], offsets: Map::default() }
    }
}

impl StringTable {
    pub fn insert(&mut self, string: &[u8]) -> u32 {
        if string.is_empty() {
            return 0;
        }
        if let Some(&offset) = self.offsets.get(string) {
            return offset;
        }
        let offset = self.strings.len() as u32;
        self.offsets.insert(string.into(), offset);
        self.strings.put_slice(string);
        self.strings.put_u8(0);
        offset
    }

    pub fn finish(self) -> Vec<u8> {
        let mut out = Vec::new();
        out.put_u32_le(SIGNATURE);
        out.put_u32_le(HASH_VERSION);
        out.put_u32_le(self.strings.len() as u32);
        out.put_slice(&self.strings);
        let buckets = fill_buckets(self.offsets.iter().map(|(string, &offset)| (hash_name(string), offset)));
        out.put_u32_le(buckets.len() as u32);
        for offset in buckets {
            out.put_u32_le(offset.unwrap_or(0));
        }
        out.put_u32_le(self.offsets.len() as u32);
        out
    }
}
