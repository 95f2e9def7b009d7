//! The `[cc]` table of `held.toml`: what a compiler adds to a link. `held sysroot` writes it and
//! `held cc` follows it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::output_kind::OutputKind;

/// Stands for the sysroot in any argument of the table.
pub const SYSROOT: &str = "$SYSROOT";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Compiler {
    pub default_output: OutputKind,
    pub library_dirs: Vec<String>,
    pub cxx_libraries: Vec<String>,
    #[serde(rename = "output")]
    pub outputs: BTreeMap<OutputKind, Recipe>,
    #[serde(rename = "runtime", skip_serializing_if = "Vec::is_empty")]
    pub runtimes: Vec<Runtime>,
}

/// The arguments around the user's own, for one kind of output.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Recipe {
    pub flags: Vec<String>,
    pub start_files: Vec<String>,
    pub libraries: Vec<String>,
    /// In place of `libraries`, under `-static-libgcc`.
    pub static_libgcc_libraries: Option<Vec<String>>,
    /// In place of `libraries`, under `-shared-libgcc` and for C++.
    pub shared_libgcc_libraries: Option<Vec<String>>,
    pub end_files: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Language {
    #[default]
    #[serde(rename = "c")]
    C,
    #[serde(rename = "c++")]
    Cxx,
}

/// What a flag such as `-fsanitize=address` or `--coverage` changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Runtime {
    /// The flags, as `held cc` spells them when it misses the entry.
    pub when: String,
    pub outputs: Vec<OutputKind>,
    /// Both, if there is none.
    pub language: Option<Language>,
    /// Taken out of the recipe's flags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omit: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before_inputs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after_inputs: Vec<String>,
}

impl Compiler {
    pub fn runtime(&self, when: &str, output: OutputKind, language: Language) -> Option<&Runtime> {
        self.runtimes.iter().find(|runtime| {
            runtime.when == when
                && runtime.outputs.contains(&output)
                && runtime.language.is_none_or(|only| only == language)
        })
    }
}
