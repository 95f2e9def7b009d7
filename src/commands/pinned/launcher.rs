//! held under the name of a program of a pinned toolchain: it becomes that program.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::lock_file::PACKAGES;
use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::text::{self, BStr, BString, ByteSlice, as_path, join, of_path};

pub const COMPILERS: [&str; 2] = ["clang", "gcc"];
pub const TOOLS: [&str; 11] = [
    "ar",
    "dwp",
    "gcov",
    "llvm-cov",
    "llvm-lto2",
    "llvm-profdata",
    "nm",
    "objcopy",
    "objdump",
    "ranlib",
    "strip",
];
/// What GCC's driver runs. It looks in the launchers' folder first.
pub const SUBPROGRAMS: [&str; 6] = ["as", "cc1", "cc1plus", "collect2", "lto-wrapper", "lto1"];
/// What `--lto-compiler` may run.
pub const FOR_LTO: [&str; 6] = ["as", "clang", "gcc", "llvm-lto2", "lto-wrapper", "lto1"];

/// The entries of an installation.
pub const LAUNCHERS_FOLDER: &str = "bin";
pub const PACKAGES_FOLDER: &str = "packages";
pub const PROGRAMS_FILE: &str = "programs.json";
/// Lists the files that LTO needs, so that a link need not declare the whole toolchain.
pub const LTO_FILE: &str = "lto-files.txt";

/// What `held install` found. Only the held that wrote it reads it. Paths start from the packages' folder.
#[derive(Default, Serialize, Deserialize)]
pub struct Programs {
    pub by_name: BTreeMap<String, Program>,
    pub compiler_flags: Vec<String>,
    pub library_path: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub path: String,
    pub loader: Option<String>,
}

impl Programs {
    /// The words that start `program`, in the installation at `top`. The program's own path is the last.
    pub fn command(&self, top: &Path, program: &Program) -> Vec<OsString> {
        let packages = top.join(PACKAGES_FOLDER);
        let mut words = Vec::new();
        if let Some(loader) = &program.loader {
            let folders: Vec<OsString> =
                self.library_path.iter().map(|path| packages.join(path).into()).collect();
            words.push(packages.join(loader).into());
            words.extend(["--inhibit-cache".into(), "--library-path".into(), folders.join(":".as_ref())]);
        }
        words.push(packages.join(&program.path).into());
        words
    }

    /// With its own flags, a compiler names every file by a path that starts as `top` does.
    pub fn compiler_command(&self, top: &Path, compiler: &Program) -> Vec<OsString> {
        let packages = top.join(PACKAGES_FOLDER);
        let placed = |flag: &String| as_path(&flag.as_bytes().replace(PACKAGES, of_path(&packages))).into();
        let mut words = self.command(top, compiler);
        words.push("-no-canonical-prefixes".into());
        words.extend(self.compiler_flags.iter().map(placed));
        words
    }
}

pub fn is_launcher(name: &[u8]) -> bool {
    COMPILERS.iter().chain(&TOOLS).chain(&SUBPROGRAMS).any(|known| known.as_bytes() == name)
}

/// Whether held was started from a folder that `held install` made.
pub fn is_installed() -> bool {
    installation().is_some()
}

pub fn run(name: &str, args: &[BString]) -> Result<Infallible> {
    let top = installation().ok_or_else(|| {
        let place = format!("the {LAUNCHERS_FOLDER} of a folder that `held install` made");
        Error::Usage(format!("held runs as {name} only from {place}, and finds no {PROGRAMS_FILE}"))
    })?;
    let list = top.join(PROGRAMS_FILE);
    let programs: Programs = serde_json::from_slice(&crate::commands::read(&list)?)
        .map_err(|error| Error::bad_file(list.display(), error))?;
    let program = programs.by_name.get(name).ok_or_else(|| {
        let cure = "`held lock --package` adds a package, and llvm-tools has most tools";
        Error::Usage(format!("no archive of the toolchain's lock file has {name}; {cure}"))
    })?;
    let launchers = top.join(LAUNCHERS_FOLDER);
    let is_compiler = COMPILERS.contains(&name);
    let mut words =
        if is_compiler { programs.compiler_command(&top, program) } else { programs.command(&top, program) };
    if is_compiler {
        let folder = sys::working_directory().map_err(Error::io("find", "the working directory"))?;
        if name == "gcc" {
            // Bazel hides the working directory behind /proc/self/cwd, which a worker may not have.
            words.push(as_path(&join!("-fdebug-prefix-map=", of_path(&folder), "=.")).into());
        }
        // Buck2 starts the compiler by an absolute path and a worker by a relative one. Its headers' paths follow.
        words.push(as_path(&join!("-ffile-prefix-map=", of_path(&folder), "/=")).into());
    }
    words.extend(args.iter().map(|arg| as_path(arg).into()));
    if is_compiler {
        // Last, so that a -B of the caller's can choose another linker.
        words.push(as_path(&join!("-B", of_path(&launchers), "/")).into());
    }
    Err(Error::io("run", words[0].display())(sys::become_program(&words, &launchers)))
}

/// The name that held is to act under. A link of any name, such as `cc`, stands for the launcher that it leads to.
pub fn name_behind_links(name: &BStr) -> BString {
    // These are settled without a system call.
    if name == "held" || name == "ld" || name == "real-ld" || is_launcher(name) {
        return name.into();
    }
    for step in sys::link_chain(sys::path_of_invocation()) {
        let tool = text::file_name(of_path(&step));
        if is_launcher(tool) && installation_of(&step).is_some() {
            return tool.into();
        }
    }
    name.into()
}

/// By the path that held was started with, and not the real one: in a sandbox that is a link to another place.
/// Links are followed only until one lies in an installation.
fn installation() -> Option<PathBuf> {
    sys::link_chain(sys::path_of_invocation()).iter().find_map(|step| installation_of(step))
}

fn installation_of(launcher: &Path) -> Option<PathBuf> {
    let folder = launcher.parent()?;
    let mut candidates = Vec::new();
    if folder.ends_with(LAUNCHERS_FOLDER) {
        candidates.extend(folder.parent().map(PathBuf::from));
    }
    // The folder may be `.`, or itself a link.
    candidates.push(folder.join(".."));
    candidates.into_iter().find(|top| sys::is_file(top.join(PROGRAMS_FILE)))
}
