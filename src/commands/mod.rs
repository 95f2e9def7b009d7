//! The command line: a link by default, or a subcommand.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::diag::{self, Error, Result};
use crate::driver;
use crate::input::Files;

/// Runs held with a process's arguments, the program's name first.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    match as_text(args).and_then(|args| driver::link(args.get(1..).unwrap_or_default(), Files::default())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            diag::report(&error);
            ExitCode::FAILURE
        }
    }
}

fn as_text(args: impl IntoIterator<Item = OsString>) -> Result<Vec<String>> {
    let not_text = |arg: OsString| Error::Usage(format!("argument is not UTF-8: {}", arg.display()));
    args.into_iter().map(|arg| arg.into_string().map_err(not_text)).collect()
}
