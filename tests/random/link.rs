//! A generated link, and how each linker is run on it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use tempfile::NamedTempFile;

use crate::object_file::Machine;

const CPU_SECONDS: u64 = 1;
/// The messages of a peer that crashes or hangs.
pub const CRASH: &str = "crash";

pub struct Link {
    pub machine: Machine,
    pub files: Vec<(String, Vec<u8>)>,
    /// The shared libraries, with the command lines by which GNU ld makes them.
    pub libraries: Vec<(String, String)>,
    pub arguments: String,
    pub mentions: Vec<Mention>,
}

/// A symbol of an input.
pub struct Mention {
    pub file: usize,
    pub is_in_library: bool,
    pub is_in_member: bool,
    pub name: String,
    pub defines: bool,
    pub is_absolute: bool,
    pub is_weak: bool,
    /// All about it, for whoever studies a failure.
    pub line: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Linker {
    Held,
    GnuLd,
    Lld,
}

#[derive(PartialEq)]
pub struct Outcome {
    /// `None` if the linker refused.
    pub output: Option<Vec<u8>>,
    pub messages: String,
}

impl Link {
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            files: Vec::new(),
            libraries: Vec::new(),
            arguments: String::new(),
            mentions: Vec::new(),
        }
    }

    pub fn add_file(&mut self, name: &str, bytes: impl Into<Vec<u8>>) {
        self.files.push((name.to_owned(), bytes.into()));
    }

    pub fn add_argument(&mut self, argument: &str) {
        self.arguments += argument;
        self.arguments += " ";
    }

    pub fn has(&self, flag: &str) -> bool {
        self.arguments.split_whitespace().any(|word| word.starts_with(flag))
    }

    /// The text of a script, or nothing.
    pub fn text(&self, name: &str) -> &str {
        let file = self.files.iter().find(|file| file.0 == name);
        file.map_or("", |file| str::from_utf8(&file.1).unwrap())
    }

    /// Writes the inputs. Gives `false` if a library cannot be made.
    pub fn prepare(&self, folder: &Path) -> bool {
        for (name, bytes) in &self.files {
            fs::write(folder.join(name), bytes).unwrap();
        }
        for (name, arguments) in &self.libraries {
            let Some(bytes) = self.remembered(Linker::GnuLd, folder, arguments, name).output else {
                return false;
            };
            fs::write(folder.join(name), bytes).unwrap();
        }
        true
    }

    pub fn run_held(&self, folder: &Path, threads: usize) -> Outcome {
        self.run(Linker::Held, folder, &format!("{} --threads={threads}", self.arguments), "held.out")
    }

    pub fn run_system_linker(&self, folder: &Path) -> Outcome {
        self.remembered(Linker::GnuLd, folder, &self.arguments, "gnu.out")
    }

    pub fn run_lld(&self, folder: &Path) -> Outcome {
        self.remembered(Linker::Lld, folder, &format!("{} --threads=1", self.arguments), "lld.out")
    }

    /// The peers take most of a search's time, and say the same again after a change to held.
    fn remembered(&self, linker: Linker, folder: &Path, arguments: &str, output: &str) -> Outcome {
        let Some(memory) = std::env::var_os("HELD_TEST_PEERS_SAID") else {
            return self.run(linker, folder, arguments, output);
        };
        let mut hasher = DefaultHasher::new();
        (&self.files, &self.libraries, arguments, output).hash(&mut hasher);
        let path = Path::new(&memory).join(format!("{:016x}", hasher.finish()));
        if let Ok(stored) = fs::read(&path) {
            return Outcome::from_bytes(&zstd::decode_all(&stored[..]).unwrap());
        }
        let outcome = self.run(linker, folder, arguments, output);
        let mut file = NamedTempFile::new_in(&memory).unwrap();
        zstd::stream::copy_encode(&outcome.to_bytes()[..], &mut file, 1).unwrap();
        file.persist(path).unwrap();
        outcome
    }

    fn run(&self, linker: Linker, folder: &Path, arguments: &str, output: &str) -> Outcome {
        let other_build = std::env::var("HELD_TEST_LINKER");
        let mut command = Command::new(match (linker, self.machine) {
            (Linker::Held, _) => other_build.as_deref().unwrap_or(env!("CARGO_BIN_EXE_held")),
            (Linker::Lld, _) => "ld.lld",
            (Linker::GnuLd, Machine::X86_64) => "x86_64-linux-gnu-ld.bfd",
            (Linker::GnuLd, Machine::Aarch64) => "aarch64-linux-gnu-ld.bfd",
        });
        command
            .current_dir(folder)
            .env("LC_ALL", "C")
            .args(arguments.split_whitespace())
            .args(["-o", output]);
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        // GNU ld never ends on some mixes of versions. The call fails only if the linker has ended already.
        let limit = Rlimit { current: Some(CPU_SECONDS), maximum: Some(CPU_SECONDS) };
        _ = prlimit(Some(Pid::from_child(&child)), Resource::Cpu, limit);
        let result = child.wait_with_output().unwrap();
        let mut messages = String::from_utf8_lossy(&result.stderr).into_owned();
        let has_crashed = !matches!(result.status.code(), Some(0 | 1));
        assert!(linker != Linker::Held || !has_crashed, "held crashes in {}: {messages}", folder.display());
        if has_crashed {
            messages = CRASH.to_owned();
        }
        if !result.status.success() {
            return Outcome { output: None, messages };
        }
        Outcome { output: Some(fs::read(folder.join(output)).unwrap()), messages }
    }
}

impl Outcome {
    fn to_bytes(&self) -> Vec<u8> {
        [self.messages.as_bytes(), b"\0", self.output.as_deref().unwrap_or_default()].concat()
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let end = memchr::memchr(0, bytes).unwrap();
        let output = Some(bytes[end + 1..].to_vec()).filter(|output| !output.is_empty());
        Self { output, messages: String::from_utf8_lossy(&bytes[..end]).into_owned() }
    }
}
