//! Opens a manifest that a user names, and words the advice for the usual mistakes.

use object::archive;

use crate::base::diag::{Error, Result};
use crate::base::sys::{self, paths};
use crate::input;
use crate::link::backend_of_file;
use crate::provenance::Manifest;

/// Parses a manifest, and says how to get one if this is a link's input or output.
pub fn parse(path: &str, bytes: sys::Bytes) -> Result<Manifest> {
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

/// Advice on how to get a manifest that can be replayed, now that the input at `path` is gone.
pub fn cure_for_missing(path: &str) -> &'static str {
    let file = paths::file_name(path.as_bytes());
    let folder_name = paths::file_name(paths::folder(path.as_bytes()).unwrap_or_default());
    let is_absolute = paths::is_absolute(path.as_bytes());
    if file.ends_with(b".rcgu.o") || folder_name.starts_with(b"rustc") {
        "rustc deletes what it links; build again with -Csave-temps"
    } else if is_a_compilers_temporary(&file.to_string()) && is_absolute {
        "a compiler deletes the objects that it compiles and links in one step; compile with -c first"
    } else if path.starts_with("bazel-out/") {
        "Bazel leaves the inputs of a cached link in its cache; build again with --remote_download_all, and run held \
         in the folder that `bazel info execution_root` prints"
    } else if is_absolute {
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
