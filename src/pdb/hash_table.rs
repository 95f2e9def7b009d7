//! The hash functions and the table by which a debugger finds things in a PDB. A debugger repeats the
//! search that filled a table, so neither can be chosen freely.

use bytes::BufMut;

/// `LHashPbCb` in Microsoft's source. It ignores letter case.
pub fn hash_name(name: &[u8]) -> u32 {
    let (words, rest) = name.as_chunks();
    let (halves, bytes) = rest.as_chunks();
    let mut hash = words.iter().fold(0, |hash, &word| hash ^ u32::from_le_bytes(word));
    if let [half] = *halves {
        hash ^= u32::from(u16::from_le_bytes(half));
    }
    if let [byte] = *bytes {
        hash ^= u32::from(byte);
    }
    hash |= 0x2020_2020;
    hash ^= hash >> 11;
    hash ^ hash >> 16
}

/// CRC-32 without its inversions before and after.
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    !zlib_rs::crc32::crc32(!0, bytes)
}

/// Gives each item the first free bucket from its hash on.
pub fn fill_buckets<T>(items: impl ExactSizeIterator<Item = (u32, T)>) -> Vec<Option<T>> {
    let count = 2 * items.len() + 1;
    let mut buckets = Vec::from_iter((0..count).map(|_| None));
    // The hashes cluster, so each bucket remembers how far the last search from it went.
    let mut resume_at = Vec::from_iter(0..count);
    for (hash, item) in items {
        let index = &mut resume_at[hash as usize % count];
        while buckets[*index].is_some() {
            *index = (*index + 1) % count;
        }
        buckets[*index] = Some(item);
    }
    buckets
}

/// Appends a table. Each entry is a hash, of which 16 bits count, and a key followed by its value.
pub fn put_table(out: &mut Vec<u8>, entries: Vec<(u32, Vec<u8>)>) {
    out.put_u32_le(entries.len() as u32);
    let buckets = fill_buckets(entries.into_iter().map(|(hash, entry)| (hash & 0xffff, entry)));
    out.put_u32_le(buckets.len() as u32);
    out.put_u32_le(buckets.len().div_ceil(32) as u32);
    put_bitmap(out, &Vec::from_iter(buckets.iter().map(Option::is_some)));
    out.put_u32_le(0); // The size of the bitmap of deleted buckets.
    out.extend(buckets.into_iter().flatten().flatten());
}

pub fn put_bitmap(out: &mut Vec<u8>, bits: &[bool]) {
    for word in bits.chunks(32) {
        out.put_u32_le(word.iter().rfold(0, |word, &bit| word << 1 | u32::from(bit)));
    }
}
