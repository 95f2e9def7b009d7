//! `--build-system`: cures in the terms of the tool that runs the link, whose user never sees held's flags.

use crate::base::diag::{Error, Result};
use crate::base::text::{self, BStr, ByteSlice};

#[derive(Clone, Copy)]
pub struct BuildSystem {
    name: &'static str,
    /// Where its user adds a library to the sysroot.
    toolchain: &'static str,
    library_rules: &'static str,
    cure_for_other_files: &'static str,
}

const KNOWN: [BuildSystem; 2] = [
    BuildSystem {
        name: "bazel",
        toolchain: "held.toolchain() in MODULE.bazel",
        library_rules: "cc_library or cc_import",
        cure_for_other_files: "put the file in the workspace, and list it in `additional_linker_inputs`",
    },
    BuildSystem {
        name: "buck2",
        toolchain: "held_pinned_cxx_toolchain()",
        library_rules: "cxx_library or prebuilt_cxx_library",
        cure_for_other_files: "put the file in the project, and name it with $(location)",
    },
];

impl BuildSystem {
    pub fn named(name: &BStr) -> Result<Self> {
        let found = KNOWN.into_iter().find(|known| known.name == name);
        found.ok_or_else(|| Error::Usage(format!("--build-system takes bazel or buck2, not {name}")))
    }

    pub fn is_bazel(self) -> bool {
        self.name == "bazel"
    }

    /// `name` is what follows `-l`.
    pub fn cure_for_library(self, name: &BStr) -> String {
        let Self { toolchain, library_rules, .. } = self;
        format!(
            "add `libraries = [{name:?}]` to {toolchain}, or depend on a {library_rules} that has the library"
        )
    }

    pub fn cure_for_file(self, path: &BStr) -> String {
        match library_name(text::file_name(path)) {
            Some(name) => self.cure_for_library(name.as_bytes().into()),
            None => self.cure_for_other_files.into(),
        }
    }
}

/// What `-l` takes to find `file`.
fn library_name(file: &BStr) -> Option<String> {
    let (stem, extension) = file.to_str().ok()?.strip_prefix("lib")?.split_once('.')?;
    match extension {
        "a" | "so" => Some(stem.into()),
        _ => extension.starts_with("so.").then(|| format!(":{file}")),
    }
}
