//! What is written besides code and data: debug info, the application manifest and reports.

use crate::base::par::Set;
use crate::base::text::Text;
use crate::output::BuildId;
use crate::pdb;

#[derive(Default)]
pub struct DebugOptions<'a> {
    pub is_debug_build: bool,
    pub keeps_dwarf: bool,
    pub has_symbol_table: bool,
    pub discards_locals: bool,
    pub build_id: Option<BuildId>,
    pub has_pdb: bool,
    pub pdb_path: Option<Text<'a>>,
    /// What the image calls its PDB.
    pub pdb_alternate_path: Option<Text<'a>>,
    pub pdb: pdb::Options<'a>,
    /// A second PDB, with only the public symbols.
    pub stripped_pdb_path: Option<Text<'a>>,
    pub pdb_has_fixups: bool,
    pub pdb_has_unwind_tables: bool,
}

/// The application manifest: XML that tells Windows what a program needs.
#[derive(Default)]
pub struct ManifestOptions<'a> {
    pub place: Option<ManifestPlace>,
    pub resource_id: Option<u16>,
    pub path: Option<Text<'a>>,
    pub inputs: Vec<Text<'a>>,
    pub dependencies: Set<Text<'a>>,
    pub no_uac: bool,
    pub uac_level: Option<Text<'a>>,
    pub ui_access: Option<Text<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ManifestPlace {
    Nowhere,
    Beside,
    Embedded,
}

/// An empty path stands for the default name.
#[derive(Default)]
pub struct ReportOptions<'a> {
    pub microsoft_map: Option<Text<'a>>,
    pub map_has_exports: bool,
    /// link.exe's numbers of the warnings to leave out.
    pub ignored_warnings: Vec<u64>,
    /// The numbers of the warnings that are to fail the link.
    pub fatal_warnings: Vec<u64>,
}
