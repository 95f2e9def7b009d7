//! The one door through which a link reads files.

use crate::diag::{Error, Result};
use crate::sys::{self, Bytes};

/// A file that the link read, and the flag or file that named it.
pub struct FileRead {
    pub path: String,
    pub bytes: Bytes,
    pub asked_by: String,
}

#[derive(Default)]
pub struct Files {}

impl Files {
    /// Reads `path`, which `asked_by` (a flag or another file) names.
    pub fn read(&mut self, path: &str, _asked_by: &str) -> Result<Bytes> {
        sys::read(path).map_err(Error::io("read", path))
    }

    pub fn read_text(&mut self, path: &str, asked_by: &str) -> Result<&'static str> {
        text(path, self.read(path, asked_by)?)
    }
}

/// The text in `bytes`, without a byte order mark.
pub fn text<'a>(path: &str, bytes: &'a [u8]) -> Result<&'a str> {
    let text = str::from_utf8(bytes)
        .map_err(|error| Error::bad_file(path, format!("not UTF-8 text ({error}); save it as UTF-8")))?;
    Ok(text.trim_start_matches('\u{feff}'))
}
