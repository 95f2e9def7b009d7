//! Pages of memory. The allocator calls these functions, so none of them allocates.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, IoSlice};
use std::ptr::{NonNull, null_mut};

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

/// How many files may be mapped: half of the default `vm.max_map_count`.
pub const MOST_MAPPED_FILES: usize = 32_000;

pub fn page_size() -> usize {
    rustix::param::page_size()
}

/// Fresh zeroed memory, or `None` if there is no more. All but its first `small_start` bytes should get huge pages.
///
/// The kernel aligns a mapping to huge pages when its length is so aligned.
pub fn map_zeroed(size: usize, small_start: usize) -> Option<*mut u8> {
    let protection = ProtFlags::READ | ProtFlags::WRITE;
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
    // SAFETY: a new anonymous mapping aliases nothing, and the advice stays inside it.
    unsafe {
        let start = mm::mmap_anonymous(null_mut(), size, protection, flags).ok()?.cast::<u8>();
        let _ = mm::madvise(start.add(small_start).cast(), size - small_start, Advice::LinuxHugepage);
        Some(start)
    }
}

/// Changes the size of a mapping from [`map_zeroed`], which may move. `None` if there is no more memory.
///
/// # Safety
/// `start` and `old_size` describe a whole mapping, which nothing borrows.
pub unsafe fn resize(start: *mut u8, old_size: usize, new_size: usize) -> Option<*mut u8> {
    // SAFETY: as the caller promises.
    let moved = unsafe { mm::mremap(start.cast(), old_size, new_size, MremapFlags::MAYMOVE) };
    Some(moved.ok()?.cast())
}

/// Maps the first `size` bytes of `file`, read-only. `size` is not zero.
pub fn map_file(file: &File, size: usize) -> io::Result<NonNull<u8>> {
    // SAFETY: a new mapping aliases nothing.
    let start = unsafe { mm::mmap(null_mut(), size, ProtFlags::READ, MapFlags::PRIVATE, file, 0)? };
    NonNull::new(start.cast()).ok_or(io::ErrorKind::AddrNotAvailable.into())
}

/// Ends a mapping from [`map_zeroed`] or [`map_file`].
///
/// # Safety
/// `start` and `size` describe a whole mapping, which nothing borrows.
pub unsafe fn unmap(start: *mut u8, size: usize) {
    // SAFETY: as the caller promises.
    let _ = unsafe { mm::munmap(start.cast(), size) };
}

/// Takes pages out of memory, to be read from their files again if they are needed. It may do nothing.
///
/// # Safety
/// Each run consists of whole pages of a mapping from [`map_file`].
pub unsafe fn release_pages(runs: &[IoSlice]) {
    /// Stands for the calling thread, since Linux 6.15.
    const PIDFD_SELF: c_int = -10000;
    if runs.len() > 1 {
        // SAFETY: the pages are read-only, so they keep their contents. An `IoSlice` is an `iovec`.
        let released = unsafe {
            libc::syscall(
                libc::SYS_process_madvise,
                PIDFD_SELF,
                runs.as_ptr(),
                runs.len(),
                libc::MADV_DONTNEED,
                0,
            )
        };
        if released > 0 {
            return;
        }
    }
    for run in runs {
        // SAFETY: the pages are read-only, so they keep their contents.
        let _ = unsafe { mm::madvise(run.as_ptr().cast_mut().cast(), run.len(), Advice::LinuxDontNeed) };
    }
}
