//! The environment of a pinned program.
//!
//! Dozens of variables steer GCC, Clang, binutils, the C library and its loader, and each release adds some. So a
//! program gets only those that are listed here, and loses `CPATH`, `LD_PRELOAD` and all their kind.

use std::ffi::OsString;
use std::path::Path;

use super::programs::SUBPROGRAMS;
use crate::base::sys::{self, paths};

/// These choose where temporary files go and how messages look. `SOURCE_DATE_EPOCH` only replaces the clock.
const HARMLESS: &[&str] = &["COLUMNS", "GCC_COLORS", "NO_COLOR", "SOURCE_DATE_EPOCH", "TERM", "TMPDIR"];

/// GCC's driver sets these for its subprograms. Its own launcher has dropped those of the user.
const FROM_THE_DRIVER: &[&str] = &[
    "COLLECT_AS_OPTIONS",
    "COLLECT_GCC",
    "COLLECT_GCC_OPTIONS",
    "COLLECT_LTO_WRAPPER",
    "COLLECT_NO_DEMANGLE",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "LIBRARY_PATH",
    "OFFLOAD_TARGET_DEFAULT",
    "OFFLOAD_TARGET_NAMES",
];

/// An editor's tools build nothing, so they may have the user's settings and caches.
const FOR_EDITORS: &[&str] = &["CLANGD_FLAGS", "HOME", "USER", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"];

/// Bazel's `PWD`, which keeps the real folder out of debug info. Any other would put the shell's name for it there.
const HIDDEN_FOLDER: &str = paths::ANY_WORKING_DIRECTORY;

pub fn of(program: &str, launchers: &Path) -> Vec<(&'static str, OsString)> {
    let mut kept = HARMLESS.to_vec();
    if SUBPROGRAMS.contains(&program) {
        kept.extend(FROM_THE_DRIVER);
    }
    if ["clang-tidy", "clangd"].contains(&program) {
        kept.extend(FOR_EDITORS);
    }
    // To glibc, a lone colon means UTC, for which it opens no file of time zones.
    let mut variables = vec![("PATH", launchers.into()), ("TZ", ":".into())];
    for name in kept {
        if let Some(value) = sys::variable(name) {
            variables.push((name, value));
        }
    }
    if sys::variable("PWD").is_some_and(|folder| folder == HIDDEN_FOLDER) {
        variables.push(("PWD", HIDDEN_FOLDER.into()));
    }
    variables
}
