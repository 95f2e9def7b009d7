//! An ad-hoc code signature: the SHA-256 of each page of the file, and no certificate. The kernel checks each page
//! against it as the page is read. Its numbers are big-endian.
//!
//! A signature needs an identifier, for which other linkers take the output's name. held takes the start of the UUID.

use std::ffi::CStr;

use crate::macho::layout::Segment;

pub const ALIGNMENT: u64 = 16;
pub const PAGE_SIZE: u64 = 4096;

const HASH_SIZE: u64 = 32;
const SHA_256: u8 = 2;
const EMBEDDED_SIGNATURE: u32 = 0xfade_0cc0;
const CODE_DIRECTORY: u32 = 0xfade_0c02;
/// The first version that tells the kernel which segment is executable.
const VERSION: u32 = 0x2_0400;
const AD_HOC: u32 = 2;
/// `strip` and `install_name_tool` sign such a file again, and `codesign` replaces its signature without `--force`.
const LINKER_SIGNED: u32 = 0x2_0000;

/// The outer blob has three words, and two more that lead to the directory.
const DIRECTORY_OFFSET: u64 = 24;
const DIRECTORY_SIZE: u64 = 88;
/// Seven bytes of the UUID in hexadecimal, and zeros.
const IDENTIFIER_SIZE: u64 = 16;
const IDENTIFYING_BYTES: usize = 7;
const HASHES_OFFSET: u64 = DIRECTORY_OFFSET + DIRECTORY_SIZE + IDENTIFIER_SIZE;

/// For a file that has `signed` bytes before its signature.
pub fn size(signed: u64) -> u64 {
    HASHES_OFFSET + HASH_SIZE * signed.div_ceil(PAGE_SIZE)
}

/// That of any linker's signature, whose first blob is its code directory.
pub fn identifier(signature: &[u8]) -> Option<&str> {
    let word = |offset: usize| Some(u32::from_be_bytes(*signature.get(offset..)?.first_chunk()?) as usize);
    let directory = word(16)?;
    CStr::from_bytes_until_nul(signature.get(directory + word(directory + 20)?..)?).ok()?.to_str().ok()
}

pub fn encode(
    signed: u64,
    hashes: &[[u8; 32]],
    uuid: [u8; 16],
    text: &Segment,
    is_executable: bool,
) -> Vec<u8> {
    let size = size(signed);
    let mut out = Vec::with_capacity(size as usize);
    let push_words = |out: &mut Vec<u8>, words: &[u64]| {
        out.extend(words.iter().flat_map(|&word| (word as u32).to_be_bytes()))
    };
    // There is one blob, and its slot is 0.
    push_words(&mut out, &[EMBEDDED_SIGNATURE.into(), size, 1, 0, DIRECTORY_OFFSET, 0]);
    push_words(
        &mut out,
        &[CODE_DIRECTORY.into(), size - DIRECTORY_OFFSET, VERSION.into(), (AD_HOC | LINKER_SIGNED).into()],
    );
    push_words(&mut out, &[HASHES_OFFSET - DIRECTORY_OFFSET, DIRECTORY_SIZE, 0, hashes.len() as u64, signed]);
    out.extend([HASH_SIZE as u8, SHA_256, 0, PAGE_SIZE.ilog2() as u8]);
    // These are a spare word, the offsets of two parts that it lacks, another spare, and a limit for huge files.
    push_words(&mut out, &[0; 6]);
    for number in [text.offset, text.file_size, is_executable.into()] {
        out.extend(number.to_be_bytes());
    }
    out.extend(hex::encode(&uuid[..IDENTIFYING_BYTES]).bytes());
    out.resize(HASHES_OFFSET as usize, 0);
    out.extend(hashes.as_flattened());
    out
}
