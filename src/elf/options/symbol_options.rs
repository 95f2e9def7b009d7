//! Which symbols are defined, required, hidden and exported.

use super::Symbolic;
use crate::base::text::Text;

#[derive(Default)]
pub struct SymbolOptions {
    pub entry: Option<Text>,
    pub init: Option<Text>,
    pub fini: Option<Text>,
    pub undefined: Vec<Text>,
    pub undefined_globs: Vec<Text>,
    pub required: Vec<Text>,
    pub wrapped: Vec<Text>,
    pub allow_duplicates: bool,
    /// What to do about undefined symbols in objects, and in shared libraries.
    pub allow_undefined: Option<bool>,
    pub allow_library_undefined: Option<bool>,
    pub undefined_is_warning: bool,
    pub allow_undefined_version: bool,
    pub dynamic_undefined_weak: Option<bool>,
    pub export_all: bool,
    pub export_data: bool,
    pub export_patterns: Vec<Text>,
    pub export_lists: Vec<Text>,
    pub dynamic_lists: Vec<Text>,
    pub version_scripts: Vec<Text>,
    pub default_version: bool,
    pub excluded_archives: Vec<Text>,
    pub symbolic: Symbolic,
    pub start_stop_visibility: Option<u8>,
    pub no_gnu_unique: bool,
}

impl SymbolOptions {
    /// The function that `DT_INIT` names.
    pub fn init_function(&self) -> Text {
        self.init.unwrap_or("_init".into())
    }

    pub fn fini_function(&self) -> Text {
        self.fini.unwrap_or("_fini".into())
    }
}
