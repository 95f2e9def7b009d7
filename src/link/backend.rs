//! All that the driver and the subcommands know of an object format.
//!
//! A [`Backend`] turns arguments into a [`Job`], and the job into a [`Link`], in which every byte is decided
//! and none is written. Publishing files, manifests, traces and wording are the same for every format.

use std::num::NonZeroUsize;

use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::sys::NewFile;
use crate::base::text::{BStr, BString, Text};
use crate::cli::argument::Argument;
use crate::cli::common::{CommonOptions, ReportOptions};
use crate::cli::flag::FlagHelp;
use crate::cli::value::Purpose;
use crate::input::Files;
use crate::inspect::image::Image;
use crate::inspect::sizes::{Sizes, Source};
use crate::inspect::story::Story;
use crate::output::{Destination, Outputs};
use crate::provenance::OutputDigest;

pub trait Backend: Sync {
    /// Such as "an ELF file", for messages.
    fn file_kind(&self) -> &'static str;

    /// Whether a file is of this format.
    fn owns(&self, bytes: &[u8]) -> bool;

    /// What the man page and the completions list, by heading.
    fn flags(&self) -> Vec<(&'static str, Vec<FlagHelp>)>;

    /// Response files have been expanded.
    fn configure<'a>(&self, arguments: &[Text<'a>], files: &mut Files<'a>) -> Result<Request<'a>>;

    /// What a manifest records of a finished output.
    fn digest(&self, path: &BStr, output: &[u8]) -> Result<OutputDigest>;

    /// What `held diff` compares.
    fn image<'a>(&self, path: &str, bytes: &'a [u8]) -> Result<Image<'a>>;
}

/// A command line, understood.
pub struct Request<'a> {
    pub backend: &'static dyn Backend,
    pub options: Options<'a>,
    pub job: Box<dyn Job<'a> + 'a>,
}

/// The part of a command line that is the driver's business. An empty path stands for the default name.
pub struct Options<'a> {
    /// The help or the version.
    pub text_to_print: Option<String>,
    /// `false` if that text is all that was asked for.
    pub wants_link: bool,
    pub arguments: Vec<Argument>,
    pub warnings: Vec<String>,
    pub threads: Option<NonZeroUsize>,
    pub reports: ReportOptions<'a>,
    /// An input may yet name another: see [`Link::output_path`].
    pub output_path: Text<'a>,
    /// Whether the output's file name reaches its bytes.
    pub output_holds_its_name: bool,
    /// Whatever else the format's own flags may send to standard output.
    pub side_outputs: Vec<SideOutput<'a>>,
    /// The plugin or the compiler that LTO would run.
    pub plugin: Option<Text<'a>>,
    /// GCC's plugin reads the environment, so no manifest can record all that it was told.
    pub plugin_reads_environment: bool,
}

impl<'a> Options<'a> {
    /// What follows from the flags that every format has. A format then sets what is its own.
    pub fn new(common: &mut CommonOptions<'a>, description: Description<'a, '_>) -> Self {
        let (text_to_print, wants_link) = match common.purpose {
            Purpose::Help => (Some((description.help)()), false),
            Purpose::Version => (Some(description.version), false),
            Purpose::VersionAndLink => (Some(description.version), description.has_inputs),
            Purpose::Link => (None, true),
        };
        Self {
            text_to_print,
            wants_link,
            arguments: std::mem::take(&mut common.arguments),
            warnings: std::mem::take(&mut common.warnings),
            threads: common.threads,
            reports: common.reports.clone(),
            output_path: description.output_path,
            output_holds_its_name: false,
            side_outputs: Vec::new(),
            plugin: common.lto.compiler,
            plugin_reads_environment: false,
        }
    }
}

/// What only a format can say of its command line.
pub struct Description<'a, 'h> {
    pub help: &'h dyn Fn() -> String,
    pub version: String,
    pub has_inputs: bool,
    pub output_path: Text<'a>,
}

/// A file that a flag asks for. `-` is standard output.
#[derive(Clone, Copy)]
pub struct SideOutput<'a> {
    pub flag: &'static str,
    pub path: Option<Text<'a>>,
    pub is_binary: bool,
}

impl<'a> SideOutput<'a> {
    pub fn text(flag: &'static str, path: Option<Text<'a>>) -> Self {
        Self { flag, path, is_binary: false }
    }

    pub fn binary(flag: &'static str, path: Option<Text<'a>>) -> Self {
        Self { flag, path, is_binary: true }
    }

    pub fn printed(flag: &'static str, is_wanted: bool) -> Self {
        Self::text(flag, if is_wanted { Some("-".into()) } else { None })
    }
}

pub trait Job<'a>: Send {
    /// For a replay: names the output, and asks for no warning or listing.
    fn replay_as(&mut self, output_path: Text<'a>);

    /// An error that leaves a layout to show in a map comes from [`Link::take_error`] instead.
    fn link(&mut self, files: &mut Files<'a>, reporter: &Reporter) -> Result<Box<dyn Link + '_>>;
}

pub trait Link {
    /// With an error, only [`Self::listings`] may be asked for.
    fn take_error(&mut self) -> Option<Error>;

    fn output_path(&self) -> &BStr;

    fn debug_file_path(&self) -> Option<BString>;

    fn write(&self, destination: Destination) -> Result<Outputs>;

    /// Small files that appear together with the output, such as an import library, each with its path.
    fn companions(&self, output: &NewFile) -> Result<Vec<(BString, Vec<u8>)>>;

    /// Whether the folders of those files are made if they are missing.
    fn makes_companion_folders(&self) -> bool {
        false
    }

    /// The map and its like, each with the path that it goes to. `-` is standard output.
    fn listings(&self) -> Vec<(BString, BString)>;

    /// The first `most` symbols that match, and the number of all that do.
    fn stories(&self, pattern: &str, most: usize) -> Result<(Vec<Story>, usize)>;

    /// The input files, and their members.
    fn sources(&self) -> Vec<Source>;

    /// The DLLs that the output imports from, each after the path of its import library.
    fn imported_dlls(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// `output` is what [`Self::write`] made.
    fn sizes(&self, output: &[u8]) -> Sizes<'_>;
}
