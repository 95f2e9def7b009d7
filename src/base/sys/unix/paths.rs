//! How Unix spells paths: as any bytes, with `/` between the names. That is held's own spelling too.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use super::system::MAY_IGNORE_CASE;

pub const BACKSLASH_SEPARATES: bool = false;
pub const RESOLVES_DOTS_AS_TEXT: bool = false;

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A path that a user or the host has spelled, as held spells it.
pub fn portable(path: &[u8]) -> &[u8] {
    path
}

pub fn is_absolute(path: &[u8]) -> bool {
    path.starts_with(b"/")
}

/// What the host takes `path` to mean, from its root. It follows no link, and may leave a `..`.
pub fn from_root(path: &Path, working_directory: &Path) -> PathBuf {
    working_directory.join(path)
}

/// The name that the file `file_name` has as a command.
pub fn command_name(file_name: &[u8]) -> Cow<'_, [u8]> {
    file_name.into()
}

/// Fails if this host would silently take `path` for another file than Linux does.
pub fn check_meaning(_path: &Path) -> io::Result<()> {
    Ok(())
}
