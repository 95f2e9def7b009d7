//! From a configuration to the bytes of its inputs.

mod files;
mod load;
mod open;
mod rules;
mod thin;

use std::fmt;

pub use files::{COMMAND_LINE, FileRead, Files, text, utf8};
pub use load::{load, read_script};
pub use open::Format;

use crate::config::{InputState, Text};
use crate::script::ast::Command;
use crate::sys::Bytes;

/// All that a link is made of, in the order of the command line.
#[derive(Default)]
pub struct Inputs {
    pub list: Vec<Input>,
    /// What the scripts and `--defsym` say, apart from naming inputs.
    pub commands: Vec<Command>,
}

/// An object, a member of an archive, a shared library or raw data.
#[derive(Clone, Copy, Default)]
pub struct Input {
    pub origin: Origin,
    pub bytes: Bytes,
    pub state: InputState,
    /// As `state.group`, for the last time that the command line names its archive.
    pub last_group: u32,
    /// A search found it, so its folder is no part of its name.
    pub was_searched: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub path: Text,
    /// If `path` is an archive.
    pub member: Option<Bytes>,
}

impl Origin {
    pub fn file_name(&self) -> Text {
        crate::text::file_name(self.path)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.path)?;
        self.member.iter().try_for_each(|member| write!(f, "({})", String::from_utf8_lossy(member)))
    }
}

/// Whether `path` exists, and is no folder.
pub fn is_file(files: &Files, path: Text) -> bool {
    files.existing(&[path.into()]).next().is_some()
}
