//! Why two binaries, or two manifests, differ.
//!
//! One small cause changes most of a binary's bytes, because every address after it moves. So the
//! comparisons here look for causes, and sum up in one line the differences that follow from them.

mod aarch64;
mod binaries;
mod chunks;
mod debug_databases;
mod dynamic_symbols;
mod findings;
mod headers;
mod lists;
mod manifests;
mod moves;
mod references;
mod strings;
mod symbols;

pub use chunks::Chunks;
pub use findings::Findings;

use super::manifest_file;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::link::{Backend, backend_of_file, debug_database, is_pdb};
use crate::provenance::Manifest;

/// One of the two files of a comparison. The findings call them A and B.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub path: &'a str,
    pub bytes: &'a [u8],
}

/// Compares two binaries, two PDBs or two manifests. For binaries, which take long, `on_step` is told of two steps.
pub fn compare(a: File, b: File, on_step: impl FnMut(&str)) -> Result<Findings> {
    if is_pdb(a.bytes) || is_pdb(b.bytes) {
        return compare_pdbs(a, b);
    }
    match (backend_of_file(a.bytes), backend_of_file(b.bytes)) {
        (Some(backend), _) => compare_binaries(backend, a, b, on_step),
        (None, Some(backend)) => Err(wrong_kind(a, b, backend.file_kind())),
        (None, None) => Ok(manifests::compare(&manifest(a)?, &manifest(b)?)),
    }
}

/// What a cache that has `a` would have to add for `b`. A manifest has no answer.
pub fn new_chunks(a: File, b: File) -> Option<Chunks> {
    if !is_pdb(b.bytes) && backend_of_file(b.bytes).is_none() {
        return None;
    }
    Some(chunks::compare(a.bytes, b.bytes))
}

fn compare_pdbs(a: File, b: File) -> Result<Findings> {
    if !is_pdb(a.bytes) {
        return Err(wrong_kind(a, b, "a PDB"));
    }
    if !is_pdb(b.bytes) {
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
    Ok(binaries::compare(&a?, &b?))
}

fn wrong_kind(file: File, other: File, kind_of_other: &str) -> Error {
    Error::bad_file(file.path, format!("not {kind_of_other}, as {} is", other.path))
}

fn manifest(File { path, bytes }: File) -> Result<Manifest> {
    if bytes.starts_with(b"!<") {
        return Err(Error::bad_file(path, "an archive; extract its members and compare those"));
    }
    manifest_file::parse(path, bytes)
}
