//! Every file that a link reads comes through here, so that `--hermetic` is one check.

use std::path::PathBuf;

use super::build_system::BuildSystem;
use super::encoding::text;
use super::rules::{HermeticRules, Rule};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys::paths::{self, as_path};
use crate::base::sys::{self, Bytes, Stamp};
use crate::base::text::{BStr, BString, Text};

/// A file that the link read, and the flag or file that named it.
pub struct FileRead<'a> {
    pub path: BString,
    pub bytes: Bytes<'a>,
    pub asked_by: BString,
    pub stamp: Option<Stamp>,
}

pub const COMMAND_LINE: &str = "the command line";
pub const DECLARED_INPUTS: &str = "--declared-inputs";

pub struct Files<'a> {
    pub arena: &'a Arena,
    rules: HermeticRules<'a>,
    reads: Vec<FileRead<'a>>,
    /// Response files that stood for the whole command line, by their place in `reads`.
    command_lines: Vec<usize>,
    /// In a replay, what the first link read.
    recorded: Option<Vec<BString>>,
}

impl<'a> Files<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self {
            arena,
            rules: HermeticRules::default(),
            reads: Vec::new(),
            command_lines: Vec::new(),
            recorded: None,
        }
    }

    /// For the replay of a link that read `recorded`.
    pub fn for_replay(arena: &'a Arena, recorded: Vec<BString>) -> Self {
        Self { recorded: Some(recorded), ..Self::new(arena) }
    }

    /// Reads `path`, which `asked_by` (a flag or another file) names.
    pub fn read(&mut self, path: &BStr, asked_by: impl AsRef<[u8]>) -> Result<Bytes<'a>> {
        let read = self.open(path, asked_by)?;
        Ok(self.record(read))
    }

    pub fn read_text(&mut self, path: &BStr, asked_by: impl AsRef<[u8]>) -> Result<Text<'a>> {
        let bytes = self.read(path, asked_by)?;
        Ok(self.arena.lend(text(path, bytes)?))
    }

    /// As [`Self::read`], for a worker. The caller records the result, in a fixed order.
    pub fn open(&self, path: &BStr, asked_by: impl AsRef<[u8]>) -> Result<FileRead<'a>> {
        self.rules.check(path, BStr::new(&asked_by))?;
        self.open_unchecked(path, asked_by)
    }

    fn open_unchecked(&self, path: &BStr, asked_by: impl AsRef<[u8]>) -> Result<FileRead<'a>> {
        let path = self.rules.locate(path);
        let asked_by = BStr::new(&asked_by);
        let (contents, stamp) = sys::read_stamped(as_path(&path)).map_err(|source| {
            if asked_by == COMMAND_LINE {
                Error::io("open", &path)(source)
            } else {
                Error::io("open", format_args!("{path}, asked for by {asked_by}"))(source)
            }
        })?;
        let bytes = self.arena.keep(contents);
        Ok(FileRead { path: path.into_owned(), bytes, asked_by: asked_by.into(), stamp })
    }

    pub fn record(&mut self, read: FileRead<'a>) -> Bytes<'a> {
        let bytes = read.bytes;
        self.reads.push(read);
        bytes
    }

    /// Every file so far, in an order that only the arguments decide.
    pub fn reads(&self) -> &[FileRead<'a>] {
        &self.reads
    }

    /// Those of `candidates` that exist, in order. One that the rules forbid is not even looked at
    /// until no other is left: then it is given, so that reading it fails with the reason.
    ///
    /// One that only this host finds, as in another letter case, comes late too, so that every host finds the file that Linux finds.
    pub fn existing<'r>(&self, candidates: &'r [BString]) -> impl Iterator<Item = &'r BStr> {
        let paths = candidates.iter().map(BStr::new);
        let allowed = paths.clone().filter(|path| self.is_found_on_linux(path) && self.rules.allows(path));
        let in_other_case =
            paths.clone().filter(|path| !self.is_found_on_linux(path) && self.rules.allows(path));
        let forbidden = paths.filter(|path| !self.rules.allows(path));
        allowed
            .chain(in_other_case)
            .chain(forbidden)
            .filter(|path| sys::is_file(as_path(&self.rules.locate(path))))
    }

    /// A warning if this host's own linkers would take an earlier one of `candidates` than `taken`, which Linux takes.
    pub fn passed_over(&self, candidates: &[BString], taken: &BStr) -> Option<String> {
        let is_found = |path: &&BStr| {
            !self.is_found_on_linux(path)
                && self.rules.allows(path)
                && sys::is_file(as_path(&self.rules.locate(path)))
        };
        let earlier = candidates.iter().map(BStr::new).take_while(|&path| path != taken).find(is_found)?;
        let stored = sys::spelling_for_linux(&self.rules.locate(earlier))?;
        if sys::is_same_file(as_path(&stored), as_path(&self.rules.locate(taken))) {
            return None;
        }
        Some(format!("using {taken}, as on Linux, where the earlier {earlier} does not find {stored}"))
    }

    /// Whether Linux would find what this host finds at `path`.
    pub fn is_found_on_linux(&self, path: &BStr) -> bool {
        sys::spelling_for_linux(&self.rules.locate(path)).is_none()
    }

    /// The names in `folder`, for a search that ignores letter case.
    pub fn list(&self, folder: &BStr) -> Vec<BString> {
        let names = sys::list_folder(as_path(&self.rules.locate(folder)));
        names.into_iter().map(paths::of_os_string).collect()
    }

    pub fn allows(&self, path: &BStr) -> bool {
        self.rules.allows(path)
    }

    /// Reads a file that sets the rules, and is itself checked once they are all known.
    pub fn read_rules(&mut self, path: &BStr, asked_by: impl AsRef<[u8]>) -> Result<Bytes<'a>> {
        let read = self.open_unchecked(path, asked_by)?;
        Ok(self.record(read))
    }

    /// Reads a response file that the command line itself names.
    pub fn read_command_line(&mut self, path: &BStr) -> Result<Bytes<'a>> {
        let bytes = self.read(path, COMMAND_LINE)?;
        self.command_lines.push(self.reads.len() - 1);
        Ok(bytes)
    }

    pub fn apply_rule(&mut self, rule: Rule, value: Text<'a>) -> Result<()> {
        if rule == Rule::DeclaredInputs {
            // Each rule is applied twice, but the list is read once.
            let earlier =
                self.reads.iter().find(|read| read.asked_by == DECLARED_INPUTS && read.path == value);
            let bytes = match earlier {
                Some(read) => read.bytes,
                None => self.read_rules(value, DECLARED_INPUTS)?,
            };
            self.rules.declare(value, &text(value, bytes)?);
        }
        if let (Rule::AllowTempDir, Some(recorded)) = (rule, &self.recorded) {
            // The first link's `$TMPDIR` is not known, but what it gave is.
            self.rules.allow_files(recorded.iter().map(BStr::new));
            return Ok(());
        }
        self.rules.apply(rule, value)
    }

    pub fn forget_rules(&mut self) {
        self.rules = HermeticRules::default();
    }

    /// Applies the final rules to the files that were read to learn them.
    pub fn check_earlier_reads(&mut self) -> Result<()> {
        // A compiler driver passes a long command line through a temporary file. That is not an
        // input: its name is new on each run, and a manifest has the arguments that were in it.
        for index in std::mem::take(&mut self.command_lines).into_iter().rev() {
            if self.rules.is_foreign(self.reads[index].path.as_ref()) {
                self.reads.remove(index);
            }
        }
        for read in &self.reads {
            self.rules.check(read.path.as_ref(), read.asked_by.as_ref())?;
        }
        Ok(())
    }

    /// Fails if a file has been written to since it was read: the link may have seen parts of both versions.
    pub fn check_unchanged(&self) -> Result<()> {
        let check = |read: &FileRead| {
            if read.stamp.is_some_and(|stamp| stamp.is_stale(as_path(&read.path))) {
                Err(Error::bad_file(&read.path, "the file was changed during the link"))
            } else {
                Ok(())
            }
        };
        par::try_map(&self.reads, check)?;
        Ok(())
    }

    /// What to do about a library that is nowhere, if the build system is known. `name` is what follows `-l`.
    pub fn cure_for_library(&self, name: &BStr) -> Option<String> {
        self.rules.build_system().map(|build_system| build_system.cure_for_library(name))
    }

    /// Whether Bazel itself has asked for `output`, and so keeps no other file that the link writes.
    pub fn is_bazels_output(&self, output: &BStr) -> bool {
        self.rules.build_system().is_some_and(BuildSystem::is_bazel) && output.starts_with(b"bazel-out/")
    }

    pub fn is_hermetic(&self) -> bool {
        self.rules.is_hermetic()
    }

    /// Under `--hermetic`, fails if `text`, which is bound for the output, names the working directory.
    pub fn check_portable(&self, what: &str, text: &BStr, cure: &str) -> Result<()> {
        if self.rules.is_hermetic() && self.rules.names_working_directory(text) {
            let cause = "holds the working directory's absolute path";
            return Err(Error::Usage(format!("--hermetic refuses {what} {text}, which {cause}; {cure}")));
        }
        Ok(())
    }

    /// `path` from the root, with each `..` resolved as text.
    pub fn absolute(&self, path: &BStr) -> PathBuf {
        self.rules.absolute(path)
    }

    /// The way from the working directory to an absolute `path`.
    pub fn relative(&self, path: &BStr) -> PathBuf {
        self.rules.relative(path)
    }

    /// As [`Self::absolute`], in its stored case, so that two names of a file are equal.
    pub fn absolute_as_stored(&self, path: &BStr) -> PathBuf {
        let stored = sys::spelling_for_linux(path);
        self.absolute(stored.as_ref().map_or(path, BStr::new))
    }

    /// Whether `path`, as written, lies under `folder`.
    pub fn is_under(&self, path: &BStr, folder: &BStr) -> bool {
        self.absolute_as_stored(path).starts_with(self.absolute_as_stored(folder))
    }
}
