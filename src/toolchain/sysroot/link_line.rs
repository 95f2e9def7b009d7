//! The command that a compiler would link with, as `-###` prints it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::diag::{Error, Result};
use crate::base::sys::{self, paths};
use crate::toolchain::pinned::answers::Answers;

/// Stands for the user's inputs. It keeps its place on the line and, unlike a file, need not exist.
const INPUTS: &str = "-lheld-inputs";

/// A compiler to ask, with the flags that it always gets.
pub struct Probe<'a> {
    pub compiler: &'a str,
    pub flags: &'a [String],
    pub answers: &'a Answers,
}

/// What a compiler makes of some flags.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reply {
    Line(LinkLine),
    Refusal(String),
}

impl Reply {
    pub fn line(self) -> Result<LinkLine> {
        match self {
            Self::Line(line) => Ok(line),
            Self::Refusal(message) => Err(Error::Usage(message)),
        }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LinkLine {
    pub before_inputs: Vec<String>,
    pub after_inputs: Vec<String>,
    /// This field and the next are filled only in the line without flags.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub library_dirs: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub sysroot: String,
    /// The folders of this machine that the compiler gave to `-rpath`, which are in no other field.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub host_run_paths: Vec<String>,
}

impl LinkLine {
    pub fn is_for_windows(&self) -> bool {
        self.before_inputs.iter().any(|arg| arg == "i386pep")
    }

    /// Takes each link and `..` out of the folders in the installation at `top`. Windows would read a `..` as text.
    fn use_real_folders(&mut self, top: &str) {
        let real = |folder: &str| Some(paths::of_path(&sys::real_path(Path::new(folder))?).to_string());
        self.library_dirs = self.library_dirs.iter().filter_map(|folder| real(folder)).collect();
        for arg in self.before_inputs.iter_mut().chain(&mut self.after_inputs) {
            if let Some(start) = arg.find(top)
                && let Some((folder, name)) = arg[start..].rsplit_once('/')
                && let Some(folder) = real(folder)
            {
                *arg = format!("{}{folder}/{name}", &arg[..start]);
            }
        }
    }
}

impl Probe<'_> {
    /// The reply to each of `cases`, which are flags with spaces between them.
    pub fn ask_each(&self, cases: &[String]) -> Result<Vec<Reply>> {
        let asker = Asker { compiler: self.compiler, flags: self.flags, top: self.answers.top() };
        let question = |case: &String| format!("link: {}", shell_words::join(asker.all_flags(case)));
        self.answers.get_each(cases, question, |case| asker.reply(case))
    }

    pub fn ask(&self, case: &str) -> Result<Reply> {
        Ok(self.ask_each(&[case.into()])?.remove(0))
    }
}

/// The part of a [`Probe`] that runs the compiler.
struct Asker<'a> {
    compiler: &'a str,
    flags: &'a [String],
    /// The installation that the compiler is in.
    top: Option<&'a str>,
}

impl Asker<'_> {
    fn all_flags<'a>(&'a self, case: &'a str) -> Vec<&'a str> {
        self.flags.iter().map(String::as_str).chain(case.split_whitespace()).collect()
    }

    fn reply(&self, case: &str) -> Result<Reply> {
        let mut args = self.all_flags(case);
        args.extend(["-###", INPUTS]);
        let answer = sys::ask(self.compiler, &args).map_err(Error::io("run", self.compiler))?;
        // Older Clangs print a command, and succeed, even after an error.
        let complaint = answer.stderr.lines().find(|line| line.contains("error:"));
        if answer.succeeded
            && complaint.is_none()
            && let Some(mut line) = self.last_link_in(&answer.stderr)
        {
            if !case.is_empty() {
                line.library_dirs.clear();
                line.sysroot.clear();
            }
            if let Some(top) = self.top {
                line.use_real_folders(top);
            }
            return Ok(Reply::Line(line));
        }
        let cause = complaint.unwrap_or("it printed no link command for -###; is it GCC or Clang?");
        Ok(Reply::Refusal(format!("cannot learn how {} links: {cause}", self.compiler)))
    }

    fn last_link_in(&self, listing: &str) -> Option<LinkLine> {
        for line in listing.lines().rev() {
            // Commands are indented.
            if line.starts_with(' ')
                && let Ok(words) = shell_words::split(line)
                && let Some(link) = self.parse(words)
            {
                return Some(link);
            }
        }
        None
    }

    /// Whether a run path is a folder of this machine, which the user did not ask for.
    fn is_the_hosts(&self, folders: &str) -> bool {
        let is_absolute = folders.split(':').any(|folder| paths::is_absolute(folder.as_bytes()));
        let has_run_path_flag =
            self.flags.iter().any(|flag| flag.contains("-rpath") || flag.contains("-Wl,-R"));
        let mut parts_of_flags = self.flags.iter().flat_map(|flag| flag.split([',', '=']));
        let is_asked_for =
            has_run_path_flag && parts_of_flags.any(|part| part.trim_start_matches("-R") == folders);
        is_absolute && !is_asked_for
    }

    /// A command that lacks [`INPUTS`] is not the link.
    fn parse(&self, words: Vec<String>) -> Option<LinkLine> {
        let mut line = LinkLine::default();
        let mut seen_inputs = false;
        let mut words = words.into_iter().skip(1).peekable();
        while let Some(word) = words.next() {
            if ["-rpath", "--rpath", "-R"].contains(&&*word)
                && let Some(folders) = words.next_if(|folders| self.is_the_hosts(folders))
            {
                line.host_run_paths.push(folders);
            } else if let Some(folders) = joined_run_path(&word)
                && self.is_the_hosts(folders)
            {
                line.host_run_paths.push(folders.into());
            } else if word == INPUTS {
                seen_inputs = true;
            } else if word == "-o" || word == "-plugin" {
                words.next();
            } else if word.starts_with("-plugin-opt") {
                continue;
            } else if word == "-L" {
                line.library_dirs.extend(words.next());
            } else if let Some(folder) = word.strip_prefix("-L") {
                line.library_dirs.push(folder.into());
            } else if let Some(folder) = word.strip_prefix("--sysroot=") {
                line.sysroot = folder.into();
            } else if seen_inputs {
                line.after_inputs.push(word);
            } else {
                line.before_inputs.push(word);
            }
        }
        if seen_inputs { Some(line) } else { None }
    }
}

fn joined_run_path(word: &str) -> Option<&str> {
    ["-rpath=", "--rpath=", "-R"].iter().find_map(|flag| word.strip_prefix(flag))
}
