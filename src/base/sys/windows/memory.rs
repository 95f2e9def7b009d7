//! Pages of memory. The allocator calls these functions, so none of them allocates.

use std::fs::File;
use std::io::{self, IoSlice};
use std::os::windows::io::AsRawHandle;
use std::ptr::{NonNull, null};

use windows_sys::Win32::Foundation::CloseHandle;
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_READ, MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, MEMORY_MAPPED_VIEW_ADDRESS,
    MapViewOfFile, PAGE_READONLY, PAGE_READWRITE, UnmapViewOfFile, VirtualAlloc, VirtualFree, VirtualUnlock,
};

/// Windows has no limit of its own, but Wine has Linux's.
pub const MOST_MAPPED_FILES: usize = 32_000;

pub fn page_size() -> usize {
    4096
}

/// Large pages need a privilege.
pub fn map_zeroed(size: usize, _small_start: usize) -> Option<*mut u8> {
    // SAFETY: new pages alias nothing.
    let start = unsafe { VirtualAlloc(null(), size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
    if start.is_null() { None } else { Some(start.cast()) }
}

pub unsafe fn resize(_start: *mut u8, _old_size: usize, _new_size: usize) -> Option<*mut u8> {
    None
}

/// # Safety
/// `start` is that of a mapping from [`map_zeroed`], which nothing borrows.
pub unsafe fn unmap(start: *mut u8, _size: usize) {
    // SAFETY: as the caller promises.
    unsafe { VirtualFree(start.cast(), 0, MEM_RELEASE) };
}

pub fn map_file(file: &File, size: usize) -> io::Result<NonNull<u8>> {
    // SAFETY: a new view aliases nothing, and keeps its section once the section's handle is closed.
    unsafe {
        let section = CreateFileMappingW(file.as_raw_handle(), null(), PAGE_READONLY, 0, 0, null());
        if section.is_null() {
            return Err(io::Error::last_os_error());
        }
        let view = MapViewOfFile(section, FILE_MAP_READ, 0, 0, size);
        let start = NonNull::new(view.Value.cast()).ok_or_else(io::Error::last_os_error);
        CloseHandle(section);
        start
    }
}

/// # Safety
/// `start` is that of a mapping from [`map_file`], which nothing borrows.
pub unsafe fn unmap_file(start: *mut u8, _size: usize) {
    // SAFETY: as the caller promises.
    unsafe { UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: start.cast() }) };
}

/// # Safety
/// Each run consists of whole pages of a mapping from [`map_file`].
pub unsafe fn release_pages(runs: &[IoSlice]) {
    for run in runs {
        // SAFETY: unlocking pages that are not locked only takes them out of the working set.
        unsafe { VirtualUnlock(run.as_ptr().cast(), run.len()) };
    }
}
