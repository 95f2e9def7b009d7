//! Turns the fault from a mapped file that has shrunk into an error that names the file.

use std::ops::Range;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::paths::Shown;
use super::{console, host};

/// A list that only grows, so a signal handler can walk it. The newest comes first, so it wins
/// over a file that was once mapped at the same address.
struct Watched {
    addresses: Range<usize>,
    message: String,
    next: *const Watched,
}

static WATCHED: AtomicPtr<Watched> = AtomicPtr::new(std::ptr::null_mut());

/// `addresses` are those at which the file at `path` is mapped.
pub fn watch(addresses: Range<usize>, path: &Path) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| host::signals::catch_missing_pages(on_missing_page));
    let message = format!("held: error: {}: the file was truncated during the link\n", path.shown());
    let node = Box::leak(Box::new(Watched { addresses, message, next: std::ptr::null() }));
    let _ = WATCHED.fetch_update(Ordering::Release, Ordering::Relaxed, |head| {
        node.next = head;
        Some(&raw mut *node)
    });
}

/// Runs as a signal handler, so it may neither allocate nor lock.
fn on_missing_page(address: usize) {
    let mut node = WATCHED.load(Ordering::Acquire).cast_const();
    // SAFETY: nodes are never freed, and never change once they are in the list.
    while let Some(watched) = unsafe { node.as_ref() } {
        if watched.addresses.contains(&address) {
            console::die(&watched.message);
        }
        node = watched.next;
    }
}
