//! Standard output and error. A closed pipe is the reader's choice, so it is not an error.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use super::host;
use crate::base::diag::{Error, Result};

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(&host::process::printable(text.as_ref())).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(Error::io("write", "standard output")),
    }
}

pub fn eprint(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Ends the process from where no error can be returned: the allocator, or a signal handler.
pub(super) fn die(message: &str) -> ! {
    static REPORTED: AtomicBool = AtomicBool::new(false);
    if REPORTED.swap(true, Ordering::Relaxed) {
        // Another thread is about to end the process, with a message of its own.
        host::signals::wait_forever();
    }
    host::signals::eprint_unbuffered(message);
    host::process::fail_at_once()
}
