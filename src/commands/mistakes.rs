//! Guesses at what a user meant, for the messages of the subcommands.

use object::archive;

use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::input;
use crate::link::backend_of_file;
use crate::provenance::Manifest;

/// The one of `commands` that `word` is a slip for.
pub fn intended_command<'a>(word: &str, commands: &[&'a str]) -> Option<&'a str> {
    let is_slip_for = |command: &str| {
        let most_edits = if command.len() > 5 { 2 } else { 1 };
        strsim::osa_distance(word, command) <= most_edits
    };
    commands.iter().copied().find(|command| is_slip_for(command))
}

/// Parses a manifest, and says how to get one if this is a link's input or output.
pub fn manifest(path: &str, bytes: sys::Bytes) -> Result<Manifest> {
    let what = if let Some(backend) = backend_of_file(bytes) {
        backend.file_kind()
    } else if bytes.starts_with(&archive::MAGIC) || bytes.starts_with(&archive::THIN_MAGIC) {
        "an archive"
    } else if bytes.contains(&0) {
        "a binary file"
    } else {
        return Manifest::parse(path, input::utf8(path, bytes)?);
    };
    let cure = "link with -Wl,--manifest=FILE, and pass that FILE";
    Err(Error::bad_file(path, format_args!("{what}, not a manifest; {cure}")))
}

/// How to get a manifest whose inputs are still there, given one that is gone.
pub fn cure_for_missing(path: &str) -> &'static str {
    let mut steps = path.rsplit('/');
    let file = steps.next().unwrap_or(path);
    let folder = steps.next().unwrap_or("");
    if file.ends_with(".rcgu.o") || folder.starts_with("rustc") {
        "rustc deletes what it links; build again with -Csave-temps"
    } else if is_a_compilers_temporary(file) && path.starts_with('/') {
        "a compiler deletes the objects that it compiles and links in one step; compile with -c first"
    } else if path.starts_with("bazel-out/") {
        "Bazel leaves the inputs of a cached link in its cache; build again with --remote_download_all, and run held \
         in the folder that `bazel info execution_root` prints"
    } else if path.starts_with('/') {
        "restore it, or link again with --manifest"
    } else {
        "run held in the folder where the link ran, or link again with --manifest"
    }
}

/// GCC writes `ccXXXXXX.o`, and Clang `STEM-XXXXXX.o` with hexadecimal digits.
fn is_a_compilers_temporary(file: &str) -> bool {
    const RANDOM_LETTERS: usize = 6;
    let Some(stem) = file.strip_suffix(".o") else { return false };
    let by_gcc = stem.strip_prefix("cc").is_some_and(|rest| rest.len() == RANDOM_LETTERS);
    let by_clang = stem.rsplit_once('-').is_some_and(|(_, rest)| {
        rest.len() == RANDOM_LETTERS && rest.bytes().all(|byte| byte.is_ascii_hexdigit())
    });
    by_gcc || by_clang
}
