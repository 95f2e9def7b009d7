//! Replaces each `@FILE` with the arguments in it, and puts those of each `held.toml` first.

use super::config_file::ConfigFile;
use super::either_quoting::split_response;
use super::flag::Early;
use super::response::Quoting;
use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::sys::{self, paths};
use crate::base::text::{BString, ByteSlice, Text};
use crate::input::{self, Files};

const DEEPEST_NESTING: usize = 64;
/// Files that name each other twice over would otherwise expand without bound.
const MOST_FILES: usize = 100_000;
const MOST_ARGUMENTS: usize = 10_000_000;
const MOST_REPEATED_BYTES: usize = 64 << 20;

/// What expansion has to know of a command line's syntax.
pub trait Syntax {
    /// That of its response files, if they have but one.
    fn quoting(&self) -> Option<Quoting> {
        None
    }

    /// Whether what follows an `@` is the path of a response file.
    fn names_response_file(&self, _path: &[u8]) -> bool {
        true
    }

    /// The flags among `args` that take effect before any response file beside them is opened, with their values.
    fn early_flags<'a>(&self, args: &[Text<'a>]) -> Vec<(Early, Text<'a>)>;
}

pub fn expand<'a>(syntax: &dyn Syntax, args: &[BString], files: &mut Files<'a>) -> Result<Vec<Text<'a>>> {
    let mut expansion = Expansion {
        syntax,
        files,
        quoting: syntax.quoting(),
        defaults: Vec::new(),
        open: Vec::new(),
        seen: Set::default(),
        files_read: 0,
        repeated_bytes: 0,
        arguments: 0,
    };
    let mut expanded = Vec::new();
    expansion.expand(args.to_vec(), &mut expanded)?;
    Ok([expansion.defaults, expanded].concat())
}

/// For a command line that is to be rewritten before the linker reads it. Only `--rsp-quoting=` takes effect, as in Clang.
pub fn expand_response_files(args: &[BString], files: &mut Files) -> Result<Vec<BString>> {
    Ok(Vec::from_iter(expand(&OnlyQuoting, args, files)?.into_iter().map(BString::from)))
}

/// Whether what follows an `@` starts with one of dyld's placeholders, which look like response files.
pub fn is_placeholder(path: &[u8]) -> bool {
    matches!(path.split_str("/").next(), Some(b"executable_path" | b"loader_path" | b"rpath"))
}

struct OnlyQuoting;

impl Syntax for OnlyQuoting {
    fn names_response_file(&self, path: &[u8]) -> bool {
        !is_placeholder(path) || sys::is_file(paths::as_path(path))
    }

    fn early_flags<'a>(&self, args: &[Text<'a>]) -> Vec<(Early, Text<'a>)> {
        let styles = args.iter().filter_map(|&arg| arg.strip_prefix(b"--rsp-quoting="));
        styles.map(|style| (Early::Quoting, style.as_bstr())).collect()
    }
}

struct Expansion<'b, 'a> {
    syntax: &'b dyn Syntax,
    files: &'b mut Files<'a>,
    quoting: Option<Quoting>,
    /// From `--config`. They go first, so that the command line overrides them.
    defaults: Vec<Text<'a>>,
    /// The files that are being expanded, the outermost first.
    open: Vec<Text<'a>>,
    seen: Set<Text<'a>>,
    files_read: usize,
    repeated_bytes: usize,
    arguments: usize,
}

impl<'a> Expansion<'_, 'a> {
    fn expand(&mut self, args: Vec<BString>, out: &mut Vec<Text<'a>>) -> Result<()> {
        self.arguments += args.len();
        if self.arguments > MOST_ARGUMENTS {
            return Err(Error::Usage(format!("more than {MOST_ARGUMENTS} arguments")));
        }
        let args = self.files.arena.texts(&args);
        // The rules come into force first, so that a forbidden response file is never opened.
        for (early, value) in self.syntax.early_flags(&args) {
            let value = paths::portable(value);
            match early {
                Early::ConfigFile => self.read_config(value)?,
                Early::Quoting => {
                    let mistake = |cause| Error::Usage(format!("--rsp-quoting={value}: {cause}"));
                    self.quoting = Some(Quoting::named(value).map_err(mistake)?);
                }
                Early::Rule(rule) => self.files.apply_rule(rule, value)?,
            }
        }
        for arg in args {
            match arg.strip_prefix(b"@") {
                Some(path) if self.syntax.names_response_file(path) => {
                    self.read_response(paths::portable(path), out)?
                }
                _ => out.push(arg),
            }
        }
        Ok(())
    }

    fn read_response(&mut self, path: Text<'a>, out: &mut Vec<Text<'a>>) -> Result<()> {
        let bytes = match self.enter(path)? {
            Some(parent) => self.files.read(path, parent)?,
            None => self.files.read_command_line(path)?,
        };
        if !self.seen.insert(path) {
            self.repeated_bytes += bytes.len();
        }
        self.expand(split_response(path, &input::text(path, bytes)?, self.quoting)?, out)?;
        self.open.pop();
        Ok(())
    }

    fn read_config(&mut self, path: Text<'a>) -> Result<()> {
        self.enter(path)?;
        let text = input::utf8(path, self.files.read_rules(path, "--config")?)?;
        let mut defaults = Vec::new();
        self.expand(ConfigFile::parse(path, text)?.link_flags(path), &mut defaults)?;
        self.defaults.extend(defaults);
        self.open.pop();
        Ok(())
    }

    /// Notes that `path` is being expanded, unless that passes a limit. Gives the file that names it, if any does.
    fn enter(&mut self, path: Text<'a>) -> Result<Option<Text<'a>>> {
        self.files_read += 1;
        let cause = if self.open.contains(&path) {
            format!("it includes itself: {} -> {path}", bstr::join(" -> ", &self.open).as_bstr())
        } else if self.open.len() >= DEEPEST_NESTING {
            format!("response files are nested more than {DEEPEST_NESTING} deep")
        } else if self.files_read > MOST_FILES {
            format!("more than {MOST_FILES} response files")
        } else if self.repeated_bytes > MOST_REPEATED_BYTES {
            format!("more than {} MiB of response files are read again", MOST_REPEATED_BYTES >> 20)
        } else {
            let parent = self.open.last().copied();
            self.open.push(path);
            return Ok(parent);
        };
        Err(Error::bad_file(path, cause))
    }
}
