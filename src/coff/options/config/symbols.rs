//! What flags and directives say about names, and which of those are exported.

use crate::base::par::Map;
use crate::base::text::Text;

#[derive(Default)]
pub struct SymbolOptions<'a> {
    pub entry: Option<Text<'a>>,
    /// What an object asks for, which yields to a flag.
    pub entry_in_directive: Option<Text<'a>>,
    pub no_entry: bool,
    pub assignments: Map<Text<'a>, AssignedValue<'a>>,
    pub includes: Vec<Include<'a>>,
    /// If nothing defines the key, it stands for the value.
    pub alternate_names: Map<Text<'a>, Text<'a>>,
    pub wrapped: Vec<Text<'a>>,
    pub common_alignments: Map<Text<'a>, u32>,
    /// The keys of `/failifmismatch`, each with its value.
    pub agreements: Map<Text<'a>, Text<'a>>,
    pub allow_duplicates: bool,
    pub allow_undefined: bool,
    pub auto_import: bool,
    pub pseudo_relocations: bool,
}

/// What `--defsym` gives a name: a number, or a distance from another symbol.
#[derive(Clone, Copy)]
pub struct AssignedValue<'a> {
    pub base: Option<Text<'a>>,
    pub addend: u32,
}

#[derive(Clone, Copy)]
pub struct Include<'a> {
    pub name: Text<'a>,
    pub is_required: bool,
}

#[derive(Default)]
pub struct ExportOptions<'a> {
    pub list: Vec<Export<'a>>,
    /// Without a flag, MinGW's rule holds: a DLL that asks for no export gets all.
    pub export_all: Option<bool>,
    pub excluded_symbols: Vec<Text<'a>>,
    pub excluded_libraries: Vec<Text<'a>>,
    pub version_scripts: Vec<Text<'a>>,
    /// The name by which importers ask for the image, if not that of its file.
    pub image_name: Option<Text<'a>>,
    pub import_library: Option<Text<'a>>,
    pub no_import_library: bool,
    pub output_def: Option<Text<'a>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Export<'a> {
    /// The name by which importers' objects know it.
    pub name: Text<'a>,
    /// The symbol that it stands for, or `DLL.NAME` for a forwarder.
    pub target: Text<'a>,
    /// The name in the export table, if that differs.
    pub exported_as: Option<Text<'a>>,
    pub ordinal: Option<u16>,
    pub has_no_name: bool,
    pub is_data: bool,
    pub is_constant: bool,
    /// It stays out of the import library.
    pub is_private: bool,
    /// An object asks for it, and so any flag or `.def` file overrides it.
    pub is_directive: bool,
}

impl<'a> Export<'a> {
    pub fn new(name: Text<'a>) -> Self {
        Self { name, target: name, ..Self::default() }
    }

    pub fn is_forwarder(&self) -> bool {
        self.target != self.name && self.target.contains(&b'.')
    }
}
