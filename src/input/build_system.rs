//! `--build-system`: cures in the terms of the tool that runs the link, whose user never sees held's flags.

use crate::base::diag::{Error, Result};
use crate::base::sys::paths;
use crate::base::text::{BStr, ByteSlice};

#[derive(Clone, Copy, PartialEq)]
pub enum BuildSystem {
    Bazel,
    Buck2,
}

impl BuildSystem {
    pub fn named(name: &BStr) -> Result<Self> {
        match name.as_bytes() {
            b"bazel" => Ok(Self::Bazel),
            b"buck2" => Ok(Self::Buck2),
            _ => Err(Error::Usage(format!("--build-system takes bazel or buck2, not {name}"))),
        }
    }

    pub fn is_bazel(self) -> bool {
        self == Self::Bazel
    }

    /// `name` is what follows `-l`. A link cannot tell whether its toolchain has a lock, so both cures are given.
    pub fn cure_for_library(self, name: &BStr) -> String {
        let with_lock = "with a lock, pin the library's package: `held lock --package PACKAGE`";
        let (without_lock, rules) = match self {
            Self::Bazel => (
                format!("add `libraries = [{name:?}]` to held.toolchain() in MODULE.bazel"),
                "cc_library or cc_import",
            ),
            Self::Buck2 => (
                format!("make the sysroot again with `held sysroot -l {name}`"),
                "cxx_library or prebuilt_cxx_library",
            ),
        };
        format!("{without_lock}, or depend on a {rules} that has the library; {with_lock}")
    }

    pub fn cure_for_file(self, path: &BStr) -> String {
        let is_of_the_machine = paths::is_absolute(path) || paths::as_path(path).starts_with("..");
        if is_of_the_machine && let Some(name) = library_name(paths::file_name(path)) {
            let cure = self.cure_for_library(name.as_bytes().into());
            return format!("{cure}\n>>> then name it as -l{name}, with no folder of the machine");
        }
        match self {
            Self::Bazel => "put the file in the workspace, and list it in `additional_linker_inputs`".into(),
            Self::Buck2 => {
                let name = paths::file_name(path);
                format!(
                    "Buck2 may not notice a change to this file; put `export_file(name = {name:?})` \
                     in the BUCK file beside it, and write `$(location :{name})` in the flag"
                )
            }
        }
    }
}

/// What `-l` takes to find `file`.
fn library_name(file: &BStr) -> Option<String> {
    let (stem, extension) = file.to_str().ok()?.strip_prefix("lib")?.split_once('.')?;
    match extension {
        "a" | "so" => Some(stem.into()),
        _ if extension.starts_with("so.") => Some(format!(":{file}")),
        _ => None,
    }
}
