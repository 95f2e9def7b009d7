//! Gives back the pages of mapped files that have been read for the last time.
//!
//! That lowers the peak of memory. And the kernel would otherwise unmap them all on one thread, at exit.

use std::io::IoSlice;
use std::ops::Range;
use std::sync::Mutex;

use super::{Bytes, Contents, host};

/// Releasing less than this saves less than it costs.
const LEAST: usize = 32 << 10;
/// Each system call interrupts the other threads to flush their TLBs, so this much is released at once.
const BATCH: usize = 4 << 20;

/// The files that are mapped.
pub struct Mappings<'a> {
    by_address: Vec<Bytes<'a>>,
    spent: Mutex<Batch<'a>>,
}

/// Runs of whole pages of mapped files. Dropping it releases them.
#[derive(Default)]
struct Batch<'a> {
    runs: Vec<IoSlice<'a>>,
    size: usize,
}

impl<'a> Mappings<'a> {
    pub fn new(files: impl Iterator<Item = &'a Contents>) -> Self {
        let mapped = files.filter(|contents| matches!(contents, Contents::Mapped(_)));
        let mut by_address: Vec<Bytes> = mapped.map(|contents| &**contents).collect();
        by_address.sort_unstable_by_key(|bytes| bytes.as_ptr());
        Self { by_address, spent: Mutex::default() }
    }

    pub fn all(&self) -> &[Bytes<'a>] {
        &self.by_address
    }

    /// Whatever of `addresses` lies in one mapped file is read from that file again if it is needed.
    fn release(&self, addresses: Range<usize>) {
        let Some(pages) = self.pages_within(addresses) else { return };
        let Ok(mut spent) = self.spent.lock() else { return };
        spent.runs.push(IoSlice::new(pages));
        spent.size += pages.len();
        if spent.size >= BATCH {
            let full = std::mem::take(&mut *spent);
            // The lock goes first, so that no thread waits for the kernel.
            drop(spent);
            drop(full);
        }
    }

    /// The whole pages of a mapped file among `addresses`, if they are worth releasing.
    fn pages_within(&self, addresses: Range<usize>) -> Option<Bytes<'a>> {
        if addresses.len() < LEAST {
            return None;
        }
        let after = self.by_address.partition_point(|bytes| bytes.as_ptr().addr() <= addresses.start);
        let file = self.by_address[..after].last()?;
        let base = file.as_ptr().addr();
        let page = host::memory::page_size();
        let start = (addresses.start - base).next_multiple_of(page);
        let end = (addresses.end - base).min(file.len()) / page * page;
        if start < end { Some(&file[start..end]) } else { None }
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        // SAFETY: `pages_within` gives only whole pages of mapped files.
        unsafe { host::memory::release_pages(&self.runs) };
    }
}

/// Joins the bytes that a job reads in a row into runs, and releases each as it ends.
pub struct Trail<'b, 'a> {
    mappings: &'b Mappings<'a>,
    run: Range<usize>,
}

impl<'b, 'a> Trail<'b, 'a> {
    pub fn new(mappings: &'b Mappings<'a>) -> Self {
        Self { mappings, run: 0..0 }
    }

    /// Notes that the job is done with `items`.
    #[inline]
    pub fn pass<T>(&mut self, items: &[T]) {
        let Range { start, end } = items.as_ptr_range();
        if items.is_empty() {
            return;
        }
        // Items that lie before the run's end wrap around to a huge gap.
        let gap = start.addr().wrapping_sub(self.run.end);
        if gap >= LEAST {
            self.mappings.release(self.run.clone());
            self.run.start = start.addr();
        }
        self.run.end = end.addr();
    }
}

impl Drop for Trail<'_, '_> {
    fn drop(&mut self) {
        self.mappings.release(self.run.clone());
    }
}
