//! The fuzz targets. Each takes any bytes, writes them into a temporary folder, and runs held on them as a user would.
//! held may refuse an input, but must neither crash nor hang.
//!
//! No input can reach outside its folder. Each link has `--hermetic` and names its own output. Fuzzed flags come with
//! `--version`, so that they write and run nothing. And each [`Runner`] limits the size of a file.

pub mod compared;
pub mod elf;
mod folder;
pub mod macos;
pub mod sample;
pub mod texts;
pub mod windows;

pub use folder::{LARGEST_FILE, Outcome, Runner};

/// Takes the last byte off `bytes`, and has it pick one of `modes`.
fn pick_mode<'a>(modes: &[&'static str], bytes: &'a [u8]) -> Option<(&'static str, &'a [u8])> {
    let (&last, input) = bytes.split_last()?;
    Some((modes[usize::from(last) % modes.len()], input))
}
