//! The records of `.eh_frame`, as the LSB describes them.

use std::ops::Range;

use crate::bytes::{Bytes, Cursor, c_string, signed_at, u32_at, unsigned_at};

pub struct Record {
    /// With its length field.
    pub range: Range<usize>,
    /// The offset of an FDE's CIE.
    pub cie: Option<usize>,
}

/// Also gives the offsets of terminators.
pub fn records(data: &[u8]) -> (Vec<Record>, Vec<usize>) {
    let mut records = Vec::new();
    let mut terminators = Vec::new();
    let mut at = 0;
    while at + 4 <= data.len() {
        let end = at + 4 + u32_at(data, at) as usize;
        assert!(end <= data.len(), "a record of .eh_frame runs past its end");
        if end == at + 4 {
            terminators.push(at);
        } else {
            let pointer = u32_at(data, at + 4) as usize;
            records
                .push(Record { range: at..end, cie: (pointer != 0).then(|| (at + 4).wrapping_sub(pointer)) });
        }
        at = end;
    }
    (records, terminators)
}

/// The address of the code that an FDE describes.
pub fn initial_location(data: Bytes, address: u64, fde: &Record) -> u64 {
    let encoding = fde_encoding(data, fde.cie.expect("not an FDE"));
    pointer(data, address, fde.range.start + 8, encoding)
}

/// Whether an FDE describes no instruction at all.
pub fn is_empty(data: Bytes, fde: &Record) -> bool {
    let width = width(fde_encoding(data, fde.cie.expect("not an FDE")));
    unsigned_at(data, fde.range.start + 8 + width, width) == 0
}

pub fn width(encoding: u8) -> usize {
    match encoding & 7 {
        2 => 2,
        3 => 4,
        _ => 8,
    }
}

/// Reads a `DW_EH_PE` value from a section at `address`.
pub fn pointer(data: &[u8], address: u64, at: usize, encoding: u8) -> u64 {
    let read = if encoding & 8 != 0 { signed_at } else { unsigned_at };
    let base = match encoding & 0x70 {
        0x10 => address + at as u64,
        0x30 => address,
        _ => 0,
    };
    base.wrapping_add(read(data, at, width(encoding)))
}

fn fde_encoding(data: Bytes, cie: usize) -> u8 {
    let augmentation = c_string(data, cie + 9);
    let mut cursor = Cursor { bytes: data, at: cie + 10 + augmentation.len() };
    // The two alignment factors, the return address's column, and the length of what follows.
    for _ in 0..4 {
        cursor.uleb();
    }
    for letter in augmentation {
        match letter {
            b'R' => return cursor.byte(),
            b'P' => cursor.at += 1 + width(data[cursor.at]),
            b'L' => cursor.at += 1,
            _ => {}
        }
    }
    0
}
