//! A generated link, and how each linker is run on it.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The messages of a peer that crashes.
pub const CRASH: &str = "crash";

#[derive(Default)]
pub struct Link {
    pub triple: String,
    /// Each name with its text. Those that end in `.s` are assembled.
    pub files: Vec<(String, String)>,
    /// Each name with those of its members.
    pub archives: Vec<(String, Vec<String>)>,
    pub arguments: String,
    pub mentions: Vec<Mention>,
    pub folder: OnceCell<PathBuf>,
}

/// What an input has, for whoever studies a failure.
pub struct Mention {
    pub line: String,
}

#[derive(PartialEq)]
pub struct Outcome {
    /// `None` if the linker refused.
    pub output: Option<Vec<u8>>,
    pub messages: String,
}

pub fn held() -> String {
    std::env::var("HELD_TEST_LINKER").unwrap_or(env!("CARGO_BIN_EXE_held").into())
}

impl Link {
    pub fn has_mention(&self, part: &str) -> bool {
        self.mentions.iter().any(|mention| mention.line.contains(part))
    }

    pub fn prepare(&self, folder: &Path) -> bool {
        self.folder.get_or_init(|| folder.into());
        let run = |command: &mut Command| {
            assert!(command.current_dir(folder).status().unwrap().success(), "{command:?}")
        };
        for (name, text) in &self.files {
            fs::write(folder.join(name), text).unwrap();
            if let Some(stem) = name.strip_suffix(".s") {
                run(Command::new("llvm-mc-19").args([
                    "-filetype=obj",
                    "-triple",
                    &self.triple,
                    name,
                    "-o",
                    &format!("{stem}.o"),
                ]));
            }
        }
        for (name, members) in &self.archives {
            run(Command::new("llvm-ar-19").args(["rcs", name]).args(members));
        }
        true
    }

    pub fn run_held(&self, folder: &Path, threads: usize) -> Outcome {
        let outcome =
            self.run(&[&held(), "-flavor", "darwin", &format!("--threads={threads}")], folder, "held.out");
        assert!(outcome.messages != CRASH, "held crashes in {}", folder.display());
        outcome
    }

    pub fn run_system_linker(&self, folder: &Path) -> Outcome {
        self.run(&["ld64", "-no_deduplicate"], folder, "ld64.out")
    }

    pub fn run_lld(&self, folder: &Path) -> Outcome {
        self.run(&["ld.lld", "-flavor", "darwin"], folder, "lld.out")
    }

    fn run(&self, linker: &[&str], folder: &Path, output: &str) -> Outcome {
        let mut command = Command::new(linker[0]);
        command
            .args(&linker[1..])
            .args(self.arguments.split_whitespace())
            .args(["-o", output])
            .current_dir(folder);
        let result = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let has_crashed = !matches!(result.status.code(), Some(0 | 1));
        let messages =
            if has_crashed { CRASH.into() } else { String::from_utf8_lossy(&result.stderr).into_owned() };
        let output =
            if result.status.success() { Some(fs::read(folder.join(output)).unwrap()) } else { None };
        Outcome { output, messages }
    }
}
