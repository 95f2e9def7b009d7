//! Reads the files that are no part of a link, with errors that name them.

use std::path::Path;

use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::sys::paths::Shown;

pub fn read(path: impl AsRef<Path>) -> Result<sys::Contents> {
    let path = path.as_ref();
    sys::read(path).map_err(Error::io("read", path.shown()))
}

/// What a file that is about to be written holds now.
pub fn peek(path: &Path) -> Result<Option<sys::Contents>> {
    sys::peek(path).map_err(Error::io("read", path.shown()))
}
