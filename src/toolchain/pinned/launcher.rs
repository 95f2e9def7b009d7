//! held under the name of a program of a pinned toolchain: it becomes that program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::programs::{
    COMPILERS, LAUNCHERS_FOLDER, PACKAGES_FOLDER, PROGRAMS_FILE, Programs, SUBPROGRAMS, TOOLS,
};
use super::{clang_jobs, clang_tools, environment};
use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::sys::paths::{self, Shown, as_path, of_path};
use crate::base::text::{BStr, BString, join};

pub fn is_launcher(name: &[u8]) -> bool {
    let mut known = COMPILERS.iter().chain(&TOOLS).chain(&SUBPROGRAMS).chain(&clang_tools::NAMES);
    known.any(|known| known.as_bytes() == name)
}

/// Whether held was started from a folder that `held install` made.
pub fn is_installed() -> bool {
    installation(sys::path_of_invocation()).is_some()
}

/// The installation from which held was started as `name`.
pub(super) fn own_installation(name: &str) -> Result<PathBuf> {
    installation(sys::path_of_invocation()).ok_or_else(|| {
        let place = format!("the {LAUNCHERS_FOLDER} of a folder that `held install` made");
        Error::Usage(format!("held runs as {name} only from {place}, and finds no {PROGRAMS_FILE}"))
    })
}

/// Returns only where it has run the program in steps, and then gives whether they succeeded.
pub fn run(name: &str, args: &[BString]) -> Result<bool> {
    let top = own_installation(name)?;
    let programs = Programs::read(&top)?;
    let program = programs.by_name.get(name).ok_or_else(|| {
        let cure = if clang_tools::NAMES.contains(&name) {
            "`held lock --compiler clang` adds the package clang-tools, which has it"
        } else {
            "`held lock --package` adds a package, and llvm-tools has most tools"
        };
        Error::Usage(format!("no archive of the toolchain's lock file has {name}; {cure}"))
    })?;
    let args = Vec::from_iter(args.iter().map(|arg| OsString::from(as_path(arg))));
    let mut words = programs.command(&top, program);
    let start_length = words.len();
    match name {
        "clang" | "gcc" => words.extend(compiler_arguments(name, &programs, &top, args)?),
        "clang-scan-deps" => words.extend(clang_tools::scanner_arguments(&programs, &top, args)),
        "clang-tidy" => words.extend(clang_tools::tidy_arguments(&programs, &top, args)?),
        "clangd" => words.extend(clang_tools::clangd_arguments(&programs, &top, args)?),
        "ar" | "nm" | "ranlib" => {
            // Without GCC's plugin, an archive's index would lack every name of an object that is compiled with -flto.
            if let Some(plugin) = &programs.lto_plugin
                && !program.path.contains("llvm-")
            {
                words.extend(["--plugin".into(), top.join(PACKAGES_FOLDER).join(plugin).into()]);
            }
            words.extend(args);
        }
        _ => words.extend(args),
    }
    let variables = environment::of(name, &top.join(LAUNCHERS_FOLDER));
    if name == "clang"
        && let Some(succeeded) = clang_jobs::run(&words[..start_length], &words[start_length..], &variables)?
    {
        return Ok(succeeded);
    }
    Err(Error::io("run", words[0].shown())(sys::become_program(&words, variables)))
}

fn compiler_arguments(
    name: &str,
    programs: &Programs,
    top: &Path,
    args: Vec<OsString>,
) -> Result<Vec<OsString>> {
    let mut words = programs.flags(top);
    let folder = sys::working_directory().map_err(Error::io("find", "the working directory"))?;
    if name == "gcc" {
        // Bazel hides the working directory behind /proc/self/cwd, which a worker may not have.
        words.push(as_path(&join!("-fdebug-prefix-map=", of_path(&folder), "=.")).into());
    }
    // Buck2 starts the compiler by an absolute path and a worker by a relative one. Its headers' paths follow.
    words.push(as_path(&join!("-ffile-prefix-map=", of_path(&folder), "/=")).into());
    words.extend(args);
    // Last, so that a -B of the caller's can choose another linker.
    words.push(as_path(&join!("-B", of_path(&top.join(LAUNCHERS_FOLDER)), "/")).into());
    Ok(words)
}

/// The name that held is to act under. A link of any name, such as `cc`, stands for the launcher that it leads to.
pub fn name_behind_links(name: &BStr) -> BString {
    // These are settled without a system call.
    if name == "held" || name == "ld" || name == "real-ld" || is_launcher(name) {
        return name.into();
    }
    for step in sys::link_chain(sys::path_of_invocation()) {
        let tool = paths::file_name(of_path(&step));
        if is_launcher(tool) && installation_of(&step).is_some() {
            return tool.into();
        }
    }
    name.into()
}

/// The installation that `launcher` belongs to. The path by which it is started decides, since in a sandbox the real
/// path leads to another place. Links are followed only until one lies in an installation.
pub(super) fn installation(launcher: &Path) -> Option<PathBuf> {
    sys::link_chain(launcher).iter().find_map(|step| installation_of(step))
}

fn installation_of(launcher: &Path) -> Option<PathBuf> {
    let folder = launcher.parent()?;
    let is_top = |top: &Path| sys::is_file(top.join(PROGRAMS_FILE));
    if folder.ends_with(LAUNCHERS_FOLDER)
        && let Some(top) = folder.parent()
        && is_top(top)
    {
        return Some(top.into());
    }
    // The folder may be `.`, or itself a link.
    let top = folder.join("..");
    if is_top(&top) { Some(top) } else { None }
}
