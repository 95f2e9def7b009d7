//! PE/COFF as a [`Backend`], under either of its command lines.

use super::backend::{Backend, Description, Job, Link, Options, Request, SideOutput};
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::sys::NewFile;
use crate::base::text::{BStr, BString, Text};
use crate::cli::VERSION;
use crate::cli::expand::expand;
use crate::cli::flag::FlagHelp;
use crate::coff::options::{self, Config, Flavor, MINGW_FLAGS, MSVC_FLAGS, ReportOptions};
use crate::coff::{self, Linked, inspect, listing};
use crate::input::Files;
use crate::inspect::image::Image;
use crate::inspect::sizes::{Sizes, Source};
use crate::inspect::story::Story;
use crate::output::{Destination, Outputs};
use crate::provenance::OutputDigest;

pub use crate::pdb::{debug_database, is_pdb};

pub struct Coff(Flavor);

pub const MINGW: Coff = Coff(Flavor::MinGw);
pub const MSVC: Coff = Coff(Flavor::Msvc);

pub fn expand_microsoft_arguments<'a>(arguments: &[BString], files: &mut Files<'a>) -> Result<Vec<Text<'a>>> {
    expand(&MSVC_FLAGS, arguments, files)
}

pub fn is_for_mingw(arguments: &[Text]) -> bool {
    arguments.iter().any(|&argument| argument == "-mi386pep")
        || arguments.array_windows().any(|&[flag, value]| flag == "-m" && value == "i386pep")
}

pub fn driver_options<'a>(config: &mut Config<'a>, help: &dyn Fn() -> String) -> Options<'a> {
    // Without these very words, Meson takes Clang's linker for lld-link.
    let flavor = if config.is_mingw() { "for MinGW (compatible with GNU linkers)\n" } else { "" };
    let description = Description {
        help,
        version: format!("{VERSION}{flavor}"),
        has_inputs: !config.inputs.list.is_empty(),
        output_path: config.output_path(),
    };
    let mut options = Options::new(&mut config.common, description);
    options.output_holds_its_name = true;
    options.side_outputs = vec![SideOutput::text("/map", config.reports.microsoft_map)];
    options
}

impl Backend for Coff {
    fn file_kind(&self) -> &'static str {
        "a PE image"
    }

    fn owns(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(b"MZ")
    }

    fn flags(&self) -> Vec<(&'static str, Vec<FlagHelp>)> {
        match self.0 {
            Flavor::MinGw => MINGW_FLAGS.manual(),
            Flavor::Msvc => MSVC_FLAGS.manual(),
        }
    }

    fn configure<'a>(&self, arguments: &[Text<'a>], files: &mut Files<'a>) -> Result<Request<'a>> {
        let mut config = options::parse(self.0, arguments, files)?;
        let options = driver_options(&mut config, &|| options::help(self.0));
        Ok(Request { backend: &MSVC, options, job: Box::new(config) })
    }

    fn digest(&self, path: &BStr, output: &[u8]) -> Result<OutputDigest> {
        let sections = inspect::output_sections(output).map_err(|error| Error::bad_file(path, error))?;
        let loaded = inspect::loaded_image(output).map_err(|error| Error::bad_file(path, error))?;
        Ok(OutputDigest::new(path, output, &sections)?.with_loaded(loaded))
    }

    fn image<'a>(&self, path: &str, bytes: &'a [u8]) -> Result<Image<'a>> {
        inspect::image(path, bytes)
    }
}

impl<'a> Job<'a> for Config<'a> {
    fn replay_as(&mut self, output_path: Text<'a>) {
        self.common.replay_as(output_path);
        self.reports = ReportOptions::default();
    }

    fn link(&mut self, files: &mut Files<'a>, reporter: &Reporter) -> Result<Box<dyn Link + '_>> {
        Ok(Box::new(coff::link(self, files, reporter)?))
    }
}

impl Link for Linked<'_> {
    fn take_error(&mut self) -> Option<Error> {
        None
    }

    fn output_path(&self) -> &BStr {
        self.program.config.output_path()
    }

    fn debug_file_path(&self) -> Option<BString> {
        if self.pdb.is_some() { Some(coff::pdb_path(self.program.config)) } else { None }
    }

    fn write(&self, destination: Destination) -> Result<Outputs> {
        coff::write(self, destination)
    }

    fn companions(&self, output: &NewFile) -> Result<Vec<(BString, Vec<u8>)>> {
        coff::companions(self, output)
    }

    fn listings(&self) -> Vec<(BString, BString)> {
        listing::listings(self)
    }

    fn stories(&self, pattern: &str, most: usize) -> Result<(Vec<Story>, usize)> {
        inspect::stories(self, pattern, most)
    }

    fn sources(&self) -> Vec<Source> {
        inspect::sources(self)
    }

    fn imported_dlls(&self) -> Vec<(String, String)> {
        inspect::imported_dlls(self)
    }

    fn sizes(&self, output: &[u8]) -> Sizes<'_> {
        inspect::sizes(self, output)
    }
}
