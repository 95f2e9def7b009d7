//! The settings of one link.

use std::fmt::Display;

use object::pe;

use crate::base::par::{Map, Set};
use crate::base::reporter::Reporter;
use crate::base::sys::paths;
use crate::base::text::{BString, Text, join};
use crate::cli::common::CommonOptions;
use crate::cli::flag::{Configuration, Format};
use crate::cli::value::Outcome;
use crate::coff::arch::Machine;
use crate::output::BuildId;
use crate::pdb;

/// link.exe's number for the warning that a second definition is ignored.
pub const ALREADY_DEFINED: u64 = 4006;

/// Whose conventions to follow.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Flavor {
    /// GNU ld's.
    MinGw,
    /// link.exe's.
    #[default]
    Msvc,
}

#[derive(Default)]
pub struct Config<'a> {
    pub flavor: Flavor,
    pub machine: Machine,
    pub common: CommonOptions<'a>,
    pub inputs: InputOptions<'a>,
    pub sdk: SdkOptions<'a>,
    pub symbols: SymbolOptions<'a>,
    pub exports: ExportOptions<'a>,
    pub image: ImageOptions<'a>,
    /// A profiler wants each function at an address of its own.
    pub is_for_profiler: bool,
    pub debug: DebugOptions<'a>,
    pub manifest: ManifestOptions<'a>,
    pub reports: ReportOptions<'a>,
    pub librarian: LibrarianOptions<'a>,
}

impl<'a> Config<'a> {
    pub fn is_mingw(&self) -> bool {
        self.flavor == Flavor::MinGw
    }

    pub fn output_path(&self) -> Text<'a> {
        self.common.output_path.unwrap_or("a.exe".into())
    }

    /// Whether MinGW's automatic exports apply.
    pub fn exports_all(&self) -> bool {
        self.is_mingw()
            && self.exports.export_all.unwrap_or(self.image.is_dll && self.exports.list.is_empty())
    }

    pub fn spell(&self, name: &[u8]) -> String {
        self.common.spell(name)
    }

    /// Gives one of the warnings that `/ignore` and `/wx` know by link.exe's number.
    pub fn warn(&self, reporter: &Reporter, number: u64, message: impl Display) {
        if self.reports.fatal_warnings.contains(&number) {
            reporter.warn_fatally(message);
        } else if !self.reports.ignored_warnings.contains(&number) {
            reporter.warn(message);
        }
    }
}

impl<'a> Configuration<'a> for Config<'a> {
    fn common(&mut self) -> &mut CommonOptions<'a> {
        &mut self.common
    }

    fn add_input(&mut self, path: Text<'a>) {
        let is_def_file = self.is_mingw() && path.to_ascii_lowercase().ends_with(b".def");
        if is_def_file && !self.inputs.state.raw_binary {
            self.inputs.def_files.push(path);
        } else {
            self.inputs.add(path, false);
        }
    }

    fn add_unknown_keyword(&mut self, keyword: Text) -> Outcome {
        Err(format!("-z {keyword} is for ELF"))
    }
}

pub struct Coff;

impl Format for Coff {
    type Config<'a> = Config<'a>;
}

pub type Flag = crate::cli::flag::Flag<Coff>;

#[derive(Default)]
pub struct InputOptions<'a> {
    pub list: Vec<InputSpec<'a>>,
    pub state: InputState,
    pub pushed_states: Vec<InputState>,
    pub folders: Vec<Text<'a>>,
    /// What `-l` puts before a DLL's name, if not `lib`.
    pub dll_prefix: Option<Text<'a>>,
    pub def_files: Vec<Text<'a>>,
    pub default_libraries: Vec<Text<'a>>,
    /// The names of their files, in lower case.
    pub excluded_libraries: Set<Vec<u8>>,
    pub no_default_libraries: bool,
    pub all_archives_are_whole: bool,
}

/// The file that `/defaultlib` or `/nodefaultlib` means by `name`.
pub fn library_file(name: Text) -> BString {
    if paths::file_name(name).contains(&b'.') { name.into() } else { join!(name, ".lib") }
}

/// Where Microsoft's libraries are. Without a version, the highest counts.
#[derive(Default)]
pub struct SdkOptions<'a> {
    pub sysroot: Option<Text<'a>>,
    pub tools: Option<Text<'a>>,
    pub tools_version: Option<Text<'a>>,
    pub sdk: Option<Text<'a>>,
    pub sdk_version: Option<Text<'a>>,
    pub dia_sdk: Option<Text<'a>>,
}

/// What only `/lib` takes.
#[derive(Default)]
pub struct LibrarianOptions<'a> {
    pub makes_import_library: bool,
    pub lists_members: bool,
    pub removed_members: Vec<Text<'a>>,
}

#[derive(Clone, Copy)]
pub struct InputSpec<'a> {
    pub name: Text<'a>,
    /// `name` is what follows `-l`.
    pub is_library: bool,
    pub state: InputState,
}

