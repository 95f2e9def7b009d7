//! From arguments, response files and `held.toml` to a configuration.

mod duties;
pub mod flags;
mod input_options;
mod layout_options;
mod parse;
mod symbol_options;
mod values;

use crate::base::sys::paths;
use crate::base::text::Text;
use crate::cli::OutputKind;
use crate::cli::common::CommonOptions;
use crate::cli::flag::Configuration;
use crate::cli::value::Outcome;
use crate::output::BuildId;

pub use input_options::InputOptions;
pub use layout_options::LayoutOptions;
pub use parse::parse;
pub use symbol_options::SymbolOptions;
pub use values::{
    Compression, Discard, HashStyle, InputSpec, Machine, Orphans, Paging, Separation, Severity, SortSections,
    Source, Stack, Symbolic,
};

/// All that the command line says. A field's default is what holds without its flag.
#[derive(Default)]
pub struct Config<'a> {
    pub common: CommonOptions<'a>,
    pub kind: OutputKind,
    /// What `kind` is worked out from, once all flags are known.
    kind_flags: KindFlags,
    pub inputs: InputOptions<'a>,
    pub symbols: SymbolOptions<'a>,
    pub passes: PassOptions<'a>,
    pub layout: LayoutOptions<'a>,
    pub dynamic: DynamicOptions<'a>,
    pub output: OutputOptions<'a>,
    pub reports: ReportOptions<'a>,
}

#[derive(Default)]
struct KindFlags {
    shared: bool,
    pie: bool,
    relocatable: bool,
}

#[derive(Default)]
pub struct PassOptions<'a> {
    pub keep_exported: bool,
    pub start_stop_gc: bool,
    pub ignore_data_address_equality: bool,
    pub keep_unique: Vec<Text<'a>>,
    pub no_relax: bool,
    /// `-O2`: spend time on a smaller output.
    pub is_for_size: bool,
    pub errata: Errata,
}

/// The errata of the Cortex-A53 to work around.
#[derive(Clone, Copy, Default)]
pub struct Errata {
    pub fix_835769: bool,
    pub fix_843419: bool,
}

impl Errata {
    pub fn any(self) -> bool {
        self.fix_835769 || self.fix_843419
    }
}

#[derive(Default)]
pub struct DynamicOptions<'a> {
    pub interpreter: Option<Text<'a>>,
    pub no_interpreter: bool,
    pub soname: Option<Text<'a>>,
    pub allow_absolute_run_paths: bool,
    pub run_paths: Vec<Text<'a>>,
    pub needed_if_loaded: Vec<Text<'a>>,
    pub runfiles_libraries: Vec<Text<'a>>,
    pub runfiles_origin: Option<Text<'a>>,
    pub old_run_path_tag: bool,
    pub filters: Vec<Text<'a>>,
    pub auxiliaries: Vec<Text<'a>>,
    pub audit: Vec<Text<'a>>,
    pub dependency_audit: Vec<Text<'a>>,
    pub hash_style: HashStyle,
    pub bind_now: bool,
    /// `DF_1_*` bits.
    pub flags_1: u32,
    pub read_only: bool,
    pub pack_relative: bool,
    /// `.rela.dyn` is in Android's packed format.
    pub pack_for_android: bool,
    pub android_relr_tags: bool,
    /// A word that a `RELA` relocation fills is left zero in the file.
    pub no_apply_relocations: bool,
    pub allow_text_relocations: bool,
    pub no_copy_relocations: bool,
}

#[derive(Default)]
pub struct OutputOptions<'a> {
    /// These three have `-r` do what it would leave to the final link.
    pub define_commons: bool,
    pub dissolve_groups: bool,
    pub join_by_prefix: bool,
    pub flat_binary: bool,
    pub emit_relocations: bool,
    pub no_section_table: bool,
    pub build_id: Option<BuildId>,
    pub eh_frame_header: bool,
    pub package_metadata: Option<Vec<u8>>,
    pub strip_debug: bool,
    pub strip_symbols: bool,
    pub discard: Discard,
    pub retained_symbols_file: Option<Text<'a>>,
    pub gdb_index: bool,
    pub debug_names: bool,
    pub compress_debug: Option<Compression>,
    /// Empty for the default name.
    pub separate_debug_file: Option<Text<'a>>,
    pub hardening: Hardening,
}

/// When the output claims to work with AArch64's guarded control stack.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Gcs {
    /// It does if every object does.
    #[default]
    Implicit,
    Always,
    Never,
}

/// The processor features that the output is to claim, or its inputs are expected to.
#[derive(Default)]
pub struct Hardening {
    pub force_ibt: bool,
    pub force_bti: bool,
    pub force_shadow_stack: bool,
    pub ibt_plt: bool,
    pub pac_plt: bool,
    pub gcs: Gcs,
    pub cet_report: Option<Severity>,
    pub pauth_report: Option<Severity>,
    /// The next three are `None` without their keywords, since their defaults depend on other flags.
    pub bti_report: Option<Option<Severity>>,
    pub gcs_report: Option<Option<Severity>>,
    pub gcs_report_dynamic: Option<Option<Severity>>,
    /// `GNU_PROPERTY_X86_ISA_1_*` bits.
    pub isa_needed: u32,
}

#[derive(Default)]
pub struct ReportOptions<'a> {
    pub interface_library: Option<Text<'a>>,
    pub memory_usage: bool,
    pub traced_symbols: Vec<Text<'a>>,
    pub warn_common: bool,
    pub warn_backrefs: bool,
    pub backrefs_excluded: Vec<Text<'a>>,
    pub warn_text_relocations: bool,
    pub warn_executable_stack: bool,
    pub executable_stack_is_error: bool,
    /// Unless a flag says, only a segment that nothing asked to be so gets a warning.
    pub warn_rwx_segments: Option<bool>,
    pub rwx_segments_are_errors: bool,
}

impl<'a> Config<'a> {
    /// The name of the version that `--default-symver` defines.
    pub fn default_version_name(&self) -> Text<'a> {
        self.dynamic.soname.unwrap_or(paths::file_name(self.output_path()))
    }

    /// The output's path, unless a script's `OUTPUT` names another.
    pub fn output_path(&self) -> Text<'a> {
        self.common.output_path.unwrap_or("a.out".into())
    }

    /// A symbol's name as messages show it.
    pub fn spell(&self, name: &[u8]) -> String {
        self.common.spell(name)
    }
}

impl<'a> Configuration<'a> for Config<'a> {
    fn common(&mut self) -> &mut CommonOptions<'a> {
        &mut self.common
    }

    fn add_input(&mut self, path: Text<'a>) {
        self.inputs.add(Source::Path(path));
    }

    /// GNU ld and lld only warn of an unknown keyword too.
    fn add_unknown_keyword(&mut self, keyword: Text) -> Outcome {
        self.common.warnings.push(format!("unknown keyword, not applied: -z {keyword}"));
        Ok(())
    }
}
