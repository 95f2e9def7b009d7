//! Makes a link again from its manifest, which may be a stranger's.
//!
//! Only `driver` writes files, so no argument can make a replay write one. That leaves a plugin, which
//! is code, as the one thing to ask leave for.

use std::fmt;
use std::num::NonZeroUsize;

use serde::Serialize;

use super::{manifest_file, wording};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::reporter::{Reporter, Style};
use crate::base::text::BString;
use crate::base::{par, sys};
use crate::input::{COMMAND_LINE, DECLARED_INPUTS, Files};
use crate::link::{self, DEFAULT_BACKEND, Link, Options, Request, backend_of_file};
use crate::output::Destination;
use crate::provenance::{self, InputDigest, Manifest, OutputDigest};

pub struct Replay {
    /// Where the manifest was read from, for messages.
    pub path: String,
    pub manifest: Manifest,
    pub may_run_plugin: bool,
}

pub struct Relinked {
    pub output: OutputDigest,
    pub debug_sha256: Option<String>,
    /// The files that the link read and the manifest lacks.
    pub unlisted: Vec<FileState>,
}

/// How a file compares with its record.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Same,
    Changed,
    Missing,
    /// The new link read it, and the recorded one did not.
    Unlisted,
    /// It is missing, but is a debug file, or held only arguments, which the manifest has.
    Unneeded,
}

#[derive(Serialize)]
pub struct FileState {
    pub path: String,
    pub state: State,
}

impl Replay {
    /// The inputs that are not as recorded.
    pub fn altered_inputs(&self) -> Result<Vec<FileState>> {
        let mut states = states_of(&self.manifest.inputs)?;
        for (file, input) in states.iter_mut().zip(&self.manifest.inputs).take(self.count_argument_files()) {
            // The list of declared inputs is read as early, but its lines are no arguments.
            if file.state == State::Missing && input.asked_by != DECLARED_INPUTS {
                file.state = State::Unneeded;
            }
        }
        states.retain(|file| file.state != State::Same);
        Ok(states)
    }

    /// A plugin keeps state, so a process can link with it only once.
    pub fn has_plugin(&self) -> bool {
        self.manifest.arguments.iter().any(|argument| argument.starts_with("--plugin="))
    }

    /// How many of the first inputs were read only to learn the arguments, as response files and held.toml are.
    fn count_argument_files(&self) -> usize {
        let Manifest { arguments, inputs, .. } = &self.manifest;
        // `=`, `$SYSROOT` and `--chroot` put a folder before the path as written.
        let written: par::Set<&str> = arguments
            .iter()
            .map(|path| path.trim_start_matches('=').trim_start_matches("$SYSROOT"))
            .collect();
        let is_argument = |path: &str| {
            written.contains(path) || path.match_indices('/').any(|(at, _)| written.contains(&path[at..]))
        };
        let mut askers = par::Set::from_iter([COMMAND_LINE, "--config", DECLARED_INPUTS]);
        for (index, input) in inputs.iter().enumerate() {
            if !askers.contains(&*input.asked_by) || is_argument(&input.path) {
                return index;
            }
            // A file of arguments may name another.
            let is_new = askers.insert(&input.path);
            if !is_new {
                return index;
            }
        }
        inputs.len()
    }

    fn link_arguments(&self) -> Vec<BString> {
        self.manifest.arguments.iter().map(|word| word.as_str().into()).collect()
    }

    /// Links on the current threads. `then` also gets the files that the link read and the manifest lacks.
    fn link<T>(&self, then: impl FnOnce(&dyn Link, Vec<FileState>) -> Result<T>) -> Result<T> {
        let arena = Arena::default();
        let recorded = self.manifest.inputs.iter().map(|input| input.path.as_str().into());
        let mut files = Files::for_replay(&arena, recorded.collect());
        let arguments = self.link_arguments();
        let Request { options, mut job, .. } = link::configure(&arguments, &mut files)?;
        self.check_plugin(&options)?;
        job.replay_as(arena.text(self.manifest.output.path.clone()));
        let mut link = job.link(&mut files, &Reporter::new(Style::silent()))?;
        if let Some(error) = link.take_error() {
            return Err(error);
        }

        let mut listed: par::Set<&[u8]> =
            self.manifest.inputs.iter().map(|input| input.path.as_bytes()).collect();
        let mut unlisted = Vec::new();
        for read in files.reads() {
            if listed.insert(&read.path) {
                unlisted.push(FileState { path: read.path.to_string(), state: State::Unlisted });
            }
        }
        then(&*link, unlisted)
    }

    fn digest(&self, output: &[u8]) -> Result<OutputDigest> {
        // A flat binary is of no format.
        backend_of_file(output)
            .unwrap_or(DEFAULT_BACKEND)
            .digest(self.manifest.output.path.as_str().into(), output)
    }

