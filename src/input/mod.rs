//! The files that a link may read, and the inputs in them.

pub mod archive;
mod build_system;
mod compression;
mod encoding;
mod files;
mod format;
mod rules;
mod thin;

use std::fmt;

pub use compression::Compression;
pub use encoding::{decode, text, utf8};
pub use files::{COMMAND_LINE, DECLARED_INPUTS, FileRead, Files};
pub use format::Format;
pub use rules::Rule;

use crate::base::sys::{Bytes, paths};
use crate::base::text::Text;

/// An object, a member of an archive, a shared library or raw data.
#[derive(Clone, Copy, Default)]
pub struct Input<'a> {
    pub id: InputId<'a>,
    pub bytes: Bytes<'a>,
    pub state: InputState,
    /// As `state.group`, for the last time that the command line names its archive.
    pub last_group: u32,
    /// A search found it, so its folder is no part of its name.
    pub was_searched: bool,
}

#[derive(Clone, Copy, Default)]
pub struct InputId<'a> {
    pub path: Text<'a>,
    /// The member's name, if `path` is an archive.
    pub member: Option<Bytes<'a>>,
}

impl<'a> InputId<'a> {
    pub fn file_name(&self) -> Text<'a> {
        paths::file_name(self.path)
    }

    /// The name that `-b binary` gives to the file's `start`, `end` or `size`.
    pub fn raw_data_symbol(&self, suffix: &str) -> String {
        let letter = |&byte: &u8| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' };
        format!("_binary_{}_{suffix}", String::from_iter(self.path.iter().map(letter)))
    }
}

impl fmt::Display for InputId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.path)?;
        if let Some(member) = self.member {
            write!(f, "({})", String::from_utf8_lossy(member))?;
        }
        Ok(())
    }
}

/// Whether `path` exists, and is no folder.
pub fn is_file(files: &Files, path: Text) -> bool {
    files.existing(&[path.into()]).next().is_some()
}

/// The flags that apply to the inputs after them.
#[derive(Clone, Copy, Default)]
pub struct InputState {
    pub as_needed: bool,
    pub whole_archive: bool,
    pub static_only: bool,
    /// Between `--start-lib` and `--end-lib`.
    pub lazy: bool,
    pub raw_binary: bool,
    pub just_symbols: bool,
    /// GNU ld could not refer back to an archive with a lower number.
    pub group: u32,
    /// When the file came into the link before LTO, which decides ties after it too.
    pub turn: Option<u32>,
}
