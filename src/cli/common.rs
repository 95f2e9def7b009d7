//! The settings that every format has. `common_flags.rs` lists the flags that fill them in.

use std::num::NonZeroUsize;

use super::argument::Argument;
use super::value::{CallGraphSort, Icf, Purpose};
use crate::base::reporter::Style;
use crate::base::text::{BString, Text, join};
use crate::base::trace;
use crate::demangle::demangle;

/// A field's default is what holds without its flag.
#[derive(Default)]
pub struct CommonOptions<'a> {
    /// The arguments that bear on the output's bytes: expanded, and one for each flag.
    pub arguments: Vec<Argument>,
    /// About flags that were understood well enough to be passed over.
    pub warnings: Vec<String>,
    pub purpose: Purpose,
    pub threads: Option<NonZeroUsize>,
    pub output_path: Option<Text<'a>>,
    pub sysroot: Option<Text<'a>>,
    pub lto: LtoOptions<'a>,
    pub passes: PassOptions<'a>,
    pub reports: ReportOptions<'a>,
}

impl<'a> CommonOptions<'a> {
    /// A symbol's name as messages show it.
    pub fn spell(&self, name: &[u8]) -> String {
        if self.reports.no_demangle { String::from_utf8_lossy(name).into_owned() } else { demangle(name) }
    }

    /// For a replay: names the output, and asks for no warning or listing.
    pub fn replay_as(&mut self, output_path: Text<'a>) {
        self.output_path = Some(output_path);
        self.reports = ReportOptions { style: Style::silent(), ..ReportOptions::default() };
    }
}

#[derive(Default)]
pub struct LtoOptions<'a> {
    /// A compiler takes the place of any plugin.
    pub compiler: Option<Text<'a>>,
    pub compiler_flags: Vec<Text<'a>>,
    pub plugin: Option<Text<'a>>,
    pub plugin_options: Vec<Text<'a>>,
    /// Further options, as LLVM's plugin spells them. GCC's would not understand them.
    pub llvm_options: Vec<BString>,
}

impl<'a> LtoOptions<'a> {
    pub fn pass_to_llvm(&mut self, option: &str, value: &[u8]) {
        self.llvm_options.push(join!(option, value));
    }

    /// What compiles intermediate code.
    pub fn optimizer(&self) -> Option<Text<'a>> {
        self.compiler.or(self.plugin)
    }

    /// GCC's plugin cannot work without the path of `lto-wrapper`.
    pub fn has_gcc_plugin(&self) -> bool {
        self.uses_plugin() && self.plugin_options.iter().any(|option| option.ends_with(b"lto-wrapper"))
    }

    fn uses_plugin(&self) -> bool {
        self.plugin.is_some() && self.compiler.is_none()
    }

    /// Whether the optimiser is to see even the bitcode that is not linked.
    pub fn wants_all_bitcode(&self) -> bool {
        let is_index_only = |option: &[u8]| option.starts_with(b"thinlto-index-only");
        (self.uses_plugin() && !self.has_gcc_plugin())
            || self.plugin_options.iter().any(|option| is_index_only(option))
            || self.llvm_options.iter().any(|option| is_index_only(option))
    }
}

#[derive(Default)]
pub struct PassOptions<'a> {
    /// These two are `None` without a flag, since link.exe's defaults depend on its other flags.
    pub gc: Option<bool>,
    pub icf: Option<Icf>,
    pub order_file: Option<Text<'a>>,
    pub call_graph_file: Option<Text<'a>>,
    pub call_graph_sort: CallGraphSort,
}

impl PassOptions<'_> {
    pub fn collects_garbage(&self) -> bool {
        self.gc == Some(true)
    }

    /// What has put the ordered sections first, in words.
    pub fn source_of_order(&self) -> &'static str {
        if self.order_file.is_some() {
            "the order file"
        } else if self.call_graph_file.is_some() {
            "--call-graph-ordering-file"
        } else {
            "the objects' call-graph profile"
        }
    }

    pub fn icf(&self) -> Icf {
        self.icf.unwrap_or(Icf::None)
    }
}

/// What a link says about itself. In a path, `-` means standard output, and nothing means the default name.
#[derive(Clone, Default)]
pub struct ReportOptions<'a> {
    pub style: Style,
    pub trace: trace::Options<'a>,
    pub no_demangle: bool,
    pub quiet_ordering: bool,
    pub manifest: Option<Text<'a>>,
    pub dependency_file: Option<Text<'a>>,
    pub repro: Option<Text<'a>>,
    pub map: Option<Text<'a>>,
    pub cross_references: bool,
    pub loaded_files: bool,
    pub collected: bool,
    pub folded: bool,
    pub symbol_order: Option<Text<'a>>,
    pub why_live: Vec<Text<'a>>,
    pub why_extract: Option<Text<'a>>,
}
