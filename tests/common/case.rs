//! One case's folder, and the tools of its target.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use tempfile::TempDir;

use super::{Binary, HELD, Outcome};

/// Included in every C and C++ source, to keep cases short.
const PRELUDE: &str = "-include stdio.h";
const SECONDS_BEFORE_A_HANG: &str = "300";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    X86_64,
    Aarch64,
}

impl Target {
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        }
    }

    pub fn triple(self) -> String {
        format!("{}-linux-gnu", self.name())
    }
}

#[derive(Clone)]
pub struct Case {
    pub target: Target,
    folder: Rc<Folder>,
    /// A folder for `-B`, which holds the linker as `ld`.
    linker_folder: PathBuf,
    /// GNU ld has no `--threads=N`.
    takes_threads: bool,
}

struct Folder(TempDir);

impl Drop for Folder {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.disable_cleanup(true);
            eprintln!("the case's files are in {}", self.0.path().display());
        }
    }
}

impl Case {
    pub(super) fn new(target: Target, linker: &str) -> Self {
        let folder = TempDir::with_prefix(format!("held-{}-", target.name())).unwrap();
        let folder = Rc::new(Folder(folder));
        Self { target, folder, linker_folder: PathBuf::new(), takes_threads: true }.linking_with(linker)
    }

    /// The same folder, but lld does the links.
    pub fn lld(&self) -> Self {
        self.linking_with("ld.lld")
    }

    /// The same folder, but the target's GNU ld does the links.
    pub fn gnu_ld(&self) -> Self {
        Self { takes_threads: false, ..self.linking_with(&format!("{}-ld.bfd", self.target.triple())) }
    }

    fn linking_with(&self, linker: &str) -> Self {
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let mut candidates = std::env::split_paths(&search_path).map(|folder| folder.join(linker));
        let program =
            candidates.find(|path| path.exists()).unwrap_or_else(|| panic!("{linker} is not on PATH"));
        let linker_folder = self.path(".linkers").join(program.file_name().unwrap());
        if !linker_folder.exists() {
            fs::create_dir_all(&linker_folder).unwrap();
            if linker == HELD {
                let bare = linker_folder.join("bare/ld");
                fs::create_dir(bare.parent().unwrap()).unwrap();
                symlink(program, &bare).unwrap();
                self.write_stand_in(&linker_folder.join("ld"), &bare);
            } else {
                symlink(program, linker_folder.join("ld")).unwrap();
            }
        }
        Self { linker_folder, takes_threads: true, ..self.clone() }
    }

    /// The linker, under the name `ld`. If it is held, the checker sees its links.
    pub fn linker(&self) -> PathBuf {
        self.linker_folder.join("ld")
    }

    /// The one of two values that is for this case's target.
    pub fn pick<T>(&self, x86_64: T, aarch64: T) -> T {
        if self.target == Target::X86_64 { x86_64 } else { aarch64 }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// An ELF file of this folder.
    #[track_caller]
    pub fn open(&self, name: &str) -> Binary {
        Binary::new(self, name, String::new())
    }

    /// A command that runs in this folder, and cannot hang.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new("timeout");
        command.arg(SECONDS_BEFORE_A_HANG).arg(program).current_dir(self.path("")).env("LC_ALL", "C");
        command
    }

    #[track_caller]
    pub(super) fn execute(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Outcome {
        self.finish(self.command(program).args(arguments.split_whitespace()))
    }

    #[track_caller]
    fn finish(&self, command: &mut Command) -> Outcome {
        let outcome = Outcome::of(command);
        self.assert_no_complaints();
        outcome
    }

    /// Runs a shell script that has to succeed, in which `$LD` is the linker and `$HELD` is held.
    /// `$HELD` has no checker before it, which is for strace, ulimit and the like.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut bash = self.command("bash");
        self.finish(bash.args(["-euo", "pipefail", "-c", script]).env("LD", self.linker()).env("HELD", HELD))
            .succeeds()
    }

    /// Runs a GNU tool of the target, as in `t.tool("ar rcs lib.a a.o")`.
    #[track_caller]
    pub fn tool(&self, line: &str) -> String {
        let (tool, arguments) = line.split_once(' ').unwrap_or((line, ""));
        self.execute(format!("{}-{tool}", self.target.triple()), arguments).succeeds()
    }

    /// Runs held under its own name, once, as in `t.held("diff a b")`.
    #[track_caller]
    pub fn held(&self, arguments: &str) -> Outcome {
        let [checker, options @ ..] = self.checker_words();
        self.finish(self.command(checker).args(options).arg(HELD).args(arguments.split_whitespace()))
    }

    /// Writes a source and compiles it: `t.gcc("a.cc -O2", source)` makes `a.o`.
    #[track_caller]
    pub fn gcc(&self, line: &str, source: &str) {
        self.compile("gcc", line, source);
    }

