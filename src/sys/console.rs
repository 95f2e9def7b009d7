//! Standard output and error. A closed pipe is the reader's choice, so it is not an error.

use std::io::{self, IsTerminal, Write};

pub fn print(text: &str) {
    let mut stdout = io::stdout().lock();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

pub fn eprint(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn stderr_is_terminal() -> bool {
    io::stderr().is_terminal()
}
