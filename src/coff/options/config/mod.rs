//! The settings of one link.

mod image;
mod inputs;
mod outputs;
mod symbols;

use std::fmt::Display;

use crate::base::reporter::Reporter;
use crate::base::text::Text;
use crate::cli::common::CommonOptions;
use crate::cli::flag::{Configuration, Format};
use crate::cli::value::Outcome;
use crate::coff::arch::Machine;

pub use image::*;
pub use inputs::*;
pub use outputs::*;
pub use symbols::*;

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

/// What only `/lib` takes.
#[derive(Default)]
pub struct LibrarianOptions<'a> {
    pub makes_import_library: bool,
    pub lists_members: bool,
    pub removed_members: Vec<Text<'a>>,
}