    /// As [`Self::gcc`].
    #[track_caller]
    pub fn clang(&self, line: &str, source: &str) {
        self.compile("clang", line, source);
    }

    /// As [`Self::gcc`], where `compiler` is `gcc` or `clang`.
    #[track_caller]
    pub fn compile(&self, compiler: &str, line: &str, source: &str) {
        let name = line.split_whitespace().next().unwrap();
        let (stem, language) = name.rsplit_once('.').unwrap();
        self.write(name, format!("{source}\n"));
        let extra = if matches!(language, "c" | "cc") { PRELUDE } else { "-Wa,--noexecstack" };
        let (arguments, triple) = (format!("-c -o {stem}.o {extra} {line}"), self.target.triple());
        match compiler {
            "gcc" => self.tool(&format!("gcc {arguments}")),
            "clang" => self.execute("clang-19", &format!("--target={triple} {arguments}")).succeeds(),
            _ => panic!("no compiler is named {compiler}"),
        };
    }

    /// Links through `gcc`. The output is `a.out`, unless there is a `-o`.
    #[track_caller]
    pub fn cc(&self, arguments: &str) -> Binary {
        self.link("gcc", arguments)
    }

    /// Links through `g++`.
    #[track_caller]
    pub fn cxx(&self, arguments: &str) -> Binary {
        self.link("g++", arguments)
    }

    /// Links with no compiler driver.
    #[track_caller]
    pub fn ld(&self, arguments: &str) -> Binary {
        self.link("ld", arguments)
    }

    /// The messages of a link through `g++` that has to fail.
    #[track_caller]
    pub fn cc_fails(&self, arguments: &str) -> String {
        self.link_fails("g++", arguments)
    }

    #[track_caller]
    pub fn ld_fails(&self, arguments: &str) -> String {
        self.link_fails("ld", arguments)
    }

    /// Links through `ld`, `gcc`, `g++`, `clang`, `clang++` or `musl-gcc`.
    #[track_caller]
    pub fn link(&self, driver: &str, arguments: &str) -> Binary {
        let output = arguments.split_whitespace().skip_while(|&word| word != "-o").nth(1).unwrap_or("a.out");
        let [first, second] = [1, 3].map(|threads| {
            let outcome = self.link_once(driver, arguments, threads);
            let messages = outcome.messages();
            outcome.succeeds();
            Binary::new(self, output, messages)
        });
        assert!(first.bytes == second.bytes, "the thread count changes the output of: {driver} {arguments}");
        assert_eq!(first.messages, second.messages, "the thread count changes the messages");
        second
    }

    /// Has `link` write `output` on two thread counts, and gives the messages.
    #[track_caller]
    pub(super) fn twice(&self, output: &str, link: impl Fn(usize) -> Outcome) -> String {
        let [first, second] = [1, 3].map(|threads| {
            let outcome = link(threads);
            let messages = outcome.messages();
            outcome.succeeds();
            (messages, self.read(output))
        });
        // lld stamps the time under MinGW.
        assert!(
            first == second || self.linker_folder.ends_with("ld.lld"),
            "the thread count changes {output} or the messages"
        );
        second.0
    }

    #[track_caller]
    fn link_fails(&self, driver: &str, arguments: &str) -> String {
        let first = self.link_once(driver, arguments, 1).fails();
        assert_eq!(
            first,
            self.link_once(driver, arguments, 3).fails(),
            "the thread count changes the errors"
        );
        first
    }

    fn link_once(&self, driver: &str, arguments: &str, threads: usize) -> Outcome {
        let (triple, folder) = (self.target.triple(), self.linker_folder.display());
        let (direct, through_driver) = if self.takes_threads {
            (format!("--threads={threads} {arguments}"), format!("-Wl,--threads={threads} {arguments}"))
        } else {
            (arguments.to_owned(), arguments.to_owned())
        };
        match driver {
            "ld" => self.execute(self.linker(), &direct),
            "gcc" | "g++" => {
                self.execute(format!("{triple}-{driver}"), &format!("-B{folder} {through_driver}"))
            }
            "clang" | "clang++" => self.execute(
                format!("{driver}-19"),
                &format!("--target={triple} --ld-path={folder}/ld {through_driver}"),
            ),
            _ => self.execute(driver, &format!("-B{folder} {through_driver}")),
        }
    }

    /// Runs a program of this folder, with any arguments. It finds shared libraries here too.
    pub fn run(&self, line: &str) -> Outcome {
        let emulator = self.pick("", "qemu-aarch64 -L /usr/aarch64-linux-gnu");
        self.execute("env", &format!("LD_LIBRARY_PATH=. {emulator} ./{line}"))
    }
}
