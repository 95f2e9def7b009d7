//! `held profile`: from a profiler's output to a file for `--call-graph-ordering-file`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::output;
use super::progress::Progress;
use crate::analysis::profile::{self, Calls};
use crate::analysis::wording;
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Mode, paths};
use crate::toolchain::files::read;

/// Turn callgrind's or perf's output into a file for --call-graph-ordering-file
#[derive(clap::Args)]
#[command(after_help = "Make the inputs with one of:
  valgrind --tool=callgrind --demangle=no PROGRAM
  perf record -g PROGRAM; perf script --no-demangle --no-inline
  perf record -b PROGRAM; perf script --no-demangle -F brstacksym,dso")]
pub struct Arguments {
    /// Profiles, whose counts are added up; - is standard input
    #[arg(required = true, value_name = "PROFILE", value_hint = clap::ValueHint::FilePath)]
    profiles: Vec<PathBuf>,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Keep the calls in the binary of this file name [default: any but libraries and the kernel]
    #[arg(long, value_name = "NAME")]
    binary: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut progress = Progress::new(arguments.profiles.len());
    let arena = Arena::default();
    let mut calls = Calls::default();
    for path in &arguments.profiles {
        progress.step("reading a profile");
        let path = if path == "-" { Path::new(paths::STANDARD_INPUT) } else { path };
        profile::read(&path.shown(), arena.keep(read(path)?), &mut calls)?;
    }
    drop(progress);
    let names: Vec<_> = arguments.profiles.iter().map(|path| path.shown()).collect();
    let graph = profile::call_graph(&calls, arguments.binary.as_deref())
        .map_err(|cause| Error::bad_file(wording::list(&names), cause))?;
    match &arguments.output {
        Some(path) => output::write_text(path, &graph, Mode::Document)?,
        None => sys::print(&graph)?,
    }
    Ok(ExitCode::SUCCESS)
}
