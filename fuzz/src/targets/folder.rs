//! The temporary folder in which a target runs held.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A runner keeps held from writing a larger file. Such an output is still laid out.
pub const LARGEST_FILE: u64 = 16 << 20;

/// Runs held in a folder, with some arguments.
pub type Runner = fn(&Path, &[&str]) -> Outcome;

/// What held's exit status says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Success,
    /// A link has failed, or a subcommand's answer is no.
    Failure,
    /// A subcommand has no answer.
    Trouble,
}

pub struct Folder {
    runner: Runner,
    /// It lies inside the temporary folder, so that even `..` leads to no file of anyone else's.
    path: PathBuf,
    _temporary: TempDir,
}

impl Folder {
    /// Holds `input` under the name `input`.
    pub fn new(runner: Runner, input: &[u8]) -> Self {
        let temporary = tempfile::tempdir().expect("a temporary folder can be made");
        let path = temporary.path().join("work");
        fs::create_dir(&path).expect("the temporary folder is writable");
        let folder = Self { runner, path, _temporary: temporary };
        folder.write("input", input);
        folder
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path.join(name), bytes).expect("the temporary folder is writable");
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.path.join(name)).ok()
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        (self.runner)(&self.path, arguments)
    }

    /// Splits `line` at spaces.
    pub fn run_line(&self, line: &str) -> Outcome {
        self.run(&Vec::from_iter(line.split(' ')))
    }

    /// Links into `output`, and gives whether that has succeeded.
    pub fn link(&self, arguments: &str) -> bool {
        self.run_line(&format!("--hermetic --threads=1 {arguments} -o output")) == Outcome::Success
    }

    /// Has `held diff` read the binary `name`. It reads only files that differ, so the other one is a byte longer.
    pub fn inspect(&self, name: &str) -> Outcome {
        let mut longer = self.read(name).expect("the file has been written");
        longer.push(0);
        self.write("longer", &longer);
        self.run(&["diff", name, "longer"])
    }
}
