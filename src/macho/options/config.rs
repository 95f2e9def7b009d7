//! What the command line asks for. A field's default is what holds without its flag.

use bitflags::bitflags;

use super::patterns::Patterns;
use crate::base::par::{Map, Set};
use crate::base::text::Text;
use crate::cli::common::CommonOptions;
use crate::cli::flag::Configuration;
use crate::cli::value::Outcome;
use crate::macho::arch::Cpu;
use crate::macho::model::names::{SectionName, for_demangler};
use crate::macho::model::symbol::SymbolFlags;
use crate::macho::model::version::Version;

#[derive(Default)]
pub struct Config<'a> {
    pub common: CommonOptions<'a>,
    pub cpu: Cpu,
    pub has_cpu: bool,
    /// The oldest macOS that is to run the output.
    pub minimum_os: Version,
    pub sdk: Option<Version>,
    pub file_type: FileType,
    pub inputs: InputOptions<'a>,
    pub symbols: SymbolOptions<'a>,
    pub dyld: DyldOptions<'a>,
    pub layout: LayoutOptions<'a>,
    pub debug: DebugOptions<'a>,
    pub reports: ReportOptions<'a>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum FileType {
    #[default]
    Executable,
    Dylib,
    Bundle,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum InputName<'a> {
    Path(Text<'a>),
    Library(Text<'a>),
    Framework(Text<'a>),
    /// A file that lists paths.
    List(Text<'a>),
}

bitflags! {
    /// How one input is to be linked.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct InputMode: u16 {
        /// The dylib may be missing when the output runs.
        const WEAK = 1;
        /// The dylib is loaded even if nothing uses it.
        const NEEDED = 1 << 1;
        const REEXPORT = 1 << 2;
        /// The dylib depends on the output in turn.
        const UPWARD = 1 << 3;
        const FORCE_LOAD = 1 << 4;
        /// The archive's symbols are not exported.
        const HIDDEN = 1 << 5;
        /// The object is linked as a member of an archive would be.
        const LAZY = 1 << 6;
        const BUNDLE_LOADER = 1 << 7;
        /// An object has asked for it, and not the command line.
        const AUTOMATIC = 1 << 8;
        /// A weak dylib re-exports it.
        const UNDER_WEAK = 1 << 9;
    }
}

#[derive(Default)]
pub struct InputOptions<'a> {
    pub list: Vec<(InputName<'a>, InputMode)>,
    pub is_in_library: bool,
    pub library_folders: Vec<Text<'a>>,
    pub framework_folders: Vec<Text<'a>>,
    pub roots: Vec<Text<'a>>,
    pub no_standard_folders: bool,
    pub dylibs_first: bool,
    pub all_load: bool,
    pub load_objc: bool,
    pub load_swift: bool,
    pub no_implicit_dylibs: bool,
    pub no_auto_link: bool,
    pub ignored_auto_links: Set<Text<'a>>,
    pub wrong_cpu_is_fatal: bool,
    pub client_name: Option<Text<'a>>,
    /// The files of dylibs that others re-export, by their install names.
    pub dylib_files: Map<Text<'a>, Text<'a>>,
    /// The short names of dylibs that are re-exported.
    pub sub_libraries: Vec<Text<'a>>,
    /// Each has the file of its contents, unless it is empty.
    pub new_sections: Vec<(SectionName<'a>, Option<Text<'a>>)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Undefined {
    #[default]
    Error,
    /// As `Lookup`, with a warning.
    Warning,
    Lookup,
}

#[derive(Default)]
pub struct SymbolOptions<'a> {
    pub entry: Option<Text<'a>>,
    pub initializer: Option<Text<'a>>,
    pub required: Vec<Text<'a>>,
    pub may_be_undefined: Set<Text<'a>>,
    pub undefined: Undefined,
    /// Each new name, with the name that it stands for.
    pub aliases: Map<Text<'a>, Text<'a>>,
    pub alias_lists: Vec<Text<'a>>,
    pub exported: Patterns<'a>,
    pub unexported: Patterns<'a>,
    pub reexported: Patterns<'a>,
    pub export_dynamic: bool,
    pub allow_dead_duplicates: bool,
    pub is_flat: bool,
    pub is_interposable: bool,
    pub forbids_weak_imports: bool,
}

#[derive(Default)]
pub struct DyldOptions<'a> {
    pub install_name: Option<Text<'a>>,
    pub final_output: Option<Text<'a>>,
    pub current_version: Version,
    pub compatibility_version: Version,
    pub run_paths: Set<Text<'a>>,
    pub allow_absolute_run_paths: bool,
    pub variables: Vec<Text<'a>>,
    pub umbrella: Option<Text<'a>>,
    pub allowed_clients: Set<Text<'a>>,
    pub dead_strip_dylibs: bool,
    pub is_dead_strippable: bool,
    pub is_extension_safe: bool,
    pub fixup_chains: Option<bool>,
    pub init_offsets: bool,
    pub forbids_initializers: bool,
    pub source_version: Option<u64>,
    pub bind_at_load: bool,
    pub no_pie: bool,
    pub stack_size: u64,
    pub no_uuid: bool,
    pub signs: Option<bool>,
}

#[derive(Default)]
pub struct LayoutOptions<'a> {
    pub page_zero_size: Option<u64>,
    pub base: Option<u64>,
    pub segment_alignment: Option<u64>,
    pub header_padding: Option<u64>,
    pub pads_for_install_names: bool,
    pub data_const: Option<bool>,
    pub renamed_sections: Map<SectionName<'a>, SectionName<'a>>,
    pub renamed_segments: Map<Text<'a>, Text<'a>>,
    pub alignments_log2: Map<SectionName<'a>, u8>,
    /// The most that each segment may have, and what it starts with.
    pub protections: Map<Text<'a>, (u32, u32)>,
    pub keeps_equal_strings: bool,
    pub small_selector_stubs: bool,
    pub relative_method_lists: Option<bool>,
    pub prefers_dwarf: bool,
    pub no_unwind_info: bool,
    pub no_function_starts: bool,
    pub no_data_in_code: bool,
}

