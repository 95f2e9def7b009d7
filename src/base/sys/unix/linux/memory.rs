//! Huge pages, and mappings that grow or are given back without a copy.

use std::ffi::c_int;
use std::io::IoSlice;
use std::ptr::null_mut;

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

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

/// Changes the size of a mapping from [`map_zeroed`], which may move. It may give `None`, and change nothing.
///
/// # Safety
/// `start` and `old_size` describe a whole mapping, which nothing borrows.
pub unsafe fn resize(start: *mut u8, old_size: usize, new_size: usize) -> Option<*mut u8> {
    // SAFETY: as the caller promises.
    let moved = unsafe { mm::mremap(start.cast(), old_size, new_size, MremapFlags::MAYMOVE) };
    Some(moved.ok()?.cast())
}

/// Takes pages out of memory, to be read from their files again if they are needed. It may do nothing.
///
/// # Safety
/// Each run consists of whole pages of a mapping of a file.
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
