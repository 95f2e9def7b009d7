//! Gives back the pages of mapped files that have been read for the last time.
//!
//! That lowers the peak of memory. And the kernel would otherwise unmap them all on one thread, at exit.

use std::ops::Range;

use rustix::mm::{self, Advice};

use super::{Bytes, truncation};

/// Releasing less than this saves less than the system call costs.
const LEAST: usize = 32 << 10;

/// The files that are mapped, by address.
pub struct Mappings(Vec<Bytes>);

impl Mappings {
    pub fn now() -> Self {
        let mut all = truncation::watched();
        all.sort_unstable_by_key(|bytes| bytes.as_ptr());
        Self(all)
    }

    pub fn all(&self) -> &[Bytes] {
        &self.0
    }

    /// Whatever of `addresses` lies in one mapped file is read from that file again if it is needed.
    pub fn release(&self, addresses: Range<usize>) {
        if addresses.len() < LEAST {
            return;
        }
        let before = &self.0[..self.0.partition_point(|bytes| bytes.as_ptr().addr() <= addresses.start)];
        let Some(file) = before.last() else { return };
        let (base, page) = (file.as_ptr().addr(), rustix::param::page_size());
        let end = (addresses.end - base).min(file.len()) / page * page;
        if let Some(pages @ [_, ..]) = file.get((addresses.start - base).next_multiple_of(page)..end) {
            // SAFETY: these are whole pages of a file that is mapped read-only, so they keep their contents.
            let _ =
                unsafe { mm::madvise(pages.as_ptr().cast_mut().cast(), pages.len(), Advice::LinuxDontNeed) };
        }
    }
}

/// Joins the bytes that a job reads in a row into runs, and releases each as it ends.
pub struct Trail<'a> {
    mappings: &'a Mappings,
    run: Range<usize>,
}

impl<'a> Trail<'a> {
    pub fn new(mappings: &'a Mappings) -> Self {
        Self { mappings, run: 0..0 }
    }

    #[inline]
    pub fn pass<T>(&mut self, items: &[T]) {
        let Range { start, end } = items.as_ptr_range();
        if items.is_empty() {
            return;
        }
        if start.addr().wrapping_sub(self.run.end) >= LEAST {
            self.mappings.release(std::mem::replace(&mut self.run, start.addr()..start.addr()));
        }
        self.run.end = end.addr();
    }
}

impl Drop for Trail<'_> {
    fn drop(&mut self) {
        self.mappings.release(self.run.clone());
    }
}
