//! Runs one link, from its arguments to its files.

use std::mem::ManuallyDrop;
use std::process::ExitCode;

use tracing::info_span;

use super::backend::{Backend, Job, Link, Options, Request};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::reporter::{self, Reporter};
use crate::base::sys::{self, Mode, NewFile, Trail};
use crate::base::text::{self, BStr, BString, Text, as_path, join};
use crate::base::{par, trace};
use crate::cli::flag::Argument;
use crate::input::Files;
use crate::inspect::sizes::describe_inputs;
use crate::output::{Destination, Outputs};
use crate::provenance::{self, Manifest, OutputDigest};

/// The process ends soon after its link, and the kernel frees all at once.
pub fn arena() -> ManuallyDrop<Arena> {
    ManuallyDrop::default()
}

/// Links as `args` ask, and reports any error. `files` holds what was read to get at `args`.
pub fn link(args: &[BString], mut files: Files) -> ExitCode {
    let Request { backend, options, job } = match configure(args, &mut files) {
        Ok(request) if request.options.wants_link => request,
        Ok(_) => return ExitCode::SUCCESS,
        Err(error) => {
            reporter::report(&error);
            return ExitCode::FAILURE;
        }
    };
    let mut job = ManuallyDrop::new(job);
    let mut trace_options = options.trace;
    if let Some(path) = &mut trace_options.time_trace {
        *path = files.arena.text(or_beside(path, options.output_path, ".time-trace"));
    }
    let session = trace::Session::start(trace_options);
    par::with_threads(options.threads, || {
        let reporter = Reporter::new(options.style);
        let driver = Driver { backend, options: &options, reporter: &reporter };
        let report = |error: Error| reporter.error(&error);
        let finished = driver.run(&mut **job, &mut files).map_err(report);
        // A trace of a link that fails is worth having too.
        let traced = session.finish().and_then(|traces| write_now(&files, traces)).map_err(report);
        let published =
            traced.and(finished).and_then(|finished| publish(finished, files.arena).map_err(report));
        if published.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    })
}

fn configure<'a>(args: &[BString], files: &mut Files<'a>) -> Result<Request<'a>> {
    let request = super::configure(args, files)?;
    if let Some(text) = &request.options.text_to_print {
        sys::print(text)?;
    }
    Ok(request)
}

/// `path`, or if that is empty, the output's with `suffix`.
fn or_beside(path: Text, output: Text, suffix: &str) -> BString {
    if path.is_empty() { join!(output, suffix) } else { path.into() }
}

struct Driver<'a> {
    backend: &'a dyn Backend,
    options: &'a Options<'a>,
    reporter: &'a Reporter,
}

