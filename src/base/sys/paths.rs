//! How this host spells paths. held keeps a path as the bytes that it was given, and takes it apart only here.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use crate::base::text::{BStr, BString, ByteSlice, join};

pub const STANDARD_INPUT: &str = "/dev/stdin";
pub const STANDARD_OUTPUT: &str = "/dev/stdout";
/// A name for the working directory that is the same in every process, on every machine.
pub const ANY_WORKING_DIRECTORY: &str = "/proc/self/cwd";

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn of_path(path: &Path) -> &BStr {
    BStr::new(path.as_os_str().as_bytes())
}

/// The bytes of an argument or of a name in a folder.
pub fn of_os_string(text: OsString) -> BString {
    text.into_vec().into()
}

pub fn is_absolute(path: &[u8]) -> bool {
    path.starts_with(b"/")
}

/// Whether `path` leads through the host's view of a process, as [`ANY_WORKING_DIRECTORY`] does.
pub fn is_of_a_process(path: &Path) -> bool {
    path.starts_with("/proc")
}

/// A separator at the end says that a path is a folder's.
pub fn ends_in_separator(path: &[u8]) -> bool {
    path.ends_with(b"/")
}

pub fn without_final_separators(path: &[u8]) -> &BStr {
    BStr::new(path.trim_end_with(|last| last == '/'))
}

/// What comes before the last separator, if there is one.
pub fn folder(path: &[u8]) -> Option<&BStr> {
    let (folder, _) = path.rsplit_once_str("/")?;
    Some(BStr::new(folder))
}

/// What follows the last separator.
pub fn file_name(path: &[u8]) -> &BStr {
    match path.rsplit_once_str("/") {
        Some((_, name)) => BStr::new(name),
        None => BStr::new(path),
    }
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
