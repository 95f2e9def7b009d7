//! The code signature, as the kernel checks it.

use object::macho::{LC_CODE_SIGNATURE, MH_EXECUTE};
use sha2::{Digest, Sha256};

use super::arguments::{Arguments, Linker};
use super::image::Image;
use crate::bytes::{c_string, u32_at, u64_at};

pub fn check(image: &Image, arguments: &Arguments) {
    let is_wanted = arguments
        .last("adhoc_codesign no_adhoc_codesign")
        .map_or(image.is_arm, |flag| flag.is("adhoc_codesign"));
    let Some(command) = image.command(LC_CODE_SIGNATURE) else {
        return require!(!is_wanted, "it is not signed");
    };
    require!(is_wanted, "it is signed");
    let signed = command.word(0) as usize;
    let blob = image.table(command, 0);
    let big = |bytes, at| u32_at(bytes, at).swap_bytes() as usize;
    require!(
        big(blob, 0) == 0xfade_0cc0 && big(blob, 4) <= blob.len(),
        "the signature's first blob is wrong"
    );
    let slot = (0..big(blob, 8))
        .find(|index| big(blob, 12 + 8 * index) == 0)
        .expect("the signature has no code directory");
    let directory = &blob[big(blob, 16 + 8 * slot)..big(blob, 4)];
    require!(
        big(directory, 0) == 0xfade_0c02 && big(directory, 4) <= directory.len(),
        "the code directory is wrong"
    );
    require!(
        big(directory, 8) == 0x2_0400 && big(directory, 12) & 2 != 0,
        "the signature is not ad hoc, or is of another version"
    );
    require!(
        !c_string(directory, big(directory, 20)).is_empty() && directory[36..38] == [32, 2],
        "it lacks an identifier, or is not of SHA-256"
    );
    let pages = image.bytes[..signed].chunks(1 << directory[39]);
    require!(
        big(directory, 32) == signed && big(directory, 28) == pages.len(),
        "the signature does not cover the file"
    );
    for (index, (page, hash)) in pages.zip(directory[big(directory, 16)..].chunks(32)).enumerate() {
        require!(Sha256::digest(page)[..] == *hash, "page {index} does not match the signature");
    }
    let text = image.segments.iter().find(|segment| segment.name == "__TEXT").unwrap();
    let [base, limit, flags] = [64, 72, 80].map(|at| u64_at(directory, at).swap_bytes());
    // ld64 gives the size of `__text` alone.
    let is_whole = limit == text.file_size || arguments.linker == Linker::Ld64;
    require!(
        base == 0 && is_whole && flags == u64::from(image.file_type == MH_EXECUTE),
        "the signature describes __TEXT wrongly"
    );
}
