//! The command that a compiler would link with, as `-###` prints it.

use crate::base::diag::{Error, Result};
use crate::base::sys;

/// Stands for the user's inputs. It keeps its place on the line and, unlike a file, need not exist.
const INPUTS: &str = "-lheld-inputs";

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
        let args: Vec<&str> = self
            .flags
            .iter()
            .map(String::as_str)
            .chain(flags.iter().copied())
            .chain(["-###", INPUTS])
            .collect();
        let answer = sys::ask(self.compiler, &args).map_err(Error::io("run", self.compiler))?;
        // Commands are indented. Older Clangs print one, and succeed, even after an error.
        let commands = answer.stderr.lines().filter(|line| line.starts_with(' '));
        let line = commands
            .filter_map(|line| shell_words::split(line).ok())
            .rev()
            .find_map(|words| self.parse(words));
        let complaint = answer.stderr.lines().find(|line| line.contains("error:"));
        line.filter(|_| answer.succeeded && complaint.is_none()).ok_or_else(|| {
            let cause = complaint.unwrap_or("it printed no link command for -###; is it GCC or Clang?");
            Error::Usage(format!("cannot learn how {} links: {cause}", self.compiler))
        })
    }

    /// Whether a run path is a folder of this machine, which the user did not ask for.
    fn is_the_hosts(&self, folders: &str) -> bool {
        let is_absolute = folders.split(':').any(|folder| folder.starts_with('/'));
        let asks = |flag: &String| flag.contains("-rpath") || flag.contains("-Wl,-R");
        let names =
            |flag: &String| flag.split([',', '=']).any(|part| part.trim_start_matches("-R") == folders);
        is_absolute && !(self.flags.iter().any(asks) && self.flags.iter().any(names))
    }

    fn parse(&self, words: Vec<String>) -> Option<LinkLine> {
        let mut line = LinkLine::default();
        let mut seen_inputs = false;
        let mut words = words.into_iter().skip(1).peekable();
        while let Some(word) = words.next() {
            let run_path = match word.as_str() {
                "-rpath" | "--rpath" | "-R" => words.next_if(|folders| self.is_the_hosts(folders)),
                _ => joined_run_path(&word).filter(|folders| self.is_the_hosts(folders)).map(String::from),
            };
            if let Some(folders) = run_path {
                line.host_run_paths.push(folders);
                continue;
            }
            match word.as_str() {
                INPUTS => seen_inputs = true,
                "-o" | "-plugin" => drop(words.next()),
                "-L" => line.library_dirs.extend(words.next()),
                _ if word.starts_with("-plugin-opt") => {}
                _ if word.starts_with("-L") => line.library_dirs.push(word["-L".len()..].into()),
                _ if word.starts_with("--sysroot=") => line.sysroot = word["--sysroot=".len()..].into(),
                _ if seen_inputs => line.after_inputs.push(word),
                _ => line.before_inputs.push(word),
            }
        }
        seen_inputs.then_some(line)
    }
}

fn joined_run_path(word: &str) -> Option<&str> {
    ["-rpath=", "--rpath=", "-R"].iter().find_map(|flag| word.strip_prefix(flag))
}
