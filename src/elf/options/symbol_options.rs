//! Which symbols are defined, required, hidden and exported.

use super::Symbolic;
use crate::base::text::Text;

#[derive(Default)]
pub struct SymbolOptions<'a> {
    pub entry: Option<Text<'a>>,
    pub init: Option<Text<'a>>,
    pub fini: Option<Text<'a>>,
    pub undefined: Vec<Text<'a>>,
    pub undefined_globs: Vec<Text<'a>>,
    pub required: Vec<Text<'a>>,
    pub wrapped: Vec<Text<'a>>,
    pub allow_duplicates: bool,
    /// What to do about undefined symbols in objects, and in shared libraries.
    pub allow_undefined: Option<bool>,
    pub allow_library_undefined: Option<bool>,
    pub undefined_is_warning: bool,
    pub allow_undefined_version: bool,
    pub dynamic_undefined_weak: Option<bool>,
    pub export_all: bool,
    pub export_data: bool,
    pub export_patterns: Vec<Text<'a>>,
    pub export_lists: Vec<Text<'a>>,
    pub dynamic_lists: Vec<Text<'a>>,
    /// A flag has put patterns into `export_patterns` that count as a `--dynamic-list`.
    pub has_built_in_list: bool,
    pub version_scripts: Vec<Text<'a>>,
    pub default_version: bool,
    pub excluded_archives: Vec<Text<'a>>,
    pub symbolic: Symbolic,
    pub start_stop_visibility: Option<u8>,
    pub no_gnu_unique: bool,
}

impl<'a> SymbolOptions<'a> {
    pub fn add_built_in_list(&mut self, patterns: &[&'static str]) {
        self.export_patterns.extend(patterns.iter().map(|&pattern| Text::from(pattern)));
        self.has_built_in_list = true;
    }

    /// The function that `DT_INIT` names.
    pub fn init_function(&self) -> Text<'a> {
        self.init.unwrap_or("_init".into())
    }

    pub fn fini_function(&self) -> Text<'a> {
        self.fini.unwrap_or("_fini".into())
    }
}
