//! A line on a terminal that says what a long command is doing. Elsewhere it prints nothing.

use crate::base::sys;

const CLEAR_LINE: &str = "\r\x1b[2K";

/// The line goes when this is dropped, so drop it before printing the answer.
pub struct Progress {
    steps: usize,
    begun: usize,
    visible: bool,
}

impl Progress {
    pub fn new(steps: usize) -> Self {
        Self { steps, begun: 0, visible: sys::stderr_is_terminal() }
    }

    pub fn step(&mut self, doing: &str) {
        self.begun += 1;
        if self.visible {
            sys::eprint(&format!("{CLEAR_LINE}[{}/{}] {doing}...\r", self.begun, self.steps));
        }
    }

    /// Makes way for a message.
    pub fn clear(&self) {
        if self.visible {
            sys::eprint(CLEAR_LINE);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
