//! Runs one link, from its arguments to its files.

use std::mem::ManuallyDrop;
use std::process::ExitCode;

use tracing::info_span;

use super::backend::{Backend, Job, Link, Options, Request};
use super::standard_output;
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::reporter::{self, Reporter};
use crate::base::sys::paths::{self, as_path};
use crate::base::sys::{self, Mode, Trail, Transaction};
use crate::base::text::{BString, ByteSlice, Text, join};
use crate::base::{par, trace};
use crate::cli::argument::Argument;
use crate::input::Files;
use crate::inspect::listings::STANDARD_OUTPUT;
use crate::inspect::sizes::describe_inputs;
use crate::output::{Destination, Outputs};
use crate::provenance::{self, Manifest, OutputDigest};

/// An arena that is never freed. The process ends soon after its link, and the kernel frees all at once.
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
    let session = trace::Session::start(options.reports.trace);
    par::with_threads(options.threads, || {
        let reporter = Reporter::new(options.reports.style);
        let driver = Driver { backend, options: &options, reporter: &reporter };
        let mut transaction = Transaction::default();
        let (finished, output) = driver.run(&mut **job, &mut files, &mut transaction);
        let is_linked = driver.report(finished);
        // A trace of a link that fails is worth having too.
        let is_traced = driver.report(driver.write_traces(session, output.as_ref(), &mut transaction));
        if !is_linked || !is_traced {
            driver.report(transaction.commit_diagnostics());
            return ExitCode::FAILURE;
        }
        let (committed, ()) = par::join(|| transaction.commit(), || release_inputs(files.arena));
        if driver.report(committed) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    })
}