#[derive(Default)]
pub struct DebugOptions<'a> {
    pub no_debug_map: bool,
    pub no_locals: bool,
    pub stripped_locals: Patterns<'a>,
    pub kept_locals: Patterns<'a>,
    pub keeps_folded: bool,
    pub object_prefixes: Vec<Text<'a>>,
    pub swift_modules: Vec<Text<'a>>,
    pub lto_object_path: Option<Text<'a>>,
}

#[derive(Default)]
pub struct ReportOptions<'a> {
    pub why_load: bool,
    pub dependency_info: Option<Text<'a>>,
}

impl<'a> Config<'a> {
    pub fn output_path(&self) -> Text<'a> {
        self.common.output_path.unwrap_or("a.out".into())
    }

    pub fn add(&mut self, name: InputName<'a>, mut mode: InputMode) {
        mode.set(InputMode::LAZY, self.inputs.is_in_library);
        self.inputs.list.push((name, mode));
    }

    /// A symbol's name as messages show it.
    pub fn spell(&self, name: &[u8]) -> String {
        self.common.spell(if self.common.reports.no_demangle { name } else { for_demangler(name) })
    }

    pub fn is_executable(&self) -> bool {
        self.file_type == FileType::Executable
    }

    pub fn entry(&self) -> Option<Text<'a>> {
        if self.is_executable() { Some(self.symbols.entry.unwrap_or("_main".into())) } else { None }
    }

    /// macOS runs no arm64 program at a fixed address.
    pub fn is_position_independent(&self) -> bool {
        !(self.dyld.no_pie && self.is_executable() && self.cpu == Cpu::X86_64)
    }

    /// Whether other images are expected to use its exports. A program exports its names too, but need not keep them.
    pub fn offers_exports(&self) -> bool {
        !self.is_executable() || self.symbols.export_dynamic || self.symbols.exported.is_given
    }

    /// Whether another image may take the place of each export, even for the output's own code.
    pub fn is_interposable(&self) -> bool {
        self.symbols.is_interposable || (self.symbols.is_flat && !self.is_executable())
    }

    /// Whether a definition with these flags is exported.
    pub fn exports(&self, name: Text, flags: SymbolFlags) -> bool {
        if self.symbols.exported.is_given {
            let may_be_seen =
                !flags.contains(SymbolFlags::HIDDEN) || flags.contains(SymbolFlags::AUTO_HIDDEN);
            may_be_seen && self.symbols.exported.matches(name)
        } else {
            !flags.contains(SymbolFlags::HIDDEN) && !self.symbols.unexported.matches(name)
        }
    }

    /// Whether the symbol table has a name that is not exported.
    pub fn keeps_local(&self, name: Text) -> bool {
        let DebugOptions { no_locals, stripped_locals, kept_locals, .. } = &self.debug;
        !no_locals && !stripped_locals.matches(name) && (!kept_locals.is_given || kept_locals.matches(name))
    }

    /// Chains have no lazy binds, and code that leaves names to a lookup may count on those: it can be loaded while a
    /// function that it never calls is missing.
    pub fn wants_fixup_chains(&self) -> bool {
        let is_default = self.minimum_os >= Version::new(13, 0)
            && self.is_position_independent()
            && self.symbols.undefined == Undefined::Error;
        self.dyld.fixup_chains.unwrap_or(is_default)
    }

    /// Whether pointers that never change get a segment which dyld makes read-only.
    pub fn has_data_const(&self) -> bool {
        self.layout
            .data_const
            .unwrap_or(self.minimum_os >= Version::new(10, 15) && self.is_position_independent())
    }

    pub fn has_relative_method_lists(&self) -> bool {
        self.layout.relative_method_lists.unwrap_or(self.minimum_os >= Version::new(10, 16))
    }

    /// macOS runs no arm64 code without a signature.
    pub fn signs(&self) -> bool {
        self.dyld.signs.unwrap_or(self.cpu == Cpu::Arm64)
    }
}

impl<'a> Configuration<'a> for Config<'a> {
    fn common(&mut self) -> &mut CommonOptions<'a> {
        &mut self.common
    }

    fn add_input(&mut self, path: Text<'a>) {
        self.add(InputName::Path(path), InputMode::empty());
    }

    fn add_unknown_keyword(&mut self, keyword: Text) -> Outcome {
        Err(format!("unknown option: -z {keyword}"))
    }
}