/// The flags that apply to the inputs after them.
#[derive(Clone, Copy, Default)]
pub struct InputState {
    pub whole_archive: bool,
    pub static_only: bool,
    /// Between `--start-lib` and `--end-lib`.
    pub lazy: bool,
    /// After `-b binary`.
    pub raw_binary: bool,
}

impl<'a> InputOptions<'a> {
    pub fn add(&mut self, name: Text<'a>, is_library: bool) {
        self.list.push(InputSpec { name, is_library, state: self.state });
    }
}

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
    /// MinGW's rule, if `None`: a DLL that asks for no export gets all.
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
    /// As importers' objects know it.
    pub name: Text<'a>,
    /// The symbol that it stands for, or `DLL.NAME` for a forwarder.
    pub target: Text<'a>,
    /// As the export table has it, if that differs.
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

pub type Version = (u16, u16);

#[derive(Clone, Copy)]
pub struct MemorySize {
    pub reserve: u64,
    pub commit: u64,
}

pub struct ImageOptions<'a> {
    pub is_dll: bool,
    pub base: Option<u64>,
    pub subsystem: Option<u16>,
    pub version: Version,
    pub os_version: Option<Version>,
    pub subsystem_version: Version,
    pub stack: MemorySize,
    pub heap: MemorySize,
    pub section_alignment: u32,
    pub file_alignment: u32,
    /// `IMAGE_FILE_*`.
    pub characteristics: u16,
    /// `IMAGE_DLLCHARACTERISTICS_*`.
    pub dll_characteristics: u16,
    /// It has no base relocations.
    pub is_fixed: bool,
    /// `IMAGE_DLLCHARACTERISTICS_EX_*`.
    pub extended_characteristics: u32,
    /// The room for a patch before each function that was compiled for one.
    pub function_padding: u32,
    /// Whether names of more than 8 bytes are kept. By default those of discardable sections are.
    pub long_section_names: Option<bool>,
    pub allows_duplicate_resources: bool,
    pub has_checksum: bool,
    /// `None` stands for a hash of the image.
    pub timestamp: Option<u32>,
    pub dependent_load_flags: Option<u16>,
    pub guard: Guard,
    /// The sections that go into another.
    pub merges: Map<Text<'a>, Text<'a>>,
    pub section_attributes: Map<Text<'a>, SectionAttributes>,
    /// In lower case.
    pub delay_loaded: Set<Vec<u8>>,
    pub can_unload_delayed: bool,
}

/// The tables of Control Flow Guard.
#[derive(Clone, Copy, Default)]
pub struct Guard {
    pub calls: bool,
    pub long_jumps: bool,
    pub continuations: bool,
}

/// What `/section` changes, in `IMAGE_SCN_*` bits.
#[derive(Clone, Copy, Default)]
pub struct SectionAttributes {
    pub clear: u32,
    pub set: u32,
}

impl Default for ImageOptions<'_> {
    fn default() -> Self {
        let memory = MemorySize { reserve: 1 << 20, commit: 4096 };
        Self {
            is_dll: false,
            base: None,
            subsystem: None,
            version: (0, 0),
            os_version: None,
            subsystem_version: (6, 0),
            stack: memory,
            heap: memory,
            section_alignment: 4096,
            file_alignment: 512,
            characteristics: pe::IMAGE_FILE_EXECUTABLE_IMAGE | pe::IMAGE_FILE_LARGE_ADDRESS_AWARE,
            dll_characteristics: pe::IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE
                | pe::IMAGE_DLLCHARACTERISTICS_HIGH_ENTROPY_VA
                | pe::IMAGE_DLLCHARACTERISTICS_NX_COMPAT
                | pe::IMAGE_DLLCHARACTERISTICS_TERMINAL_SERVER_AWARE,
            is_fixed: false,
            extended_characteristics: 0,
            function_padding: 0,
            long_section_names: None,
            allows_duplicate_resources: false,
            has_checksum: false,
            timestamp: None,
            dependent_load_flags: None,
            guard: Guard::default(),
            merges: Map::default(),
            section_attributes: Map::default(),
            delay_loaded: Set::default(),
            can_unload_delayed: false,
        }
    }
}

impl ImageOptions<'_> {
    pub fn base(&self) -> u64 {
        self.base.unwrap_or(if self.is_dll { 0x1_8000_0000 } else { 0x1_4000_0000 })
    }

    pub fn set_characteristic(&mut self, bit: u16, is_set: bool) {
        self.characteristics = self.characteristics & !bit | if is_set { bit } else { 0 };
    }

    pub fn set_dll_characteristic(&mut self, bit: u16, is_set: bool) {
        self.dll_characteristics = self.dll_characteristics & !bit | if is_set { bit } else { 0 };
    }

    pub fn set_extended_characteristic(&mut self, bit: u32, is_set: bool) {
        self.extended_characteristics = self.extended_characteristics & !bit | if is_set { bit } else { 0 };
    }

    pub fn delays(&self, dll: Text) -> bool {
        !self.delay_loaded.is_empty() && self.delay_loaded.contains(&dll.to_ascii_lowercase())
    }
}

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
    /// And of those that are to fail the link.
    pub fatal_warnings: Vec<u64>,
}
