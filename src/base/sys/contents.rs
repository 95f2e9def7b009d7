//! The bytes of a file, copied or mapped.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::ptr::NonNull;

use super::{host, truncation};

pub enum Contents {
    Copied(Vec<u8>),
    Mapped(Mapping),
}

pub struct Mapping(NonNull<[u8]>);

// SAFETY: the pages are read-only, and belong to no thread.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Contents {
    /// `size` is not zero. Messages call the file `path`.
    pub(super) fn map(file: &File, size: usize, path: &Path) -> io::Result<Self> {
        let start = host::memory::map_file(file, size)?;
        truncation::watch(start.addr().get()..start.addr().get() + size, path);
        Ok(Self::Mapped(Mapping(NonNull::slice_from_raw_parts(start, size))))
    }
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Copied(bytes)
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Copied(bytes) => bytes,
            // SAFETY: the pages stay mapped until `self` is dropped.
            Self::Mapped(mapping) => unsafe { mapping.0.as_ref() },
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it is a whole mapping, and nothing borrows it any more.
        unsafe { host::memory::unmap_file(self.0.as_ptr().cast(), self.0.len()) };
    }
}
