//! Prints errors and warnings.

use std::cell::Cell;
use std::fmt::Display;

use super::diag::{Error, Result};
use super::sys;

/// The terminal's codes for bold red and bold magenta.
const ERROR_COLOUR: &str = "1;31";
const WARNING_COLOUR: &str = "1;35";

/// How the command line wants messages shown.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// `None` means on a terminal only.
    pub colour: Option<bool>,
    pub fatal_warnings: bool,
    pub silence_warnings: bool,
    /// Zero means no limit.
    pub error_limit: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self { colour: None, fatal_warnings: false, silence_warnings: false, error_limit: 20 }
    }
}

impl Style {
    pub fn silent() -> Self {
        Self { silence_warnings: true, ..Self::default() }
    }

    /// How many of so many errors are shown.
    fn shown(&self, errors: usize) -> usize {
        if self.error_limit == 0 { errors } else { errors.min(self.error_limit) }
    }

    /// Fails if there are `faults`. Only those that will be shown are described, which can be slow.
    pub fn fail_on<T>(&self, faults: &[T], describe: impl FnMut(&T) -> Error) -> Result<()> {
        let (shown, omitted) = faults.split_at(self.shown(faults.len()));
        if shown.is_empty() {
            Ok(())
        } else {
            Err(Error::Several(shown.iter().map(describe).collect(), omitted.len()))
        }
    }
}

/// Not `Sync`, so no worker can print: messages come in program order.
#[derive(Default)]
pub struct Reporter {
    style: Style,
    has_fatal_warning: Cell<bool>,
}

impl Reporter {
    pub fn new(style: Style) -> Self {
        Self { style, has_fatal_warning: Cell::new(false) }
    }

    pub fn warn(&self, message: impl Display) {
        if self.style.silence_warnings {
            return;
        }
        let message = message.to_string();
        tracing::info!(event = "warning", message);
        if self.style.fatal_warnings {
            self.has_fatal_warning.set(true);
        }
        self.print("warning", WARNING_COLOUR, &message);
    }

    /// For a warning that the command line has singled out as fatal.
    pub fn warn_fatally(&self, message: impl Display) {
        self.warn(message);
        self.has_fatal_warning.set(true);
    }

    /// Fails if `--fatal-warnings` has met a warning.
    pub fn check(&self) -> Result<()> {
        if self.has_fatal_warning.get() {
            return Err(Error::Unlinkable("--fatal-warnings: stopping for the warnings above".into()));
        }
        Ok(())
    }

    pub fn error(&self, error: &Error) {
        let Error::Several(errors, omitted) = error else {
            let message = error.to_string();
            tracing::info!(event = "error", message);
            self.print("error", ERROR_COLOUR, &message);
            return;
        };
        let shown = self.style.shown(errors.len());
        for error in errors.iter().take(shown) {
            self.error(error);
        }
        let rest = errors.len() - shown + omitted;
        if rest > 0 {
            self.error(&Error::Usage(format!("{rest} more errors; --error-limit=0 shows them all")));
        }
    }

    fn print(&self, label: &str, colour: &str, message: &str) {
        if self.style.colour.unwrap_or_else(sys::stderr_is_terminal) {
            sys::eprint(&format!("held: \x1b[{colour}m{label}:\x1b[0m {message}\n"));
        } else {
            sys::eprint(&format!("held: {label}: {message}\n"));
        }
    }
}

/// Prints an error in the default style.
pub fn report(error: &Error) {
    Reporter::default().error(error);
}
