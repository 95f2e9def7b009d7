//! `/lib` as a [`Backend`], which gives a library the hermetic rules, manifests and depfiles of a link.

use super::backend::{Backend, Job, Link, Request};
use super::coff::driver_options;
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::sys::{Mode, NewFile};
use crate::base::text::{BStr, BString, Text};
use crate::cli::flag::FlagHelp;
use crate::coff::librarian::{self, Library};
use crate::coff::options::{self, Config, LIB_FLAGS};
use crate::input::Files;
use crate::inspect::image::Image;
use crate::inspect::sizes::{Sizes, Source};
use crate::inspect::story::Story;
use crate::output::{Destination, Outputs};
use crate::provenance::OutputDigest;

pub struct Librarian;

/// Whether a command line in link.exe's syntax that starts with `first` is one of lib.exe's.
pub fn is_asked_for(first: Text) -> bool {
    first.eq_ignore_ascii_case(b"/lib") || first.eq_ignore_ascii_case(b"-lib")
}

impl Backend for Librarian {
    fn file_kind(&self) -> &'static str {
        "a library"
    }

    fn owns(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(&object::archive::MAGIC)
    }

    fn flags(&self) -> Vec<(&'static str, Vec<FlagHelp>)> {
        LIB_FLAGS.manual()
    }

    fn configure<'a>(&self, arguments: &[Text<'a>], files: &mut Files<'a>) -> Result<Request<'a>> {
        let mut config = options::parse_for_librarian(arguments, files)?;
        let mut options = driver_options(&mut config, &options::librarian_help);
        if options.wants_link && config.librarian.lists_members {
            options.text_to_print = Some(librarian::list(&config, files)?);
            options.wants_link = false;
        }
        Ok(Request { backend: &Librarian, options, job: Box::new(LibraryJob(config)) })
    }

    fn digest(&self, path: &BStr, output: &[u8]) -> Result<OutputDigest> {
        OutputDigest::new(path, output, &[])
    }

    fn image<'a>(&self, path: &str, _: &'a [u8]) -> Result<Image<'a>> {
        Err(Error::bad_file(path, "a library is not an image"))
    }
}

struct LibraryJob<'a>(Config<'a>);

impl<'a> Job<'a> for LibraryJob<'a> {
    fn replay_as(&mut self, output_path: Text<'a>) {
        self.0.replay_as(output_path);
    }

    fn link(&mut self, files: &mut Files<'a>, reporter: &Reporter) -> Result<Box<dyn Link + '_>> {
        Ok(Box::new(librarian::make(&mut self.0, files, reporter)?))
    }
}

impl Link for Library {
    fn take_error(&mut self) -> Option<Error> {
        None
    }

    fn output_path(&self) -> &BStr {
        self.path.as_ref()
    }

    fn debug_file_path(&self) -> Option<BString> {
        None
    }

    fn write(&self, destination: Destination) -> Result<Outputs> {
        let main = destination.create(&self.path, Mode::Data)?;
        main.write_at(0, &self.bytes)?;
        Ok(Outputs { main, debug_file: None })
    }

    fn companions(&self, _: &NewFile) -> Result<Vec<(BString, Vec<u8>)>> {
        Ok(Vec::new())
    }

    fn listings(&self) -> Vec<(BString, BString)> {
        Vec::new()
    }

    fn stories(&self, _: &str, _: usize) -> Result<(Vec<Story>, usize)> {
        Err(Error::bad_file(&self.path, "it is a library, whose symbols have no places yet"))
    }

    fn sources(&self) -> Vec<Source> {
        Vec::new()
    }

    fn sizes(&self, _: &[u8]) -> Sizes<'_> {
        Sizes::default()
    }
}
