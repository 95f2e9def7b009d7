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

/// The kind and the contents of each from `start` on. The last item is `None` if that one is cut short.
pub fn subsections(bytes: &[u8], start: usize) -> impl Iterator<Item = Option<(u32, Range<usize>)>> {
    let read = |offset: usize| {
        let contents = offset + 8..offset + 8 + u32_at(bytes, offset + 4)? as usize;
        (contents.end <= bytes.len()).then_some((u32_at(bytes, offset)?, contents))
    };
    let mut next = start;
    std::iter::from_fn(move || {
        let subsection = (next < bytes.len()).then(|| read(next))?;
        next = subsection.as_ref().map_or(bytes.len(), |(_, contents)| contents.end.next_multiple_of(4));
        Some(subsection)
    })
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
    /// Of this entry, which starts with `name`.
    pub offset: usize,
    /// An offset in the string table.
    pub name: u32,
    pub checksum: &'a [u8],
}

pub fn source_files(contents: &[u8]) -> impl Iterator<Item = SourceFile<'_>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let offset = next;
        let end = offset + 6 + usize::from(*contents.get(offset + 4)?);
        next = end.next_multiple_of(4);
        Some(SourceFile { offset, name: u32_at(contents, offset)?, checksum: contents.get(offset + 6..end)? })
    })
}

/// The offset of each entry of `DEBUG_S_INLINEELINES`, which starts with the function's id.
pub fn inlinees(contents: &[u8]) -> impl Iterator<Item = usize> {
    let has_extra_files = u32_at(contents, 0) == Some(1);
    let mut next = 4;
    std::iter::from_fn(move || {
        let offset = next;
        next += 12;
        if has_extra_files {
            next += 4 + 4 * u32_at(contents, next)? as usize;
        }
        (next <= contents.len()).then_some(offset)
    })
}
