//! Paths on the host. held keeps a path as the bytes that it was given, and takes it apart only here.

use std::path::{Component, Path, PathBuf};

pub use super::host::paths::{
    ANY_WORKING_DIRECTORY, STANDARD_INPUT, STANDARD_OUTPUT, as_path, is_absolute, is_of_a_process,
    of_os_string, of_path,
};
use super::host::paths::{SEPARATOR, is_separator};
use crate::base::text::{BStr, BString, join};

/// A separator at the end says that a path is a folder's.
pub fn ends_in_separator(path: &[u8]) -> bool {
    path.last().is_some_and(|&last| is_separator(last))
}

pub fn without_final_separators(mut path: &[u8]) -> &BStr {
    while ends_in_separator(path) {
        path = &path[..path.len() - 1];
    }
    BStr::new(path)
}

fn last_separator(path: &[u8]) -> Option<usize> {
    path.iter().rposition(|&byte| is_separator(byte))
}

/// What comes before the last separator, if there is one.
pub fn folder(path: &[u8]) -> Option<&BStr> {
    Some(BStr::new(&path[..last_separator(path)?]))
}

/// What follows the last separator.
pub fn file_name(path: &[u8]) -> &BStr {
    match last_separator(path) {
        Some(separator) => BStr::new(&path[separator + 1..]),
        None => BStr::new(path),
    }
}

/// The names between the separators, without each `.`, which leads nowhere. A `..` is among them.
pub fn steps(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| is_separator(byte)).filter(|step| !matches!(*step, b"" | b"."))
}

/// The path of `name` in `folder`. Only text is joined, so it reads in a manifest as its parts did.
pub fn in_folder(folder: impl AsRef<[u8]>, name: impl AsRef<[u8]>) -> BString {
    join!(folder, SEPARATOR, name)
}

/// `path` with each `..` resolved as text.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