fn configure<'a>(args: &[BString], files: &mut Files<'a>) -> Result<Request<'a>> {
    let request = super::configure(args, files)?;
    if request.options.wants_link {
        standard_output::check_unshared(&request.options, request.options.output_path)?;
    }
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
    /// Prints the error of a step, if it has one. Gives whether the step has succeeded.
    fn report(&self, outcome: Result<()>) -> bool {
        if let Err(error) = &outcome {
            self.reporter.error(error);
        }
        outcome.is_ok()
    }

    /// Leaves the link's files in `transaction`, complete but without their names. Also gives the output's path.
    fn run<'a>(
        &self,
        job: &mut dyn Job<'a>,
        files: &mut Files<'a>,
        transaction: &mut Transaction,
    ) -> (Result<()>, BString) {
        for warning in &self.options.warnings {
            self.reporter.warn(warning);
        }
        let (finished, output) = match job.link(files, self.reporter) {
            Ok(link) => {
                let link = Box::leak(link);
                (self.finish(link, files, transaction), link.output_path())
            }
            Err(error) => {
                self.protect_unread_inputs();
                self.reserve_outputs(self.options.output_path, None, transaction);
                (Err(error), self.options.output_path)
            }
        };
        // A bug report is mostly about a link that fails.
        let reproducible = self.write_repro(files, output, transaction);
        let _span = info_span!("finish").entered();
        // An input that has changed may be the cause of any other error.
        let errors = [finished.err(), reproducible.err()].into_iter().flatten().collect();
        (files.check_unchanged().and(Error::any(errors)), output.into())
    }

    fn write_traces(
        &self,
        session: trace::Session,
        output: Text,
        transaction: &mut Transaction,
    ) -> Result<()> {
        for (path, text) in session.finish()? {
            let is_time_trace = Some(path) == self.options.reports.trace.time_trace;
            let path = if is_time_trace { or_beside(path, output, ".time-trace") } else { path.into() };
            write_diagnostics(transaction, [(path, text)])?;
        }
        Ok(())
    }

    fn finish(&self, link: &mut dyn Link, files: &Files, transaction: &mut Transaction) -> Result<()> {
        let finished = match link.take_error() {
            Some(error) => Err(error),
            None => self.write_files(link, files, transaction),
        };
        if finished.is_err() {
            self.reserve_outputs(link.output_path(), link.debug_file_path(), transaction);
        }
        // The map is what shows why a layout has failed.
        let listed = write_diagnostics(transaction, info_span!("reports").in_scope(|| link.listings()));
        finished.and(listed)
    }

    /// A link that has failed may not have got as far as every file that its arguments name.
    fn protect_unread_inputs(&self) {
        for argument in &self.options.arguments {
            sys::protect(as_path(&argument.text));
            if let Some((_, value)) = argument.text.split_once_str("=") {
                sys::protect(as_path(value));
            }
        }
    }

    /// The diagnostics of a link that has failed must not take the place of an earlier link's files.
    fn reserve_outputs(&self, output: Text, debug_file: Option<BString>, transaction: &mut Transaction) {
        transaction.reserve(as_path(output), Mode::Data);
        if let Some(path) = debug_file {
            transaction.reserve(as_path(&path), Mode::Data);
        }
        let reports = &self.options.reports;
        for path in [reports.manifest, reports.dependency_file].into_iter().flatten() {
            transaction.reserve(as_path(path), Mode::Document);
        }
    }

    fn arguments(&self, files: &Files) -> Vec<&Argument> {
        provenance::arguments(&self.options.arguments, self.options.plugin, files.reads())
    }

    fn write_repro(&self, files: &Files, output: Text, transaction: &mut Transaction) -> Result<()> {
        let Some(path) = self.options.reports.repro else { return Ok(()) };
        let name =
            if self.options.output_holds_its_name { Some(paths::file_name(output).as_bytes()) } else { None };
        let tar = provenance::repro_tar(&self.arguments(files), files.reads(), name)?;
        write_diagnostics(transaction, [(or_beside(path, output, ".repro.tar"), tar)])
    }

    fn manifest(&self, link: &dyn Link, files: &Files, outputs: &Outputs) -> Result<Manifest> {
        let backend = self.backend;
        let path = link.output_path();
        let debug_path = link.debug_file_path();
        let reads = files.reads();
        let main = files.arena.keep(outputs.main.contents()?);
        // This reads the inputs, so it comes before hashing gives their pages back.
        let sources = link.sources();
        let dlls = link.imported_dlls();
        let mappings = files.arena.mappings();
        let digest_debug_file = || match (&debug_path, &outputs.debug_file) {
            (Some(path), Some(file)) => OutputDigest::new(path, &file.contents()?, &[]).map(Some),
            _ => Ok(None),
        };
        // An output is one long job, so it starts first.
        let (output, (debug_file, inputs)) = par::join(
            || backend.digest(path, main),
            || par::join(digest_debug_file, || provenance::digest_inputs(reads, &mappings)),
        );
        let mut manifest = Manifest::new(&self.arguments(files), inputs?, output?, debug_file?)?;
        describe_inputs(&mut manifest, sources);
        manifest.add_dlls(dlls);
        Ok(manifest)
    }

    fn write_files(&self, link: &dyn Link, files: &Files, transaction: &mut Transaction) -> Result<()> {
        self.reporter.check()?;
        if link.output_path() != self.options.output_path {
            standard_output::check_unshared(self.options, link.output_path())?;
        }
        let outputs = link.write(Destination::Disk)?;
        let mut records = Vec::new();
        if let Some(path) = self.options.reports.manifest {
            let manifest = info_span!("manifest").in_scope(|| self.manifest(link, files, &outputs))?;
            records.push((path, BString::from(manifest.to_toml())));
        }
        if let Some(path) = self.options.reports.dependency_file {
            records.push((path, provenance::depfile(link.output_path(), files.reads())?));
        }
        let companions = link.companions(&outputs.main)?;

        transaction.add(outputs.main)?;
        if let Some(debug_file) = outputs.debug_file {
            transaction.add(debug_file)?;
        }
        for (path, bytes) in companions {
            if link.makes_companion_folders()
                && let Some(folder) = paths::folder(&path)
            {
                transaction.create_folder(as_path(folder))?;
            }
            write(transaction, path.as_ref(), &bytes, Mode::Data)?;
        }
        for (path, text) in records {
            write(transaction, path, &text, Mode::Document)?;
        }
        Ok(())
    }
}

/// What goes to standard output is printed at once, and does not wait for the commit.
fn write(transaction: &mut Transaction, path: Text, bytes: &[u8], mode: Mode) -> Result<()> {
    if path == STANDARD_OUTPUT { sys::print(bytes) } else { transaction.write(as_path(path), bytes, mode) }
}

/// For the files that are written even if the link fails.
fn write_diagnostics(
    transaction: &mut Transaction,
    texts: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
) -> Result<()> {
    for (path, bytes) in texts {
        if path.as_ref() == STANDARD_OUTPUT.as_bytes() {
            sys::print(bytes)?;
        } else {
            transaction.write_diagnostic(as_path(path.as_ref()), bytes.as_ref())?;
        }
    }
    Ok(())
}

/// Unmaps the inputs' pages on all threads, where the kernel would use one at exit.
fn release_inputs(arena: &Arena) {
    const JOB_SIZE: usize = 8 << 20;
    let mappings = arena.mappings();
    let stretches: Vec<&[u8]> = mappings.all().iter().flat_map(|file| file.chunks(JOB_SIZE)).collect();
    par::map(&stretches, |stretch| Trail::new(&mappings).pass(stretch));
}
