//! Runs one link, from its arguments to its files.

use crate::diag::{Error, Result};
use crate::input::Files;

/// Links as GNU ld's command line `args` asks. `files` holds what was read to get at `args`.
pub fn link(args: &[String], files: Files) -> Result<()> {
    let _ = (args, files);
    Err(Error::Usage("linking is not implemented".into()))
}
