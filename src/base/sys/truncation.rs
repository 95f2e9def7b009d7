//! Turns the SIGBUS from a mapped file that has shrunk into an error that names the file.

use std::ops::Range;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::console;

/// A list that only grows, so a signal handler can walk it. The newest comes first, so it wins
/// over a file that was once mapped at the same address.
struct Watched {
    addresses: Range<usize>,
    message: String,
    next: *const Watched,
}

static WATCHED: AtomicPtr<Watched> = AtomicPtr::new(std::ptr::null_mut());

pub fn watch(addresses: Range<usize>, path: &Path) {
    static INSTALL: Once = Once::new();
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature for SA_SIGINFO.
    INSTALL.call_once(|| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
    });
    let message = format!("held: error: {}: the file was truncated during the link\n", path.display());
    let node = Box::leak(Box::new(Watched { addresses, message, next: std::ptr::null() }));
    let _ = WATCHED.fetch_update(Ordering::Release, Ordering::Relaxed, |head| {
        node.next = head;
        Some(&raw mut *node)
    });
}

extern "C" fn on_bus_error(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid `info`, nodes are never freed, and every call here is
    // allowed in a signal handler.
    unsafe {
        let address = (*info).si_addr().addr();
        let mut node = WATCHED.load(Ordering::Acquire).cast_const();
        while let Some(watched) = node.as_ref() {
            if watched.addresses.contains(&address) {
                console::die(&watched.message);
            }
            node = watched.next;
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