impl Driver<'_> {
    /// Gives the files that must appear only if all goes well. They are complete, but have no names yet.
    fn run<'a>(&self, job: &mut dyn Job<'a>, files: &mut Files<'a>) -> Result<Vec<NewFile>> {
        for warning in &self.options.warnings {
            self.reporter.warn(warning);
        }
        let outcome = job.link(files, self.reporter);
        // A bug report is mostly about a link that fails.
        self.write_repro(
            files,
            outcome.as_ref().map_or(self.options.output_path, |link| link.output_path()),
        )?;
        let finished = outcome.and_then(|link| self.finish(&mut **ManuallyDrop::new(link), files));
        let _span = info_span!("finish").entered();
        // An input that has changed may be the cause of any other error.
        files.check_unchanged()?;
        finished
    }

    fn finish(&self, link: &mut dyn Link, files: &Files) -> Result<Vec<NewFile>> {
        let finished = link.take_error().map_or_else(|| self.write_files(link, files), Err);
        // The map is what shows why a layout has failed.
        let listed = write_now(files, info_span!("reports").in_scope(|| link.listings()));
        finished.and_then(|finished| listed.map(|()| finished))
    }

    fn arguments(&self, files: &Files) -> Vec<&Argument> {
        provenance::arguments(&self.options.arguments, self.options.plugin, files.reads())
    }

    fn write_repro(&self, files: &Files, output: Text) -> Result<()> {
        let Some(path) = self.options.repro else { return Ok(()) };
        let name = self.options.output_holds_its_name.then(|| &**text::file_name(output));
        let tar = provenance::repro_tar(&self.arguments(files), files.reads(), name)?;
        write_now(files, [(or_beside(path, output, ".repro.tar"), tar)])
    }

    fn manifest(&self, link: &dyn Link, files: &Files, outputs: &Outputs) -> Result<Manifest> {
        let backend = self.backend;
        let path = link.output_path();
        let debug_path = link.debug_file_path();
        let reads = files.reads();
        let main = files.arena.keep(outputs.main.contents()?);
        // This reads the inputs, so it comes before hashing gives their pages back.
        let sources = link.sources();
        let mappings = files.arena.mappings();
        let digest_debug_file = || {
            let debug_file = debug_path.as_ref().zip(outputs.debug_file.as_ref());
            debug_file.map(|(path, file)| OutputDigest::new(path, &file.contents()?, &[])).transpose()
        };
        // An output is one long job, so it starts first.
        let (output, (debug_file, inputs)) = par::join(
            || backend.digest(path, main),
            || par::join(digest_debug_file, || provenance::digest_inputs(reads, &mappings)),
        );
        let mut manifest = Manifest::new(&self.arguments(files), inputs?, output?, debug_file?)?;
        describe_inputs(&mut manifest, sources);
        Ok(manifest)
    }

    /// The output is the last.
    fn write_files(&self, link: &dyn Link, files: &Files) -> Result<Vec<NewFile>> {
        self.reporter.check()?;
        let path = link.output_path();
        files.check_is_no_input(path)?;
        let debug_path = link.debug_file_path();
        if let Some(debug_path) = &debug_path {
            files.check_is_no_input(debug_path.as_ref())?;
            check_is_another_file(debug_path.as_ref(), path)?;
        }
        let outputs = link.write(Destination::Disk)?;
        let mut finished = Vec::new();
        if let Some(manifest_path) = self.options.manifest {
            let manifest = info_span!("manifest").in_scope(|| self.manifest(link, files, &outputs))?;
            finished.extend(stage(files, manifest_path, manifest.to_toml().as_bytes())?);
        }
        if let Some(depfile) = self.options.dependency_file {
            finished.extend(stage(files, depfile, &provenance::depfile(path, files.reads())?)?);
        }
        for (companion, bytes) in link.companions(&outputs.main)? {
            check_is_another_file(companion.as_ref(), path)?;
            finished.extend(stage(files, companion.as_ref(), &bytes)?);
        }
        finished.extend(outputs.debug_file);
        finished.push(outputs.main);
        Ok(finished)
    }
}

fn check_is_another_file(companion: &BStr, output: &BStr) -> Result<()> {
    let [a, b] = [companion, output].map(|path| as_path(path));
    // The output may not exist yet, and then only the names can be compared.
    if sys::is_same_file(a, b) || std::path::absolute(a).ok() == std::path::absolute(b).ok() {
        return Err(Error::bad_file(
            companion,
            "it is to be written beside the output, but is also the output",
        ));
    }
    Ok(())
}

/// `-` is standard output, which is written at once.
fn stage(files: &Files, path: Text, bytes: &[u8]) -> Result<Option<NewFile>> {
    if path == "-" {
        return sys::print(bytes).map(|()| None);
    }
    files.check_is_no_input(path)?;
    NewFile::with_bytes(as_path(path), bytes, Mode::Data).map(Some)
}

/// For the files that do not wait for the link to succeed.
fn write_now(
    files: &Files,
    texts: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
) -> Result<()> {
    for (path, bytes) in texts {
        if let Some(file) = stage(files, BStr::new(&path), bytes.as_ref())? {
            file.publish()?;
        }
    }
    Ok(())
}

fn publish(finished: Vec<NewFile>, arena: &Arena) -> Result<()> {
    par::join(|| finished.into_iter().try_for_each(NewFile::publish), || release_inputs(arena)).0
}

fn release_inputs(arena: &Arena) {
    let mappings = arena.mappings();
    let stretches: Vec<&[u8]> = mappings.all().iter().flat_map(|file| file.chunks(8 << 20)).collect();
    par::map(&stretches, |stretch| Trail::new(&mappings).pass(stretch));
}
