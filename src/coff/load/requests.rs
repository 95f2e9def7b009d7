//! The files that the command line and the directives name, each once and in order.

use std::path::PathBuf;

use super::search::Search;
use crate::base::diag::Result;
use crate::base::par::{Map, Set};
use crate::base::sys;
use crate::base::sys::paths::as_path;
use crate::base::text::{BString, Text, join};
use crate::coff::options::{Config, InputState};
use crate::input::{COMMAND_LINE, Files};

pub struct Request<'a> {
    pub path: Text<'a>,
    pub asked_by: Text<'a>,
    pub state: InputState,
    /// Its places among the inputs, rising. Default libraries come after those of the command line.
    pub mentions: Vec<u32>,
}

#[derive(Default)]
pub struct Requests<'a> {
    pub all: Vec<Request<'a>>,
    pub search: Search,
    /// Each request's index in `all`, by its absolute path.
    by_path: Map<PathBuf, usize>,
    mention_count: u32,
    /// The default libraries that have not been looked for yet, each with who has asked for it.
    waiting: Vec<(Text<'a>, Text<'a>)>,
    default_names: Set<Text<'a>>,
}

impl<'a> Requests<'a> {
    pub fn add_command_line(&mut self, config: &Config<'a>, files: &Files<'a>) -> Result<()> {
        for spec in &config.inputs.list {
            let path = self.search.input(config, files, spec)?;
            let asked_by =
                if spec.is_library { files.arena.text(join!("-l", spec.name)) } else { COMMAND_LINE.into() };
            let mut state = spec.state;
            state.whole_archive |= config.inputs.all_archives_are_whole;
            self.add(files, path, asked_by, state);
        }
        Ok(())
    }

    /// A file that is named twice is read once, and whole if either mention says so.
    ///
    /// Only the paths' text decides. Which files are links to each other depends on how a build system has put them
    /// there, and so differs between machines.
    fn add(&mut self, files: &Files<'a>, path: BString, asked_by: Text<'a>, state: InputState) {
        let mention = self.mention_count;
        self.mention_count += 1;
        let index = *self.by_path.entry(files.absolute(path.as_ref())).or_insert(self.all.len());
        // After a symbolic link, `..` leads elsewhere.
        if let Some(known) = self.all.get_mut(index)
            && (path == known.path || sys::is_same_file(as_path(&path), as_path(known.path)))
            && !state.raw_binary
            && !known.state.raw_binary
        {
            known.state.whole_archive |= state.whole_archive;
            known.state.lazy &= state.lazy;
            known.mentions.push(mention);
            return;
        }
        self.all.push(Request { path: files.arena.text(path), asked_by, state, mentions: vec![mention] });
    }

    /// Takes the default libraries that flags or directives have named since the last call.
    pub fn note_default_libraries(&mut self, config: &mut Config<'a>, asked_by: impl Fn() -> Text<'a>) {
        for name in config.inputs.default_libraries.drain(..) {
            if self.default_names.insert(name) {
                self.waiting.push((name, asked_by()));
            }
        }
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// This is put off until nothing else is left to load, since any object may hold a `/nodefaultlib`.
    pub fn add_default_libraries(&mut self, config: &Config<'a>, files: &Files<'a>) -> Result<()> {
        for (name, asked_by) in std::mem::take(&mut self.waiting) {
            if let Some(path) = self.search.default_library(config, files, name, asked_by)? {
                self.add(files, path, asked_by, InputState::default());
            }
        }
        Ok(())
    }
}
