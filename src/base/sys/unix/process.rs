//! This process: where it came from, what it loads, and how it ends.

use std::borrow::Cow;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::process::Command;

pub use super::system::process::{fill_at_random, load_function, own_build_id, path_of_invocation, restrict};

/// The variable that tells a program where to keep its temporary files.
pub const TEMPORARY_FOLDER_VARIABLE: &str = "TMPDIR";

/// Replaces this process with `command`. It returns only if that fails.
pub fn replace_with(command: &mut Command) -> io::Error {
    command.exec()
}

/// Has `handler` run when the process exits, also if a library ends it.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: a function lasts as long as the process.
    unsafe { libc::atexit(handler) };
}

/// Ends the process with status 1, and runs no exit handler. An exit handler or a signal handler may call this.
pub fn fail_at_once() -> ! {
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(1) }
}

/// Calls `main` with a stack of 8 MiB, on which held's limits of nesting count. A main thread has that on Unix.
pub fn with_main_stack<R: Send>(main: impl FnOnce() -> R + Send) -> R {
    main()
}

/// Whether standard error is a terminal that obeys escape sequences.
pub fn stderr_is_terminal() -> bool {
    io::stderr().is_terminal()
}

/// What standard output can take of `text`.
pub fn printable(text: &[u8]) -> Cow<'_, [u8]> {
    text.into()
}
