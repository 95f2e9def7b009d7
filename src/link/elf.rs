//! ELF as a [`Backend`].

use super::backend::{Backend, Description, Job, Link, Options, Request, SideOutput};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::sys::NewFile;
use crate::base::text::{BStr, BString, Text};
use crate::cli::VERSION;
use crate::cli::expand::expand;
use crate::cli::flag::FlagHelp;
use crate::elf::options::{self, Config, ReportOptions, flags};
use crate::elf::{self, inspect, interface, listing};
use crate::input::{self, Files, Format};
use crate::inspect::image::Image;
use crate::inspect::sizes::{Sizes, Source};
use crate::inspect::story::Story;
use crate::output::{Destination, Outputs, Split};
use crate::provenance::OutputDigest;
use crate::script;
use crate::script::ast::Command;

pub use crate::elf::debug::{is_debug_file, supersedes};
pub use crate::elf::inspect::check_package;
pub use crate::elf::interface::library_names;

pub struct Elf;

pub fn split_debug_file(path: &str, bytes: &[u8]) -> Result<Split> {
    elf::debug::split(path, bytes)
}

/// Both of GNU ld's formats have the same response files, and the same flags that bear on reading them.
pub fn expand_gnu_arguments<'a>(arguments: &[BString], files: &mut Files<'a>) -> Result<Vec<Text<'a>>> {
    expand(&flags::FLAGS, arguments, files)
}

impl Backend for Elf {
    fn file_kind(&self) -> &'static str {
        "an ELF file"
    }

    fn owns(&self, bytes: &[u8]) -> bool {
        Format::of(bytes) == Format::Elf
    }

    fn flags(&self) -> Vec<(&'static str, Vec<FlagHelp>)> {
        flags::FLAGS.manual()
    }

    fn configure<'a>(&self, arguments: &[Text<'a>], files: &mut Files<'a>) -> Result<Request<'a>> {
        let mut config = options::parse(arguments, files)?;
        if config.output.separate_debug_file.is_some() && files.is_bazels_output(config.output_path()) {
            let cause = "Bazel would drop the file of --separate-debug-file, and the debug info with it";
            return Err(Error::Usage(format!("{cause}; use the rule held_debug_files")));
        }
        let options = driver_options(&mut config);
        Ok(Request { backend: &Elf, options, job: Box::new(elf::Job::new(config)) })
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

pub struct NamedFile<'a> {
    /// A path, or what follows `-l`.
    pub name: Text<'a>,
    pub is_library: bool,
    pub line: usize,
}

/// The files that a script names when it stands in for a library, as `libc.so` does.
pub fn files_named_in<'a>(arena: &'a Arena, path: Text<'a>, bytes: &'a [u8]) -> Result<Vec<NamedFile<'a>>> {
    let mut refuse = |_: &BStr, _: &[_]| {
        Err(Error::bad_file(path, "a script with INCLUDE cannot be moved into a sysroot"))
    };
    let mut named = Vec::new();
    for command in script::parse(arena, path, arena.lend(input::text(path, bytes)?), &mut refuse)? {
        let (Command::Input(files) | Command::Group(files)) = command else { continue };
        for file in files.iter() {
            named.push(NamedFile { name: file.name, is_library: file.is_library, line: file.at.line });
        }
    }
    Ok(named)
}

fn driver_options<'a>(config: &mut Config<'a>) -> Options<'a> {
    let description = Description {
        help: &flags::help,
        version: VERSION.into(),
        has_inputs: !config.inputs.list.is_empty(),
        output_path: config.output_path(),
    };
    let mut options = Options::new(&mut config.common, description);
    let names_version = config.symbols.default_version && config.dynamic.soname.is_none();
    let names_debug_file = config.output.separate_debug_file.is_some_and(|path| path.is_empty());
    options.output_holds_its_name = names_version || names_debug_file;
    options.side_outputs = vec![
        SideOutput::binary("--interface-library", config.reports.interface_library),
        SideOutput::printed("--print-memory-usage", config.reports.memory_usage),
        SideOutput::printed("--trace-symbol", !config.reports.traced_symbols.is_empty()),
    ];
    options.plugin = config.common.lto.optimizer();
    options.plugin_reads_environment = config.common.lto.has_gcc_plugin();
    options
}

impl<'a> Job<'a> for elf::Job<'a> {
    fn replay_as(&mut self, output_path: Text<'a>) {
        self.config.common.replay_as(output_path);
        self.config.reports = ReportOptions::default();
    }

    fn link(&mut self, files: &mut Files<'a>, reporter: &Reporter) -> Result<Box<dyn Link + '_>> {
        let link = elf::link(self, files, reporter)?;
        let program = link.linked().program;
        if program.is_flat_binary() && link.debug_file_path().is_some() {
            return Err(Error::Usage(
                "a flat binary and --separate-debug-file cannot be used together".into(),
            ));
        }
        if files.is_hermetic() {
            for file in program.files.iter().filter(|file| file.input.state.raw_binary) {
                let cure = "give a relative path, since the symbols are named by it";
                files.check_portable("the -b binary input", BStr::new(&file.input.id.path), cure)?;
            }
        }
        Ok(Box::new(link))
    }
}

impl Link for elf::Link<'_> {
    fn take_error(&mut self) -> Option<Error> {
        self.error.take()
    }

    fn output_path(&self) -> &BStr {
        self.linked().output_path()
    }

    fn debug_file_path(&self) -> Option<BString> {
        self.linked().debug_file_path()
    }

    fn write(&self, destination: Destination) -> Result<Outputs> {
        elf::write(self, destination)
    }

    fn companions(&self, output: &NewFile) -> Result<Vec<(BString, Vec<u8>)>> {
        let Some(path) = self.linked().program.config.reports.interface_library else {
            return Ok(Vec::new());
        };
        Ok(vec![(path.into(), interface::stub(self.output_path(), &output.contents()?)?)])
    }

    fn listings(&self) -> Vec<(BString, BString)> {
        listing::listings(self.linked())
    }

    fn stories(&self, pattern: &str, most: usize) -> Result<(Vec<Story>, usize)> {
        inspect::stories(self.linked(), pattern, most)
    }

    fn sources(&self) -> Vec<Source> {
        let mut sources = inspect::sources(self.linked().program, self.linked().selection);
        sources.extend(self.intermediate.iter().map(inspect::intermediate_source));
        sources
    }

    fn sizes(&self, output: &[u8]) -> Sizes<'_> {
        inspect::sizes(self.linked(), output)
    }
}
