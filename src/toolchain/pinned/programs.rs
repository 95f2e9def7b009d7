//! What an installation holds, and the commands that start its programs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::lock_file::PACKAGES;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::{Shown, as_path, of_path};
use crate::base::text::ByteSlice;
use crate::toolchain::files::read;

pub const COMPILERS: [&str; 2] = ["clang", "gcc"];
pub const TOOLS: [&str; 13] = [
    "ar",
    "c++filt",
    "dwp",
    "gcov",
    "llvm-cov",
    "llvm-lto2",
    "llvm-profdata",
    "llvm-symbolizer",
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
    /// In these flags, [`PACKAGES`] stands for the packages' folder.
    pub compiler_flags: Vec<String>,
    pub library_path: Vec<String>,
    /// The lock's further libraries for the target, named as for `-l`.
    pub libraries: Vec<String>,
    /// The libraries that an older glibc has beside libc, from `split_glibc::parts`.
    pub parts_of_glibc: Vec<String>,
    /// Where Clang has its own headers and runtimes.
    pub resource_folder: String,
    /// GCC's plugin, with which binutils read the symbols of its intermediate code.
    pub lto_plugin: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub path: String,
    pub loader: Option<String>,
}

impl Programs {
    pub fn read(top: &Path) -> Result<Self> {
        let path = top.join(PROGRAMS_FILE);
        serde_json::from_slice(&read(&path)?).map_err(|error| Error::bad_file(path.shown(), error))
    }

    pub fn is_clang(&self) -> bool {
        self.by_name.contains_key("clang")
    }

    /// The name of the compiler's launcher.
    pub fn compiler_name(&self) -> &'static str {
        if self.is_clang() { "clang" } else { "gcc" }
    }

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

    /// With these flags, the compiler names every file by a path that starts as `top` does.
    pub fn flags(&self, top: &Path) -> Vec<OsString> {
        let packages = top.join(PACKAGES_FOLDER);
        let mut flags = vec!["-no-canonical-prefixes".into()];
        for flag in &self.compiler_flags {
            flags.push(as_path(&flag.as_bytes().replace(PACKAGES, of_path(&packages))).into());
        }
        flags
    }
}
