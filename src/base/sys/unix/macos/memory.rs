//! macOS has no huge pages to ask for, and cannot resize a mapping.

use std::io::IoSlice;
use std::ptr::null_mut;

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

pub fn map_zeroed(size: usize, _small_start: usize) -> Option<*mut u8> {
    // SAFETY: a new anonymous mapping aliases nothing.
    let start = unsafe {
        mm::mmap_anonymous(null_mut(), size, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE)
    };
    Some(start.ok()?.cast())
}

pub unsafe fn resize(_start: *mut u8, _old_size: usize, _new_size: usize) -> Option<*mut u8> {
    None
}

/// # Safety
/// Each run consists of whole pages of a mapping of a file.
pub unsafe fn release_pages(runs: &[IoSlice]) {
    for run in runs {
        // SAFETY: this advice changes no contents.
        let _ = unsafe { mm::madvise(run.as_ptr().cast_mut().cast(), run.len(), Advice::DontNeed) };
    }
}
