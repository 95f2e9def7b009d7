//! The tools that have Clang built in.
//!
//! They read a compiler's command line and never run that compiler, so its launcher cannot give them the lock's
//! flags. They also look for Clang's own headers beside /proc/self/exe, which under a pinned loader is that loader.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::lock_file::PACKAGES;
use super::programs::{PACKAGES_FOLDER, Programs};
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::{Shown, as_path, of_path};
use crate::base::text::join;

pub const NAMES: [&str; 4] = ["clang-format", "clang-scan-deps", "clang-tidy", "clangd"];

/// Since Clang 16, such a tool reads one of these files from the folder of the compiler that a command names.
pub const CONFIG_FILES: [&str; 2] = ["clang.cfg", "clang++.cfg"];

/// The text of [`CONFIG_FILES`], which lie beside the launchers. Only this way do flags reach clangd.
pub fn config_file(programs: &Programs) -> String {
    let packages = format!("<CFGDIR>/../{PACKAGES_FOLDER}");
    let resources = format!("-resource-dir={PACKAGES}/{}", programs.resource_folder);
    let mut text = String::new();
    for flag in programs.compiler_flags.iter().chain([&resources]) {
        let escaped = flag.replace('\\', r"\\").replace('"', r#"\""#);
        text += &format!("\"{}\"\n", escaped.replace(PACKAGES, &packages));
    }
    text
}

/// The arguments of clang-scan-deps, in which the compiler's command follows `--`.
/// Whichever compiler it names, the pinned one takes its place.
pub fn scanner_arguments(programs: &Programs, top: &Path, mut args: Vec<OsString>) -> Vec<OsString> {
    let Some(dashes) = args.iter().position(|arg| arg == "--") else { return args };
    let (Some(named), Some(clang)) = (args.get(dashes + 1), programs.by_name.get("clang")) else {
        return args;
    };
    let mut command = vec![top.join(PACKAGES_FOLDER).join(&clang.path).into()];
    if named.as_encoded_bytes().ends_with(b"++") {
        command.push("--driver-mode=g++".into());
    }
    command.extend(programs.flags(top));
    // The scanner adds a folder of its own unless it sees this flag as a separate word.
    command.extend(["-resource-dir".into(), resource_folder(programs, top).into()]);
    args.splice(dashes + 1..dashes + 2, command);
    args
}

pub fn tidy_arguments(programs: &Programs, top: &Path, args: Vec<OsString>) -> Result<Vec<OsString>> {
    let top = absolute(top)?;
    let mut flags = programs.flags(&top);
    flags.push(joined("-resource-dir=", resource_folder(programs, &top)));
    Ok(flags.into_iter().map(|flag| joined("--extra-arg-before=", flag)).chain(args).collect())
}

pub fn clangd_arguments(programs: &Programs, top: &Path, mut args: Vec<OsString>) -> Result<Vec<OsString>> {
    args.insert(0, joined("--resource-dir=", resource_folder(programs, &absolute(top)?)));
    Ok(args)
}

fn resource_folder(programs: &Programs, top: &Path) -> PathBuf {
    top.join(PACKAGES_FOLDER).join(&programs.resource_folder)
}

/// Paths must be absolute, since each command of a compilation database has a working directory of its own.
fn absolute(top: &Path) -> Result<PathBuf> {
    std::path::absolute(top).map_err(Error::io("find", top.shown()))
}

/// One word of a flag and its value.
fn joined(flag: &str, value: impl AsRef<Path>) -> OsString {
    as_path(&join!(flag, of_path(value.as_ref()))).into()
}