    fn check_plugin(&self, options: &Options) -> Result<()> {
        let Some(plugin) = options.plugin else { return Ok(()) };
        if options.plugin_reads_environment {
            let cause =
                "a link with GCC's LTO cannot be replayed: its plugin takes options from gcc's environment";
            return Err(Error::bad_file(&self.path, cause));
        }
        if !self.may_run_plugin {
            let cause = format!(
                "its link runs the plugin or compiler {plugin}; if you trust it, pass --allow-plugin"
            );
            return Err(Error::bad_file(&self.path, cause));
        }
        Ok(())
    }

    pub fn link_on(&self, threads: usize) -> Result<Relinked> {
        let digest = |link: &dyn Link, unlisted| {
            let outputs = link.write(Destination::Memory)?;
            let debug_sha256 = match outputs.debug_file {
                Some(file) => Some(provenance::sha256(&file.contents()?)),
                None => None,
            };
            Ok(Relinked { output: self.digest(&outputs.main.contents()?)?, debug_sha256, unlisted })
        };
        par::with_threads(NonZeroUsize::new(threads), || self.link(digest))
    }

    /// Fails unless the inputs are as recorded, since an answer about any other link would mislead.
    pub fn check_inputs(&self) -> Result<()> {
        let needed = &self.manifest.inputs[self.count_argument_files()..];
        self.refuse(states_of(needed)?)
    }

    /// Links in memory, and has `look` examine the link and its output. A link that reads other files is an error.
    pub fn examine<T>(&self, look: impl FnOnce(&dyn Link, &[u8]) -> Result<T>) -> Result<T> {
        self.link(|link, unlisted| {
            self.refuse(unlisted)?;
            let output = link.write(Destination::Memory)?.main.contents()?;
            look(link, &output)
        })
    }

    /// Fails if any of `files` is not as recorded.
    fn refuse(&self, files: Vec<FileState>) -> Result<()> {
        let mut errors = Vec::new();
        let mut cures = par::Set::default();
        for file in &files {
            let Some(cure) = file.cure() else { continue };
            let mut cause = format!("input {}: {}, so the link cannot be replayed", file.path, file.state);
            if cures.insert(cure) {
                cause += &format!("\n>>> {cure}");
            }
            errors.push(Error::bad_file(&self.path, cause));
        }
        Error::any(errors)
    }

    /// Says how the replay that made `image` differs from the recorded link, if it does.
    pub fn doubt(&self, image: &[u8]) -> Result<Option<String>> {
        const VERSION: &str = env!("CARGO_PKG_VERSION");
        let Manifest { held, output: recorded, .. } = &self.manifest;
        let mut doubts = Vec::new();
        if held != VERSION {
            doubts.push(format!("the manifest is from held {held}, and this is {VERSION}"));
        }
        if provenance::sha256(image) != recorded.sha256 {
            let made = self.digest(image)?;
            let sections = made.sections_unlike(recorded);
            let place =
                if sections.is_empty() { String::new() } else { format!(" in {}", wording::list(&sections)) };
            doubts.push(format!(
                "the replay differs from the recorded {}{place}, and what follows describes the replay",
                recorded.path
            ));
        }
        if doubts.is_empty() {
            return Ok(None);
        }
        Ok(Some(doubts.join("; ")))
    }
}

fn states_of(inputs: &[InputDigest]) -> Result<Vec<FileState>> {
    par::try_map(inputs, |input| FileState::of(&input.path, input.size, &input.sha256))
}

impl FileState {
    pub fn of(path: &str, size: u64, sha256: &str) -> Result<Self> {
        // A pipe or a device is not opened, since it may never answer.
        let state = match sys::size_of_regular_file(path) {
            None => State::Missing,
            Some(found)
                if found == size
                    && provenance::sha256(&sys::read(path).map_err(Error::io("read", path))?) == sha256 =>
            {
                State::Same
            }
            Some(_) => State::Changed,
        };
        Ok(Self { path: path.into(), state })
    }

    /// What to do about an input that stands in the way of a replay.
    pub fn cure(&self) -> Option<&'static str> {
        match self.state {
            State::Same | State::Unneeded => None,
            State::Missing => Some(manifest_file::cure_for_missing(&self.path)),
            State::Changed => Some("restore it, or link again with --manifest"),
            State::Unlisted => Some("a search now finds it first; remove it, or link again with --manifest"),
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Same => "same",
            Self::Changed => "changed",
            Self::Missing => "missing",
            Self::Unlisted => "read, but not in the manifest",
            Self::Unneeded => "missing, but not needed",
        })
    }
}
