//! The command that a compiler would link with, as `-###` prints it.

use crate::base::diag::{Error, Result};
use crate::base::sys::{self, paths};

/// Stands for the user's inputs. It keeps its place on the line and, unlike a file, need not exist.
const INPUTS: &str = "-lheld-inputs";

/// A compiler to ask, with the flags that it always gets.
pub struct Probe<'a> {
    pub compiler: &'a str,
    pub flags: &'a [String],
}

#[derive(Default, PartialEq)]
pub struct LinkLine {
    pub before_inputs: Vec<String>,
    pub after_inputs: Vec<String>,
    pub library_dirs: Vec<String>,
    pub sysroot: String,
    /// The folders of this machine that the compiler gave to `-rpath`, which are in no other field.
    pub host_run_paths: Vec<String>,
}

impl LinkLine {
    pub fn is_for_windows(&self) -> bool {
        self.before_inputs.iter().any(|arg| arg == "i386pep")
    }
}

impl Probe<'_> {
    pub fn link_line(&self, flags: &[&str]) -> Result<LinkLine> {
        let mut args: Vec<&str> = self.flags.iter().map(String::as_str).collect();
        args.extend(flags);
        args.extend(["-###", INPUTS]);
        let answer = sys::ask(self.compiler, &args).map_err(Error::io("run", self.compiler))?;
        // Older Clangs print a command, and succeed, even after an error.
        let complaint = answer.stderr.lines().find(|line| line.contains("error:"));
        if answer.succeeded
            && complaint.is_none()
            && let Some(line) = self.last_link_in(&answer.stderr)
        {
            return Ok(line);
        }
        let cause = complaint.unwrap_or("it printed no link command for -###; is it GCC or Clang?");
        Err(Error::Usage(format!("cannot learn how {} links: {cause}", self.compiler)))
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
