//! Takes a user's command apart, so that held can add its own flags.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::audit::log_file::BuildSystem;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;

/// The options that come before `build`, and may have their value as the next word.
const STARTUP_OPTIONS_WITH_VALUES: [&str; 12] = [
    "--bazelrc",
    "--client-metadata",
    "--digest_function",
    "--host_jvm_args",
    "--install_base",
    "--isolation-dir",
    "--max_idle_secs",
    "--output_base",
    "--output_user_root",
    "--server_javabase",
    "--verbose",
    "-v",
];

pub struct Command {
    pub system: BuildSystem,
    /// The tool, after any program that starts it, such as `env` or `nice`.
    pub program: Vec<OsString>,
    pub startup_options: Vec<OsString>,
    /// `build` or `test`.
    pub verb: OsString,
    pub options: Vec<OsString>,
    /// `--` and what follows it.
    pub rest: Vec<OsString>,
}

impl Command {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let Some((tool, system)) =
            words.iter().enumerate().find_map(|(index, word)| Some((index, system_of(word)?)))
        else {
            let cure = "for another build system, build into two folders, and run `held audit A B`";
            return Err(Error::Usage(format!("the command runs neither bazel nor buck2; {cure}")));
        };
        let mut verb = tool + 1;
        while let Some(option) = words.get(verb).filter(|word| word.as_encoded_bytes().starts_with(b"-")) {
            verb += if STARTUP_OPTIONS_WITH_VALUES.iter().any(|name| option == name) { 2 } else { 1 };
        }
        if !words.get(verb).is_some_and(|word| word == "build" || word == "test") {
            return Err(Error::Usage(format!(
                "held audit takes `{0} build` or `{0} test`",
                words[tool].shown()
            )));
        }
        let end = (verb..words.len()).find(|&index| words[index] == "--").unwrap_or(words.len());
        Ok(Self {
            system,
            program: words[..=tool].to_vec(),
            startup_options: words[tool + 1..verb].to_vec(),
            verb: words[verb].clone(),
            options: words[verb + 1..end].to_vec(),
            rest: words[end..].to_vec(),
        })
    }

    /// The value of the last option that has one of these names.
    pub fn value_of(&self, names: &[&str]) -> Option<&str> {
        let words = Vec::from_iter(self.options.iter().map(|word| word.to_str().unwrap_or_default()));
        (0..words.len()).rev().find_map(|index| match words[index].split_once('=') {
            Some((name, value)) if names.contains(&name) => Some(value),
            None if names.contains(&words[index]) => words.get(index + 1).copied(),
            _ => None,
        })
    }
}

pub fn system_of(word: &OsStr) -> Option<BuildSystem> {
    // A word with `=` is a variable for `env`.
    if word.as_encoded_bytes().contains(&b'=') {
        return None;
    }
    let name = Path::new(word).file_name()?.shown();
    if name.contains("bazel") {
        Some(BuildSystem::Bazel)
    } else if name.contains("buck") {
        Some(BuildSystem::Buck2)
    } else {
        None
    }
}

/// `NAME=PATH`, for a path that need not be UTF-8.
pub fn flag_with_path(name: &str, path: &Path) -> OsString {
    let mut flag = OsString::from(format!("{name}="));
    flag.push(path);
    flag
}
