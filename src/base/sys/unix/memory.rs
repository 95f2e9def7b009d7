//! Pages of memory. The allocator calls these functions, so none of them allocates.

use std::fs::File;
use std::io;
use std::ptr::{NonNull, null_mut};

use rustix::mm::{self, MapFlags, ProtFlags};

pub use super::system::memory::{map_zeroed, release_pages, resize};

/// How many files may be mapped: half of Linux's default `vm.max_map_count`.
pub const MOST_MAPPED_FILES: usize = 32_000;

pub fn page_size() -> usize {
    rustix::param::page_size()
}

/// Maps the first `size` bytes of `file`, read-only. `size` is not zero.
pub fn map_file(file: &File, size: usize) -> io::Result<NonNull<u8>> {
    // SAFETY: a new mapping aliases nothing.
    let start = unsafe { mm::mmap(null_mut(), size, ProtFlags::READ, MapFlags::PRIVATE, file, 0)? };
    NonNull::new(start.cast()).ok_or(io::ErrorKind::AddrNotAvailable.into())
}

/// Ends a mapping from [`map_file`].
///
/// # Safety
/// `start` and `size` describe a whole mapping, which nothing borrows.
pub unsafe fn unmap_file(start: *mut u8, size: usize) {
    // SAFETY: as the caller promises.
    unsafe { unmap(start, size) };
}

/// Ends a mapping from [`map_zeroed`].
///
/// # Safety
/// `start` and `size` describe a whole mapping, which nothing borrows.
pub unsafe fn unmap(start: *mut u8, size: usize) {
    // SAFETY: as the caller promises.
    let _ = unsafe { mm::munmap(start.cast(), size) };
}
