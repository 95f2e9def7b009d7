//! A heap for a short life: huge pages, and no locks.
//!
//! A link touches most of its memory once, so page faults cost more than bookkeeping. Each thread
//! cuts blocks from its own regions, which the kernel is asked to back with huge pages, and keeps
//! freed blocks in lists by size. Large blocks are mappings of their own.
//!
//! mimalloc is as fast, but it reads files in `/sys` and `/proc` that no link declares.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::null_mut;

use super::{console, host};

const HUGE_PAGE: usize = 2 << 20;
const REGION: usize = 32 << 20;
/// A tiny link fits in this much of a thread's first region, which is left on small pages.
const SMALL_START: usize = 512 << 10;
const LARGE: usize = 4 << 20;
const CLASSES: usize = 4 * LARGE.ilog2() as usize + 4;

/// The allocator of the `held` executable.
pub struct Allocator;

struct Heap {
    next: Cell<usize>,
    end: Cell<usize>,
    free: [Cell<*mut u8>; CLASSES],
}

thread_local! {
    #[allow(clippy::missing_const_for_thread_local, reason = "it is const, which clippy misses for MinGW")]
    static HEAP: Heap = const {
        Heap { next: Cell::new(0), end: Cell::new(0), free: [const { Cell::new(null_mut()) }; CLASSES] }
    };
}

/// Four classes for each power of two. Gives the class and the size of its blocks.
#[inline]
fn class_of(layout: Layout) -> (usize, usize) {
    let last = layout.size().max(layout.align()).max(16) - 1;
    let shift = (last.ilog2() as usize - 2).max(4);
    let steps = last >> shift;
    (4 * (shift - 4) + steps, (steps + 1) << shift)
}

/// Fresh zeroed memory, on huge pages but for the first `small_start` bytes.
fn map(size: usize, small_start: usize) -> *mut u8 {
    // A null block would end in an abort and a core dump.
    host::memory::map_zeroed(size, small_start)
        .unwrap_or_else(|| console::die("held: error: out of memory\n"))
}

impl Heap {
    /// Gives a block, and whether it is known to be zero.
    #[inline]
    fn take(&self, layout: Layout) -> (*mut u8, bool) {
        if layout.size() >= LARGE {
            return (map(layout.size().next_multiple_of(HUGE_PAGE), 0), true);
        }
        let (class, size) = class_of(layout);
        let block = self.free[class].get();
        if block.is_null() || layout.align() > 16 {
            return (self.cut(size, layout.align().max(16)), true);
        }
        // SAFETY: `dealloc` stored the next free block at the start of this one.
        self.free[class].set(unsafe { block.cast::<*mut u8>().read() });
        (block, false)
    }

    fn cut(&self, size: usize, align: usize) -> *mut u8 {
        if self.next.get().next_multiple_of(align) + size > self.end.get() {
            let small = if self.end.get() == 0 { HUGE_PAGE } else { 0 };
            let region = map(REGION, small);
            self.next.set(region.expose_provenance() + small.saturating_sub(SMALL_START));
            self.end.set(region.addr() + REGION);
        }
        let start = self.next.get().next_multiple_of(align);
        self.next.set(start + size);
        std::ptr::with_exposed_provenance_mut(start)
    }
}

// SAFETY: a block is cut once, and is handed out again only after `dealloc`, for the same class.
// held's types need no alignment above a page, which is what a large block has.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.with(|heap| heap.take(layout).0)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let (block, zeroed) = HEAP.with(|heap| heap.take(layout));
        if !zeroed {
            // SAFETY: the block is at least this large.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() >= LARGE {
            // SAFETY: the caller is done with the block, which is a whole mapping of this length.
            unsafe { host::memory::unmap(block, layout.size().next_multiple_of(HUGE_PAGE)) };
            return;
        }
        let next = HEAP.with(|heap| heap.free[class_of(layout).0].replace(block));
        // SAFETY: every block is large and aligned enough for a pointer.
        unsafe { block.cast::<*mut u8>().write(next) };
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` makes a valid layout and that `block` is ours.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            if old.size().min(size) >= LARGE {
                let old_length = old.size().next_multiple_of(HUGE_PAGE);
                let new_length = size.next_multiple_of(HUGE_PAGE);
                if old_length == new_length {
                    return block;
                }
                if let Some(resized) = host::memory::resize(block, old_length, new_length) {
                    return resized;
                }
            }
            if old.size().max(size) < LARGE && class_of(old) == class_of(new) {
                return block;
            }
            let moved = self.alloc(new);
            moved.copy_from_nonoverlapping(block, old.size().min(size));
            self.dealloc(block, old);
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_has_one_size_that_fits_all_its_requests() {
        let mut sizes = [0; CLASSES];
        for request in (1..5000).chain((5000..LARGE).step_by(997)).chain([LARGE - 1]) {
            let (class, size) = class_of(Layout::from_size_align(request, 8).unwrap());
            assert!(size >= request && size % 16 == 0 && size <= request * 5 / 4 + 16);
            assert!([0, size].contains(&std::mem::replace(&mut sizes[class], size)));
        }
    }
}
