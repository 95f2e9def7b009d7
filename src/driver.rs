//! Runs one link, from its arguments to its files.

use std::process::ExitCode;

use tracing::info_span;

use crate::config::{self, Config, Request, flags};
use crate::diag::{self, Error, Reporter, Result};
use crate::elf::{self, Destination};
use crate::input::Files;
use crate::provenance::{self, Manifest};
use crate::sys::{self, Mappings, Mode, NewFile, Trail};
use crate::text::{self, BString, Text, as_path, join};
use crate::{par, trace};

/// Links as GNU ld's command line `args` asks, and reports any error. `files` holds what was read
/// to get at `args`.
pub fn link(args: &[BString], mut files: Files) -> ExitCode {
    let config: &'static Config = match config::parse(args, &mut files) {
        Ok(config) => Box::leak(Box::new(config)),
        Err(error) => {
            diag::report(&error);
            return ExitCode::FAILURE;
        }
    };
    let printed = match config.request {
        Request::Help => sys::print(flags::help()),
        Request::Version | Request::VersionAndLink => sys::print(flags::VERSION),
        Request::Link => Ok(()),
    };
    if let Err(error) = printed {
        diag::report(&error);
        return ExitCode::FAILURE;
    }
    if config.request != Request::Link
        && (config.request != Request::VersionAndLink || config.inputs.list.is_empty())
    {
        return ExitCode::SUCCESS;
    }
    let session = trace::Session::start(&trace_options(config));
    par::with_threads(config.threads, || {
        let reporter = Reporter::new(config.reports.style);
        let succeeds = |result: Result<()>| result.map_err(|error| reporter.error(&error)).is_ok();
        // A trace of a link that fails is worth having too.
        if succeeds(run(config, &mut files, &reporter)) & succeeds(session.finish()) {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        }
    })
}

fn trace_options(config: &Config) -> trace::Options {
    let mut options = config.reports.trace.clone();
    options.time_trace = options.time_trace.map(|path| or_beside(path, config.output_path(), ".time-trace"));
    options
}

/// `path`, or if that is empty, the output's with `suffix`.
fn or_beside(path: Text, output: Text, suffix: &str) -> Text {
    if path.is_empty() { text::leak(join!(output, suffix)) } else { path }
}

/// Every file is complete before any is given its name, and the output is the last.
fn run(config: &'static Config, files: &mut Files, reporter: &Reporter) -> Result<()> {
    config.warnings.iter().for_each(|warning| reporter.warn(warning));
    if config.inputs.list.is_empty() {
        return Err(Error::Usage("no input files".into()));
    }
    let linked = elf::link(config, files, reporter);
    let (reports, path) =
        (&config.reports, linked.as_ref().map_or(config.output_path(), |linked| linked.output_path()));
    // A bug report is mostly about a link that fails.
    if let Some(tar) = reports.repro {
        sys::write_whole(
            as_path(or_beside(tar, path, ".repro.tar")),
            &provenance::repro_tar(&provenance::arguments(config, files.reads()), files.reads())?,
            Mode::Data,
        )?;
    }
    let linked = linked?;
    reporter.check()?;

    let write = || info_span!("write").in_scope(|| elf::write(linked, Destination::Disk));
    let (outputs, digests) = match reports.manifest {
        Some(_) => par::beside(write, || provenance::digest_inputs(files.reads())),
        None => (write(), None),
    };
    let (outputs, mut texts) = (outputs?, info_span!("reports").in_scope(|| elf::listings(linked)));
    if let Some((manifest, digests)) = reports.manifest.zip(digests) {
        let _span = info_span!("manifest").entered();
        let arguments = provenance::arguments(config, files.reads());
        texts.push((
            manifest,
            Manifest::new(&arguments, digests?, path, outputs.main.contents()?)?.to_toml().into(),
        ));
    }
    if let Some(depfile) = reports.dependency_file {
        texts.push((depfile, provenance::depfile(path, files.reads())?));
    }
    let mut finished = Vec::new();
    for (path, text) in texts {
        if path == "-" {
            sys::print(&text)?;
        } else {
            finished.push(
                NewFile::create(as_path(path), Mode::Data)
                    .and_then(|file| file.write_at(0, &text).map(|()| file))?,
            );
        }
    }
    let _span = info_span!("finish").entered();
    let publish = || {
        finished.into_iter().chain(outputs.debug_file).chain([outputs.main]).try_for_each(NewFile::publish)
    };
    par::join(publish, release_inputs).0
}

fn release_inputs() {
    let mappings = Mappings::now();
    let stretches: Vec<&[u8]> = mappings.all().iter().flat_map(|file| file.chunks(8 << 20)).collect();
    par::map(&stretches, |stretch| Trail::new(&mappings).pass(stretch));
}
