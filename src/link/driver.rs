//! Runs one link, from its arguments to its files.

use std::process::ExitCode;

use tracing::info_span;

use crate::base::diag::{Error, Result};
use crate::base::reporter;
use crate::base::reporter::Reporter;
use crate::base::sys::{self, Mappings, Mode, NewFile, Trail};
use crate::base::text::{self, BString, ByteSlice, Text, as_path, join};
use crate::base::{par, trace};
use crate::elf::options::{self, Config, Request, flags};
use crate::elf::{self, Destination, Failure, Linked};
use crate::input::{FileRead, Files};
use crate::provenance::{self, Manifest};

/// Makes one more file from the output's path, its bytes and the files that were read.
pub type Derive<'a> = &'a (dyn Fn(Text, sys::Bytes, &[FileRead]) -> Result<NewFile> + Sync);

/// Links as GNU ld's command line `args` asks, and reports any error. `files` holds what was read
/// to get at `args`.
pub fn link(args: &[BString], files: Files) -> ExitCode {
    link_and_derive(args, files, None)
}

pub fn link_and_derive(args: &[BString], mut files: Files, derive: Option<Derive>) -> ExitCode {
    let config = match configure(args, &mut files) {
        Ok(Some(config)) => config,
        Ok(None) => return ExitCode::SUCCESS,
        Err(error) => {
            reporter::report(&error);
            return ExitCode::FAILURE;
        }
    };
    let mut trace_options = config.reports.trace.clone();
    trace_options.time_trace =
        trace_options.time_trace.map(|path| or_beside(path, config.output_path(), ".time-trace"));
    let session = trace::Session::start(&trace_options);
    par::with_threads(config.threads, || {
        let reporter = Reporter::new(config.reports.style);
        let report = |error: Error| reporter.error(&error);
        let finished = run(config, &mut files, &reporter, derive).map_err(report);
        // A trace of a link that fails is worth having too.
        let traced = session.finish().and_then(|traces| write_now(&files, traces)).map_err(report);
        let published = traced.and(finished).and_then(|finished| publish(finished).map_err(report));
        if published.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    })
}

/// `None` if the arguments ask only for help or the version.
fn configure(args: &[BString], files: &mut Files) -> Result<Option<&'static Config>> {
    let config: &'static Config = Box::leak(Box::new(options::parse(args, files)?));
    match config.request {
        Request::Help => sys::print(flags::help())?,
        Request::Version | Request::VersionAndLink => sys::print(flags::VERSION)?,
        Request::Link => return Ok(Some(config)),
    }
    Ok((config.request == Request::VersionAndLink && !config.inputs.list.is_empty()).then_some(config))
}

/// `path`, or if that is empty, the output's with `suffix`.
fn or_beside(path: Text, output: Text, suffix: &str) -> Text {
    if path.is_empty() { text::leak(join!(output, suffix)) } else { path }
}

/// Gives the files that must appear only if all goes well. They are complete, but have no names yet.
fn run(
    config: &'static Config,
    files: &mut Files,
    reporter: &Reporter,
    derive: Option<Derive>,
) -> Result<Vec<NewFile>> {
    for warning in &config.warnings {
        reporter.warn(warning);
    }
    if config.inputs.list.is_empty() {
        return Err(Error::Usage("no input files".into()));
    }
    let outcome = elf::link(config, files, reporter);
    // A bug report is mostly about a link that fails.
    write_repro(config, files, outcome.as_ref().map_or(config.output_path(), Linked::output_path))?;
    let (linked, finished) = match outcome {
        Ok(linked) => (Some(linked), write_files(config, linked, files, reporter, derive)),
        Err(Failure { error, linked }) => (linked, Err(*error)),
    };
    // The map is what shows why a layout has failed.
    let listed = linked.map_or(Ok(()), |linked| {
        let listings = info_span!("reports").in_scope(|| elf::listings(linked));
        write_now(files, listings.into_iter().map(|(path, text)| (listing_path(config, linked, path), text)))
    });
    let _span = info_span!("finish").entered();
    // An input that has changed may be the cause of any other error.
    files.check_unchanged()?;
    finished.and_then(|finished| listed.map(|()| finished))
}

