//! Why two files differ.
//!
//! One small cause changes most of a file's bytes: in a binary every address after it moves, and in a compressed
//! stream every later byte changes. So the comparisons here go inside the file, look for causes, and sum up the
//! differences that follow from them.

mod chunks;
mod containers;
mod contents;
mod debug_databases;
mod findings;
mod folders;
mod kinds;
mod linked;
mod lists;
mod manifests;
mod opaque;
mod phrases;
mod renames;
mod text;

pub use chunks::Chunks;
pub use findings::{Cause, Findings};
pub use folders::compare as compare_folders;
pub use lists::{Pairing, contrast, pair_by_key, shared_ends};
pub use phrases::{contrast_texts, explain as explain_texts, is_of_a_word, quote};
pub use renames::pair as pair_renamed;

use self::contents::Descent;
use self::kinds::Kind;
use super::manifest_file;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::link::{Backend, debug_database};

/// One of the two files of a comparison. The findings call them A and B.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub path: &'a str,
    pub bytes: &'a [u8],
}

/// Compares two files that a user has named. For binaries, which take long, `on_step` is told of two steps.
///
/// A binary, a PDB or a manifest that is damaged, or is set against another kind of file, is taken for a slip.
pub fn compare(a: File, b: File, on_step: impl FnMut(&str)) -> Result<Findings> {
    match (Kind::of(a.bytes), Kind::of(b.bytes)) {
        (Kind::Pdb, _) | (_, Kind::Pdb) => compare_pdbs(a, b),
        (Kind::Binary(backend), _) => compare_binaries(backend, a, b, on_step),
        (_, Kind::Binary(backend)) => Err(wrong_kind(a, b, backend.file_kind())),
        (Kind::Manifest, _) | (_, Kind::Manifest) => {
            let old = manifest_file::parse(a.path, a.bytes)?;
            let new = manifest_file::parse(b.path, b.bytes)?;
            Ok(manifests::compare(&old, &new))
        }
        _ => Ok(Findings::of(causes(a.bytes, b.bytes))),
    }
}

/// Why two files differ, whatever they hold. There is no cause only if their bytes are equal.
pub fn causes(a: &[u8], b: &[u8]) -> Vec<Cause> {
    Descent::new().compare(a, b)
}

/// What a cache that has `a` would have to add for `b`. Only a link's outputs have an answer.
pub fn new_chunks(a: File, b: File) -> Option<Chunks> {
    match Kind::of(b.bytes) {
        Kind::Binary(_) | Kind::Pdb => Some(chunks::compare(a.bytes, b.bytes)),
        _ => None,
    }
}

fn compare_pdbs(a: File, b: File) -> Result<Findings> {
    if !matches!(Kind::of(a.bytes), Kind::Pdb) {
        return Err(wrong_kind(a, b, "a PDB"));
    }
    if !matches!(Kind::of(b.bytes), Kind::Pdb) {
        return Err(wrong_kind(b, a, "a PDB"));
    }
    if a.bytes == b.bytes {
        return Ok(Findings::default());
    }
    let (a, b) = par::join(|| debug_database(a.path, a.bytes), || debug_database(b.path, b.bytes));
    Ok(debug_databases::compare(&a?, &b?))
}

/// `backend` is that of A's format.
fn compare_binaries(
    backend: &dyn Backend,
    a: File,
    b: File,
    mut on_step: impl FnMut(&str),
) -> Result<Findings> {
    if !backend.owns(b.bytes) {
        return Err(wrong_kind(b, a, backend.file_kind()));
    }
    if a.bytes == b.bytes {
        return Ok(Findings::default());
    }
    on_step("reading symbols");
    let (a, b) = par::join(|| backend.image(a.path, a.bytes), || backend.image(b.path, b.bytes));
    on_step("comparing");
    Ok(linked::compare(&a?, &b?))
}

fn wrong_kind(file: File, other: File, kind_of_other: &str) -> Error {
    Error::bad_file(file.path, format!("not {kind_of_other}, as {} is", other.path))
}
