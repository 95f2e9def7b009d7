//! A generated link, and how each linker is run on it.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::object_file::ObjectFile;
use crate::source::Source;

/// The messages of a peer that crashes.
pub const CRASH: &str = "crash";
const LLD: &str = "ld.lld";
const GNU_LD: &str = "x86_64-w64-mingw32-ld";

#[derive(Clone, Copy, PartialEq)]
pub enum Flavor {
    MinGw,
    Link,
}

pub struct Link {
    flavor: Flavor,
    files: Vec<(String, Vec<u8>)>,
    /// The stems of the objects from which lld makes DLLs.
    dlls: Vec<String>,
    pub arguments: String,
    pub mentions: Vec<Mention>,
    pub folder: OnceCell<PathBuf>,
    by_lld: OnceCell<Outcome>,
}

/// What an input has, for the reasons in `differences.rs` and for whoever studies a failure.
pub struct Mention {
    pub file: String,
    pub role: Role,
    pub name: String,
    pub line: String,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role {
    Uses,
    Defines,
    Comdat { selection: u8, size: usize },
    Common,
    Weak { search: u32, is_null: bool },
    Imports,
    Directive,
}

impl Mention {
    pub fn is_definition(&self) -> bool {
        !matches!(self.role, Role::Uses | Role::Directive)
    }
}

#[derive(Clone, PartialEq)]
pub struct Outcome {
    /// `None` if the linker refused.
    pub output: Option<Vec<u8>>,
    pub messages: String,
}

pub fn held() -> String {
    std::env::var("HELD_TEST_LINKER").unwrap_or(env!("CARGO_BIN_EXE_held").into())
}

impl Link {
    pub fn new(flavor: Flavor) -> Self {
        let arguments =
            if flavor == Flavor::MinGw { "-m i386pep -o a.exe " } else { "-flavor link /out:a.exe " };
        Self {
            flavor,
            files: Vec::new(),
            dlls: Vec::new(),
            arguments: arguments.into(),
            mentions: Vec::new(),
            folder: OnceCell::new(),
            by_lld: OnceCell::new(),
        }
    }

    pub fn is_mingw(&self) -> bool {
        self.flavor == Flavor::MinGw
    }

    pub fn add_file(&mut self, name: &str, bytes: Vec<u8>) {
        self.files.push((name.to_owned(), bytes));
    }

    pub fn add_argument(&mut self, argument: &str) {
        self.arguments += argument;
        self.arguments += " ";
    }

    pub fn add_flag(&mut self, for_mingw: &str, for_link: &str) {
        self.add_argument(if self.is_mingw() { for_mingw } else { for_link });
    }

    pub fn add_object(&mut self, source: Source) {
        let name = format!("{}.o", source.name);
        self.add_file(&name, source.finish().finish());
        self.add_argument(&name);
    }

    pub fn add_dll(&mut self, stem: &str, object: ObjectFile) {
        self.add_file(&format!("{stem}.o"), object.finish());
        self.dlls.push(stem.into());
        self.add_argument(&format!("{stem}.dll"));
    }

    pub fn mention(&mut self, file: &str, role: Role, name: &str) {
        let line = format!("{file} {role:?} {name}");
        self.mentions.push(Mention { file: file.into(), role, name: name.into(), line });
    }

    /// Whether a member's archive is searched, and not linked whole. The member's name starts with the archive's.
    pub fn is_searched(&self, file: &str) -> bool {
        let Some(archive) = file.get(..4).filter(|_| file.starts_with('l')) else { return false };
        ![format!("/wholearchive:{archive}"), format!("--whole-archive {archive}")]
            .iter()
            .any(|flag| self.arguments.contains(flag))
    }

    /// Writes the inputs. Gives `false` if a DLL cannot be made.
    pub fn prepare(&self, folder: &Path) -> bool {
        self.folder.get_or_init(|| folder.into());
        for (name, bytes) in &self.files {
            fs::write(folder.join(name), bytes).unwrap();
        }
        self.dlls.iter().all(|stem| {
            let arguments = format!("-m i386pep --shared -Xlink=-noentry {stem}.o -o {stem}.dll");
            Command::new(LLD)
                .current_dir(folder)
                .args(arguments.split(' '))
                .output()
                .unwrap()
                .status
                .success()
        })
    }

    pub fn run_held(&self, folder: &Path, threads: usize) -> Outcome {
        let outcome = self.run(&held(), folder, &format!("--threads={threads}"), "held.out");
        assert!(outcome.messages != CRASH, "held crashes in {}", folder.display());
        outcome
    }

    /// lld stands for both peers where GNU ld lacks the flags.
    pub fn run_system_linker(&self, folder: &Path) -> Outcome {
        if !self.is_mingw() || self.arguments.contains("--delayload") {
            return self.run_lld(folder);
        }
        // GNU ld searches an archive only where it is named, unless it is in a group.
        self.run(GNU_LD, folder, "--end-group", "gnu.out")
    }

    pub fn run_lld(&self, folder: &Path) -> Outcome {
        let threads = if self.is_mingw() { "--threads=1" } else { "/threads:1" };
        self.by_lld.get_or_init(|| self.run(LLD, folder, threads, "lld.out")).clone()
    }

    /// A DLL holds its own name, so each linker writes `a.exe`, which is then renamed.
    fn run(&self, linker: &str, folder: &Path, last_argument: &str, output: &str) -> Outcome {
        let mut command = Command::new(linker);
        if linker == GNU_LD {
            command.arg("--start-group");
        }
        command.args(self.arguments.split_whitespace()).arg(last_argument);
        command.current_dir(folder).env("LC_ALL", "C").stdout(Stdio::null());
        let result = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let has_crashed = !matches!(result.status.code(), Some(0 | 1));
        let messages =
            if has_crashed { CRASH.into() } else { String::from_utf8_lossy(&result.stderr).into_owned() };
        if !result.status.success() {
            return Outcome { output: None, messages };
        }
        fs::rename(folder.join("a.exe"), folder.join(output)).unwrap();
        Outcome { output: Some(fs::read(folder.join(output)).unwrap()), messages }
    }
}