fn write_repro(config: &Config, files: &Files, output: Text) -> Result<()> {
    let Some(path) = config.reports.repro else { return Ok(()) };
    let name_matters = (config.symbols.default_version && config.dynamic.soname.is_none())
        || config.output.separate_debug_file.is_some_and(|path| path.is_empty());
    let name = name_matters.then(|| text::file_name(output).as_bytes());
    let tar = provenance::repro_tar(&provenance::arguments(config, files.reads()), files.reads(), name)?;
    write_now(files, [(or_beside(path, output, ".repro.tar"), tar)])
}

/// As in GNU ld, the map's path may be a folder, and a `%` in it stands for the output's.
fn listing_path(config: &Config, linked: Linked, path: Text) -> Text {
    let output = linked.output_path();
    match path.split_once_str("%") {
        _ if config.reports.map != Some(path) || path == "-" => path,
        Some((before, b"")) => text::leak(join!(before, output, ".map")),
        Some((before, after)) => text::leak(join!(before, output, after)),
        None if sys::is_folder(as_path(path)) => {
            text::leak(join!(path, "/", text::file_name(output), ".map"))
        }
        None => path,
    }
}

/// The output is the last.
fn write_files(
    config: &Config,
    linked: Linked,
    files: &Files,
    reporter: &Reporter,
    derive: Option<Derive>,
) -> Result<Vec<NewFile>> {
    reporter.check()?;
    let path = linked.output_path();
    files.check_is_no_input(path)?;
    if let Some(debug_file) = config.output.separate_debug_file {
        files.check_is_no_input(or_beside(debug_file, path, ".dbg"))?;
    }
    let write = || info_span!("write").in_scope(|| elf::write(linked, Destination::Disk));
    let (outputs, digests) = match config.reports.manifest {
        Some(_) => par::beside(write, || provenance::digest_inputs(files.reads())),
        None => (write(), None),
    };
    let outputs = outputs?;
    let mut finished = Vec::new();
    if let Some((manifest_path, digests)) = config.reports.manifest.zip(digests) {
        let _span = info_span!("manifest").entered();
        let arguments = provenance::arguments(config, files.reads());
        let manifest = Manifest::new(&arguments, digests?, path, outputs.main.contents()?)?;
        finished.extend(stage(files, manifest_path, manifest.to_toml().as_bytes())?);
    }
    if let Some(depfile) = config.reports.dependency_file {
        finished.extend(stage(files, depfile, &provenance::depfile(path, files.reads())?)?);
    }
    if let Some(derive) = derive {
        finished.push(derive(path, outputs.main.contents()?, files.reads())?);
    }
    finished.extend(outputs.debug_file);
    finished.push(outputs.main);
    Ok(finished)
}

/// `-` is standard output, which is written at once.
fn stage(files: &Files, path: Text, bytes: &[u8]) -> Result<Option<NewFile>> {
    if path == "-" {
        return sys::print(bytes).map(|()| None);
    }
    files.check_is_no_input(path)?;
    let file = NewFile::create(as_path(path), Mode::Data)?;
    file.write_at(0, bytes)?;
    Ok(Some(file))
}

/// For the files that do not wait for the link to succeed.
fn write_now(files: &Files, texts: impl IntoIterator<Item = (Text, impl AsRef<[u8]>)>) -> Result<()> {
    for (path, bytes) in texts {
        stage(files, path, bytes.as_ref())?.map_or(Ok(()), NewFile::publish)?;
    }
    Ok(())
}

fn publish(finished: Vec<NewFile>) -> Result<()> {
    par::join(|| finished.into_iter().try_for_each(NewFile::publish), release_inputs).0
}

fn release_inputs() {
    let mappings = Mappings::now();
    let stretches: Vec<&[u8]> = mappings.all().iter().flat_map(|file| file.chunks(8 << 20)).collect();
    par::map(&stretches, |stretch| Trail::new(&mappings).pass(stretch));
}
