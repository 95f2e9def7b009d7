//! `held sysroot`: copies what a compiler links with, and writes down how it does so.

mod contents;
mod link_line;
mod shared_runtime;
mod survey;

use std::path::Path;

use super::pinned::answers::Answers;
use super::{pinned, split_glibc};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::sys::{Mode, NewFolder};
use crate::cli::compiler::Compiler;
use crate::cli::config_file::ConfigFile;
use contents::Contents;
use link_line::{LinkLine, Probe};

/// Parts of the C library and of the compiler's own that programs ask for by name.
const USUAL_LIBRARIES: &[&str] = &[
    "BrokenLocale",
    "anl",
    "atomic",
    "backtrace",
    "c++",
    "c++abi",
    "c++experimental",
    "crypt",
    "dl",
    "g",
    "gcc_eh",
    "gcov",
    "gomp",
    "itm",
    "m",
    "mcheck",
    "mvec",
    "omp",
    "pthread",
    "pthread_nonshared",
    "quadmath",
    "resolv",
    "rt",
    "ssp_nonshared",
    "stdc++",
    "stdc++_libbacktrace",
    "stdc++exp",
    "stdc++fs",
    "supc++",
    "thread_db",
    "util",
];

pub struct Request<'a> {
    pub compiler: &'a str,
    pub compiler_flags: &'a [String],
    /// Libraries beyond the usual ones, named as for `-l`.
    pub libraries: &'a [String],
    /// Whether to make the folder of shared libraries that programs take along.
    pub wants_runtime: bool,
    pub folder: &'a Path,
    pub answers: &'a Answers,
}

/// Makes the sysroot, and returns the paths of the files that it copied.
pub fn create(request: &Request, reporter: &Reporter) -> Result<Vec<String>> {
    let probe = Probe { compiler: request.compiler, flags: request.compiler_flags, answers: request.answers };
    let plain = probe.ask("")?.line()?;
    refuse_folders_of_another_machine(&plain, request.answers)?;
    for folders in &plain.host_run_paths {
        reporter.warn(format_args!(
            "leaving out the compiler's -rpath {folders}, which would tie every output to this machine; \
             --cc-flag=-Wl,-rpath,{folders} keeps it"
        ));
    }
    let arena = Arena::default();
    let mut contents = Contents::new(&arena, &plain);
    let mut compiler = survey::describe(&probe, &plain, &mut contents)?;
    for name in USUAL_LIBRARIES {
        contents.adopt_if_present(&[format!("-l{name}")])?;
    }
    let locked_libraries = pinned::libraries::of_compiler(request.compiler.as_ref())?;
    for name in request.libraries.iter().chain(&locked_libraries) {
        contents.adopt(&[format!("-l{name}")])?;
    }
    link_all_parts_of_glibc(&mut compiler, &contents);
    if request.wants_runtime {
        contents.add_shared_runtime()?;
    }
    let config = ConfigFile::for_sysroot(compiler);
    let folder = NewFolder::create(request.folder)?;
    for (name, bytes) in contents.files().chain([("held.toml", config.as_bytes())]) {
        folder.staging.write(name, bytes, Mode::Data)?;
    }
    folder.publish()?;
    Ok(contents.sources().cloned().collect())
}

fn refuse_folders_of_another_machine(plain: &LinkLine, answers: &Answers) -> Result<()> {
    let (Some(file), Some(top)) = (answers.file(), answers.top()) else { return Ok(()) };
    for folder in &plain.library_dirs {
        if !Path::new(folder).starts_with(top) {
            let cure = "give it a --sysroot, and no -L outside the lock's archives";
            let cause = format!("the compiler links with {folder} of the machine that recorded this; {cure}");
            return Err(Error::bad_file(file, cause));
        }
    }
    Ok(())
}

fn link_all_parts_of_glibc(compiler: &mut Compiler, contents: &Contents) {
    let parts = split_glibc::parts(|name| contents.has_shared_library(name));
    for (kind, recipe) in &mut compiler.outputs {
        let is_static = kind.is_static();
        split_glibc::link_with_libc(&mut recipe.libraries, &parts, is_static);
        if let Some(libraries) = &mut recipe.static_libgcc_libraries {
            split_glibc::link_with_libc(libraries, &parts, is_static);
        }
        if let Some(libraries) = &mut recipe.shared_libgcc_libraries {
            split_glibc::link_with_libc(libraries, &parts, is_static);
        }
    }
}
