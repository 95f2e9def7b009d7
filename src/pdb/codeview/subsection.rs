//! The subsections of `.debug$S`: each has a kind, a length, and contents that are padded to four bytes.

use std::ops::Range;

use bytes::BufMut;

use super::u32_at;

pub const DEBUG_S_SYMBOLS: u32 = 0xf1;
pub const DEBUG_S_LINES: u32 = 0xf2;
pub const DEBUG_S_STRINGTABLE: u32 = 0xf3;
/// The source files. Lines name a file by its offset in this subsection.
pub const DEBUG_S_FILECHKSMS: u32 = 0xf4;
/// Where each inlined function starts in the source.
pub const DEBUG_S_INLINEELINES: u32 = 0xf6;

/// Gives the kind and the range of the contents of each subsection from `start` on. One that is cut short gives a last
/// item of `None`.
pub fn subsections(bytes: &[u8], start: usize) -> impl Iterator<Item = Option<(u32, Range<usize>)>> {
    let mut next = start;
    std::iter::from_fn(move || {
        if next >= bytes.len() {
            return None;
        }
        let subsection = subsection_at(bytes, next);
        next = match &subsection {
            Some((_, contents)) => contents.end.next_multiple_of(4),
            None => bytes.len(),
        };
        Some(subsection)
    })
}

fn subsection_at(bytes: &[u8], offset: usize) -> Option<(u32, Range<usize>)> {
    let kind = u32_at(bytes, offset)?;
    let length = u32_at(bytes, offset + 4)? as usize;
    let start = offset + 8;
    if start + length > bytes.len() {
        return None;
    }
    Some((kind, start..start + length))
}

/// Appends a subsection, and gives the offset of its contents.
pub fn put(out: &mut Vec<u8>, kind: u32, contents: &[u8]) -> usize {
    out.put_u32_le(kind);
    out.put_u32_le(contents.len() as u32);
    let start = out.len();
    out.put_slice(contents);
    out.resize(out.len().next_multiple_of(4), 0);
    start
}

pub struct SourceFile<'a> {
    /// The offset of this entry, whose first field is `name`.
    pub offset: usize,
    /// An offset in the string table.
    pub name: u32,
    pub checksum: &'a [u8],
}

pub fn source_files(contents: &[u8]) -> impl Iterator<Item = SourceFile<'_>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let offset = next;
        // The name is followed by a byte for the checksum's size, and one for its kind.
        let checksum_size = usize::from(*contents.get(offset + 4)?);
        let checksum = offset + 6..offset + 6 + checksum_size;
        next = checksum.end.next_multiple_of(4);
        Some(SourceFile { offset, name: u32_at(contents, offset)?, checksum: contents.get(checksum)? })
    })
}

/// The offset of each entry of `DEBUG_S_INLINEELINES`, which starts with the function's id.
pub fn inlinees(contents: &[u8]) -> impl Iterator<Item = usize> {
    let has_extra_files = u32_at(contents, 0) == Some(1);
    let mut next = 4;
    std::iter::from_fn(move || {
        let offset = next;
        // The id is followed by a file and a line.
        next += 12;
        if has_extra_files {
            next += 4 + 4 * u32_at(contents, next)? as usize;
        }
        if next <= contents.len() { Some(offset) } else { None }
    })
}
