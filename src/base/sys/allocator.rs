//! The heap is mimalloc's. This only gives a clear error when memory runs out, in place of an abort and a core dump.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

use super::console;

/// The allocator of the `held` executable.
pub struct Allocator;

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        console::die("held: error: out of memory\n");
    }
    block
}

// SAFETY: each method passes its caller's promises on to mimalloc.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as the caller promises.
        unsafe { MiMalloc.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: as the caller promises.
        granted(unsafe { MiMalloc.realloc(block, old, size) })
    }
}
