//! Files in memory, and the numbers and strings in them.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use rustix::mm::{MapFlags, ProtFlags, mmap};

/// All that is read stays until the process ends.
pub type Bytes = &'static [u8];
pub type Name = &'static str;

/// Maps a file, since an output can be larger than memory.
#[allow(unsafe_code)]
pub fn read(path: &Path) -> Option<Bytes> {
    if !path.is_file() {
        return None;
    }
    let file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len() as usize;
    if length == 0 {
        return Some(&[]);
    }
    // SAFETY: the mapping is private and never unmapped, and the link that wrote the file has ended.
    unsafe {
        let start = mmap(std::ptr::null_mut(), length, ProtFlags::READ, MapFlags::PRIVATE, &file, 0).ok()?;
        Some(std::slice::from_raw_parts(start.cast(), length))
    }
}

pub fn text(bytes: Bytes) -> Name {
    match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => text.leak(),
    }
}

pub fn c_string(table: Bytes, at: usize) -> Bytes {
    let string = table.get(at..).and_then(|rest| std::ffi::CStr::from_bytes_until_nul(rest).ok());
    string.expect("a name lies outside its string table").to_bytes()
}

pub fn name_at(table: Bytes, at: u32) -> Name {
    if at == 0 { "" } else { text(c_string(table, at as usize)) }
}

pub fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

pub fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

pub fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u32_at(bytes, at) as u64 | (u32_at(bytes, at + 4) as u64) << 32
}

pub fn unsigned_at(bytes: &[u8], at: usize, width: usize) -> u64 {
    match width {
        1 => bytes[at] as u64,
        2 => u16_at(bytes, at) as u64,
        4 => u32_at(bytes, at) as u64,
        _ => u64_at(bytes, at),
    }
}

pub fn signed_at(bytes: &[u8], at: usize, width: usize) -> u64 {
    sign_extend(unsigned_at(bytes, at, width), 8 * width as u32)
}

pub fn sign_extend(value: u64, bits: u32) -> u64 {
    ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
}

/// Reads numbers of varying length, one after another.
pub struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

impl Cursor<'_> {
    pub fn byte(&mut self) -> u8 {
        self.at += 1;
        self.bytes[self.at - 1]
    }

    pub fn uleb(&mut self) -> u64 {
        let mut value = 0;
        let mut shift = 0;
        loop {
            let byte = self.byte();
            value |= u64::from(byte & 0x7f).checked_shl(shift).unwrap_or(0);
            shift += 7;
            if byte < 0x80 {
                return value;
            }
        }
    }

    pub fn sleb(&mut self) -> u64 {
        let start = self.at;
        let value = self.uleb();
        sign_extend(value, (7 * (self.at - start) as u32).min(64))
    }
}
