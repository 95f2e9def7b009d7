//! Paths on the host. held keeps a path as bytes, and takes it apart only here.
//!
//! Those bytes reach outputs, maps and manifests, so they are spelled alike on every host: with `/` between the names.
//! A path that a user or the host has spelled passes through [`portable`] or [`of_path`] first.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use super::host;
pub use super::host::paths::{BACKSLASH_SEPARATES, as_path, is_absolute};
use crate::base::text::{BStr, BString, ByteSlice, join};

/// These three names mean the same on every host.
pub const STANDARD_INPUT: &str = "/dev/stdin";
pub const STANDARD_OUTPUT: &str = "/dev/stdout";
pub const STANDARD_ERROR: &str = "/dev/stderr";
/// A name for the working directory that is the same in every process, on every Linux machine.
pub const ANY_WORKING_DIRECTORY: &str = "/proc/self/cwd";

/// `path` as held spells it. On Windows, that turns each `\` into `/`.
pub fn portable(path: &[u8]) -> &BStr {
    BStr::new(host::paths::portable(path))
}

/// A path that an input holds. Windows may have written the input, so its `\` is a separator on every host.
pub fn from_an_input(path: &[u8]) -> BString {
    portable(path).replace("\\", "/").into()
}

/// Whether `byte` is plain in every syntax, so that a backslash before it can only be Windows' separator.
pub fn is_never_escaped(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn of_path(path: &Path) -> &BStr {
    portable(path.as_os_str().as_encoded_bytes())
}

/// The bytes of an argument or of a name in a folder, as they are.
pub fn of_os_string(text: OsString) -> BString {
    text.into_encoded_bytes().into()
}

/// Stands in for `display` and `to_string_lossy`, whose separators depend on the host.
pub trait Shown {
    fn shown(&self) -> Cow<'_, str>;
}

impl Shown for Path {
    fn shown(&self) -> Cow<'_, str> {
        of_path(self).to_str_lossy()
    }
}

impl Shown for OsStr {
    fn shown(&self) -> Cow<'_, str> {
        Path::new(self).shown()
    }
}

/// The name by which the program at `path` is called. On Windows, that is in lower case, and has no `.exe`.
pub fn command_name(path: &[u8]) -> BString {
    host::paths::command_name(file_name(portable(path))).into_owned().into()
}

/// Whether `path` leads through Linux's view of a process, as [`ANY_WORKING_DIRECTORY`] does.
pub fn is_of_a_process(path: &Path) -> bool {
    path.starts_with("/proc")
}

/// The length of the `C:` that starts `path` on any host, or 0.
pub fn drive_length(path: &[u8]) -> usize {
    if matches!(path, [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..]) { 2 } else { 0 }
}

/// If `path` is absolute on any host, its path under a folder that stands for the root. There `C:/a` is `/C/a`.
pub fn under_root(path: &[u8]) -> Option<BString> {
    match path {
        [b'/', ..] => Some(path.into()),
        [drive, _, rest @ ..] if drive_length(path) > 0 => {
            Some(join!("/", [drive.to_ascii_uppercase()], rest))
        }
        _ => None,
    }
}

/// `path` from the root, with each `..` resolved as text.
pub fn from_root(path: &Path, working_directory: &Path) -> PathBuf {
    without_dots(&host::paths::from_root(path, working_directory))
}

/// A separator at the end says that a path is a folder's.
pub fn ends_in_separator(path: &[u8]) -> bool {
    path.ends_with(b"/")
}

pub fn without_final_separators(mut path: &[u8]) -> &BStr {
    while ends_in_separator(path) {
        path = &path[..path.len() - 1];
    }
    BStr::new(path)
}

fn last_separator(path: &[u8]) -> Option<usize> {
    path.rfind_byte(b'/')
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
    path.split(|&byte| byte == b'/').filter(|step| !matches!(*step, b"" | b"."))
}

/// The path of `name` in `folder`. Only text is joined, so it reads in a manifest as its parts did.
pub fn in_folder(folder: impl AsRef<[u8]>, name: impl AsRef<[u8]>) -> BString {
    join!(folder, "/", name)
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
