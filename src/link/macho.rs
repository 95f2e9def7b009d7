//! Mach-O as a [`Backend`].

use super::backend::{Backend, Description, Job, Link, Options, Request, SideOutput};
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::sys::{self, NewFile};
use crate::base::text::{BStr, BString, Text};
use crate::cli::expand::expand;
use crate::cli::flag::FlagHelp;
use crate::cli::value::Purpose;
use crate::input::Files;
use crate::inspect::image::Image;
use crate::inspect::sizes::{Sizes, Source};
use crate::inspect::story::Story;
use crate::macho::options::{self, Config, FLAGS, ReportOptions};
use crate::macho::{self, Linked, inspect, listing};
use crate::output::{Destination, Outputs};
use crate::provenance::OutputDigest;

pub struct MachO;

pub fn expand_darwin_arguments<'a>(arguments: &[BString], files: &mut Files<'a>) -> Result<Vec<Text<'a>>> {
    expand(&FLAGS, arguments, files)
}

impl Backend for MachO {
    fn file_kind(&self) -> &'static str {
        "a Mach-O file"
    }

    fn owns(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(&object::macho::MH_MAGIC_64.to_le_bytes())
    }

    fn flags(&self) -> Vec<(&'static str, Vec<FlagHelp>)> {
        FLAGS.manual()
    }

    fn configure<'a>(&self, arguments: &[Text<'a>], files: &mut Files<'a>) -> Result<Request<'a>> {
        let mut config = options::parse(arguments, files)?;
        let description = Description {
            help: &options::help,
            version: options::VERSION.into(),
            has_inputs: !config.inputs.list.is_empty(),
            output_path: config.output_path(),
        };
        let mut options = Options::new(&mut config.common, description);
        // ld64 answers `-v` on standard error, and Meson tells the flavours of lld apart by that.
        if config.common.purpose == Purpose::VersionAndLink {
            sys::eprint(&options.text_to_print.take().unwrap_or_default());
        }
        options.side_outputs = vec![
            SideOutput::binary("-dependency_info", config.reports.dependency_info),
            SideOutput::printed("-why_load", config.reports.why_load),
        ];
        Ok(Request { backend: &MachO, options, job: Box::new(config) })
    }

    fn digest(&self, path: &BStr, output: &[u8]) -> Result<OutputDigest> {
        let sections = inspect::output_sections(output).map_err(|error| Error::bad_file(path, error))?;
        let loaded = inspect::loaded_image(output).map_err(|error| Error::bad_file(path, error))?;
        Ok(OutputDigest::new(path, output, &sections)?.with_loaded(loaded))
    }

    fn image<'a>(&self, path: &str, bytes: &'a [u8]) -> Result<Image<'a>> {
        inspect::image(bytes).map_err(|error| Error::bad_file(path, error))
    }
}

impl<'a> Job<'a> for Config<'a> {
    fn replay_as(&mut self, output_path: Text<'a>) {
        self.common.replay_as(output_path);
        self.reports = ReportOptions::default();
    }

    fn link(&mut self, files: &mut Files<'a>, reporter: &Reporter) -> Result<Box<dyn Link + '_>> {
        Ok(Box::new(macho::link(self, files, reporter)?))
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
        None
    }

    fn write(&self, destination: Destination) -> Result<Outputs> {
        macho::write(self, destination)
    }

    fn companions(&self, _: &NewFile) -> Result<Vec<(BString, Vec<u8>)>> {
        Ok(macho::kept_lto_objects(&self.program))
    }

    fn makes_companion_folders(&self) -> bool {
        true
    }

    fn listings(&self) -> Vec<(BString, BString)> {
        listing::listings(self)
    }

    fn stories(&self, pattern: &str, most: usize) -> Result<(Vec<Story>, usize)> {
        Ok(inspect::stories(self, pattern, most))
    }

    fn sources(&self) -> Vec<Source> {
        inspect::sources(self)
    }

    fn sizes(&self, output: &[u8]) -> Sizes<'_> {
        inspect::sizes(self, output)
    }
}
