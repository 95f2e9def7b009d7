//! How Linux spells paths: as any bytes, with `/` between the names.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::base::text::{BStr, BString};

/// What held puts between a folder and a name.
pub const SEPARATOR: &str = "/";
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

pub fn is_separator(byte: u8) -> bool {
    byte == b'/'
}

pub fn is_absolute(path: &[u8]) -> bool {
    path.starts_with(b"/")
}

/// Whether `path` leads through the host's view of a process, as [`ANY_WORKING_DIRECTORY`] does.
pub fn is_of_a_process(path: &Path) -> bool {
    path.starts_with("/proc")
}
