//! Where a link's files go.

use crate::base::diag::Result;
use crate::base::sys::paths::as_path;
use crate::base::sys::{Mode, NewFile};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// The paths that the flags name.
    Disk,
    /// Only to be read back.
    Memory,
}

/// A link's files, complete but not yet published.
pub struct Outputs {
    pub main: NewFile,
    pub debug_file: Option<NewFile>,
}

impl Destination {
    pub fn create(self, path: &[u8], mode: Mode) -> Result<NewFile> {
        let path = as_path(path);
        if self == Self::Disk { NewFile::create(path, mode) } else { NewFile::in_memory(path) }
    }
}

/// A finished output, taken apart.
pub struct Split {
    pub stripped: Vec<u8>,
    pub debug_file: Vec<u8>,
    /// Where debuggers look for it, from the top of a folder of debug files.
    pub debug_path: String,
}
