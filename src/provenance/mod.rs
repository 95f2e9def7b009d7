//! Records of what a link read and wrote: the manifest, the depfile and the tar of `--repro`.

mod depfile;
mod manifest;
mod repro;

pub use depfile::depfile;
pub use manifest::{InputDigest, Manifest, OutputDigest, digest_inputs, sha256};
pub use repro::repro_tar;

use crate::base::par;
use crate::base::text::BString;
use crate::elf::options::Config;
use crate::input::FileRead;

/// The arguments that bore on the output. gcc names its plugin in every link, by a path that differs
/// between machines, and only a link that reads the plugin depends on it.
pub fn arguments(config: &Config, reads: &[FileRead]) -> Vec<BString> {
    let has_run =
        config.inputs.plugin.is_some_and(|plugin| reads.iter().any(|read| read.path.ends_with(plugin)));
    let is_for_plugin =
        |argument: &[u8]| argument.starts_with(b"--plugin=") || argument.starts_with(b"--plugin-opt=");
    config.arguments.iter().filter(|argument| has_run || !is_for_plugin(argument)).cloned().collect()
}

/// The first read of each path, in order.
fn distinct(reads: &[FileRead]) -> Vec<&FileRead> {
    let mut seen = par::Set::default();
    reads.iter().filter(|read| seen.insert(&read.path)).collect()
}

#[cfg(test)]
fn read_of(path: &str, bytes: &'static [u8]) -> FileRead {
    FileRead { path: path.into(), bytes, asked_by: "the command line".into(), stamp: None }
}
