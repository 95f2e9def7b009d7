//! The form of TPI and IPI: a header and the records, with a second stream for finding a record by name or by index.

use bytes::BufMut;

use super::codeview::leaf::{self, LF_UDT_MOD_SRC_LINE, LF_UDT_SRC_LINE, Udt};
use super::codeview::{FIRST_TYPE_INDEX, Record};
use super::hash_table::{hash_bytes, hash_name};
use super::msf::{Stream, stream_size};
use super::streams;

const VERSION: u32 = 20040203;
const HEADER_SIZE: u32 = 56;
const BUCKET_COUNT: u32 = 0x3ffff;
/// A debugger walks to a record from a signpost, of which there is one for about this many bytes.
const SIGNPOST_DISTANCE: usize = 8 << 10;

#[derive(Default)]
pub struct TypeStream {
    pub shares: Vec<Share>,
}

/// The records that one object gives.
pub struct Share {
    pub records: Vec<u8>,
    /// Each record's bucket, in four bytes.
    buckets: Vec<u8>,
    /// The position and the offset of some records, within this share.
    signposts: Vec<(usize, usize)>,
}

impl Share {
    pub fn with_capacity(count: usize, size: usize) -> Self {
        Self {
            records: Vec::with_capacity(size),
            buckets: Vec::with_capacity(4 * count),
            signposts: Vec::new(),
        }
    }

    fn count(&self) -> usize {
        self.buckets.len() / 4
    }

    #[inline]
    pub fn push(&mut self, record: Record, translate: impl FnOnce(&mut [u8])) {
        let start = self.records.len();
        if self.signposts.last().is_none_or(|&(_, last)| start >= last + SIGNPOST_DISTANCE) {
            self.signposts.push((self.count(), start));
        }
        self.records.put_slice(record.0);
        translate(&mut self.records[start..]);
        leaf::pad(&mut self.records, start);
        self.buckets.put_u32_le(hash(Record(&self.records[start..])) % BUCKET_COUNT);
    }
}

/// A debugger goes from a forward reference to the definition by its name, and from a type to its source line.
fn hash(record: Record) -> u32 {
    let key = match Udt::of(record) {
        Some(udt) if udt.is_forward_reference || udt.is_anonymous() => None,
        Some(udt) if udt.is_scoped => udt.unique_name,
        Some(udt) => Some(udt.name),
        // The key of a source line is the index of its type.
        None if matches!(record.kind(), LF_UDT_SRC_LINE | LF_UDT_MOD_SRC_LINE) => record.0.get(4..8),
        None => None,
    };
    match key {
        Some(key) => hash_name(key),
        None => hash_bytes(record.0),
    }
}

pub struct Finished {
    pub records: Stream,
    pub hashes: Stream,
}

impl TypeStream {
    pub fn count(&self) -> usize {
        self.shares.iter().map(Share::count).sum()
    }

    /// `hash_stream` is the number that the stream of hashes will have.
    pub fn finish(self, hash_stream: usize) -> Finished {
        let mut signposts = Vec::new();
        let mut next_index = FIRST_TYPE_INDEX as usize;
        let mut size = 0;
        for share in &self.shares {
            for &(position, offset) in &share.signposts {
                signposts.put_u32_le((next_index + position) as u32);
                signposts.put_u32_le((size + offset) as u32);
            }
            next_index += share.count();
            size += share.records.len();
        }
        let (mut records, mut hashes): (Stream, Stream) =
            self.shares.into_iter().map(|share| (share.records, share.buckets)).unzip();

        let mut header = Vec::new();
        header.put_u32_le(VERSION);
        header.put_u32_le(HEADER_SIZE);
        header.put_u32_le(FIRST_TYPE_INDEX);
        header.put_u32_le(next_index as u32);
        header.put_u32_le(size as u32);
        header.put_u16_le(hash_stream as u16);
        header.put_u16_le(streams::NONE);
        header.put_u32_le(4); // The size of a bucket's number.
        header.put_u32_le(BUCKET_COUNT);
        // The offset and the size of each part of the hash stream. The last is for incremental links.
        let mut offset = 0;
        for size in [stream_size(&hashes), signposts.len(), 0] {
            header.put_u32_le(offset);
            header.put_u32_le(size as u32);
            offset += size as u32;
        }
        records.insert(0, header);
        hashes.push(signposts);
        Finished { records, hashes }
    }
}
