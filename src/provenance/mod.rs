//! Records of what a link read and wrote: the manifest, the depfile and the tar of `--repro`.

mod depfile;
mod manifest;
mod repro;

pub use depfile::depfile;
pub use manifest::{InputDigest, Manifest, digest_inputs};
pub use repro::repro_tar;

use crate::input::FileRead;
use crate::par;

/// The first read of each path, in order.
fn distinct(reads: &[FileRead]) -> Vec<&FileRead> {
    let mut seen = par::Set::default();
    reads.iter().filter(|read| seen.insert(read.path.as_str())).collect()
}

#[cfg(test)]
fn read_of(path: &str, bytes: &'static [u8]) -> FileRead {
    FileRead { path: path.into(), bytes, asked_by: "the command line".into() }
}
