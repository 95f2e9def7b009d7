//! Records of what a link read and wrote: the manifest, the depfile and the tar of `--repro`.

mod depfile;
mod manifest;
mod repro;

use crate::base::par;
use crate::base::text::BStr;
use crate::cli::argument::{Argument, Bearing};
use crate::input::FileRead;

pub use depfile::depfile;
pub use manifest::{
    FileKind, InputDigest, LoadedImage, Manifest, OutputDigest, OutputSection, digest_inputs, sha256,
};
pub use repro::repro_tar;

/// The arguments that bore on the output. gcc names its `plugin` in every link, by a path that differs
/// between machines, and only a link that reads the plugin depends on it.
pub fn arguments<'a>(all: &'a [Argument], plugin: Option<&BStr>, reads: &[FileRead]) -> Vec<&'a Argument> {
    let has_run = plugin.is_some_and(|plugin| reads.iter().any(|read| read.path.ends_with(plugin)));
    all.iter().filter(|argument| has_run || argument.bearing != Bearing::Plugin).collect()
}

/// The first read of each path, in order.
fn distinct<'a>(reads: &'a [FileRead]) -> Vec<&'a FileRead<'a>> {
    let mut seen = par::Set::default();
    reads.iter().filter(|read| seen.insert(&read.path)).collect()
}

#[cfg(test)]
fn read_of<'a>(path: &str, bytes: &'a [u8]) -> FileRead<'a> {
    FileRead { path: path.into(), bytes, asked_by: "the command line".into(), stamp: None }
}
