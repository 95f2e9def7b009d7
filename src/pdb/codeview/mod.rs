//! CodeView: the debug info in COFF objects, which a PDB gathers.
//!
//! It is made of *records*: a 16-bit length, a 16-bit kind, and that kind's fields. `.debug$T` holds the *type
//! records*, which name each other by their position, the *type index*. Some of them are *ids*, which stand for a
//! function or a string. `.debug$S` holds *subsections*: *symbol records*, line numbers, and the names of source files.
//!
//! Offsets here count from a record's start. Microsoft's `cvinfo.h` has the kinds and their fields.

pub mod compilation;
pub mod leaf;
pub mod subsection;
pub mod symbol;
pub mod type_hash;

/// `CV_SIGNATURE_C13`, which starts each section.
pub const SIGNATURE: [u8; 4] = [4, 0, 0, 0];
/// Lower indices are built-in types, such as `int`.
pub const FIRST_TYPE_INDEX: u32 = 0x1000;
/// `T_NOTTRANS`, the built-in type that stands for one that was lost.
pub const NOT_TRANSLATED: u32 = 7;
/// The length of a record of this size fits in 16 bits even after padding.
pub const LONGEST_RECORD: usize = 0x1_0000;

#[inline]
pub fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

#[inline]
pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

#[inline]
pub fn set_u32(bytes: &mut [u8], offset: usize, value: u32) {
    bytes[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
}

/// The string at `offset`, without the zero that ends it.
#[inline]
pub fn string_at(bytes: &[u8], offset: usize) -> Option<&[u8]> {
    let rest = bytes.get(offset..)?;
    Some(&rest[..memchr::memchr(0, rest)?])
}

/// Where the number at `offset` ends. A value below 0x8000 is the number itself. Any other is the
/// kind of a wider number that follows, from `LF_CHAR` on.
#[inline]
fn after_number(bytes: &[u8], offset: usize) -> Option<usize> {
    let size = match u16_at(bytes, offset)? {
        ..0x8000 => 0,
        0x8000 => 1,
        0x8001 | 0x8002 => 2,
        0x8003..=0x8005 => 4,
        0x8006 | 0x8009 | 0x800a => 8,
        0x8007 => 10,
        0x8008 | 0x8017 | 0x8018 => 16,
        _ => return None,
    };
    Some(offset + 2 + size)
}

/// Appends the offsets of `count` type indices in a row. Gives `None` if the record is too short for them.
fn list(record: &[u8], start: usize, count: u32, offsets: &mut Vec<usize>) -> Option<()> {
    let end = start + 4 * count as usize;
    if end > record.len() {
        return None;
    }
    offsets.extend((start..end).step_by(4));
    Some(())
}

/// A whole record, which has at least its length and its kind.
#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a [u8]);

impl<'a> Record<'a> {
    #[inline]
    pub fn at(bytes: &'a [u8], offset: usize) -> Option<Self> {
        // The length counts the kind, but not itself.
        let length = usize::from(u16_at(bytes, offset)?);
        if length < 2 {
            return None;
        }
        bytes.get(offset..offset + 2 + length).map(Self)
    }

    #[inline]
    pub fn kind(self) -> u16 {
        u16::from_le_bytes([self.0[2], self.0[3]])
    }
}

/// Each record with its offset, up to the end of `bytes` or to one that is cut short.
pub fn records(bytes: &[u8]) -> impl Iterator<Item = (usize, Record<'_>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let offset = next;
        let record = Record::at(bytes, offset)?;
        next += record.0.len();
        Some((offset, record))
    })
}

/// Sets the length of the record that goes from `start` to the end of `out`.
#[inline]
fn set_length(out: &mut [u8], start: usize) {
    let length = (out.len() - start - 2) as u16;
    out[start..start + 2].copy_from_slice(&length.to_le_bytes());
}
