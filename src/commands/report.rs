//! `held report`: where a binary's bytes come from, as a table, as JSON or as a page.

use std::path::PathBuf;
use std::process::ExitCode;

use super::progress::Progress;
use super::{output, replay};
use crate::analysis::report::{self, GrowthLimit, Report, page};
use crate::analysis::wording;
use crate::base::diag::Result;
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Mode};
use crate::toolchain::files::read;

/// Show which targets, files and symbols a binary's bytes come from
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "In place of a manifest, it takes a binary of any linker, or what --json wrote.\n\
                        Exit status: 0, 1 if the binary has grown by more than --max-growth, 2 on trouble.")]
pub struct Arguments {
    #[command(flatten)]
    replay: replay::Arguments,
    /// Write a page, or with --json the JSON, instead of printing a table
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Give the data as JSON
    #[arg(long)]
    json: bool,
    /// Show what grew since the report that --json wrote here, or since this binary
    #[arg(long, value_name = "OLD", value_hint = clap::ValueHint::FilePath)]
    base: Option<PathBuf>,
    /// Fail if the binary is larger than the base by more than this
    #[arg(long, value_name = "BYTES|PERCENT%", requires = "base")]
    max_growth: Option<GrowthLimit>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut progress = Progress::new(4);
    let base = match &arguments.base {
        Some(path) => Some(report::of_file(&path.shown(), &read(path)?)?),
        None => None,
    };
    let mut report = subject(&arguments.replay, &mut progress)?;
    if let Some(base) = &base {
        report::compare_with_base(base, &mut report);
    }

    progress.step("writing");
    if let Some(path) = &arguments.output {
        let text = if arguments.json { wording::json(&report) + "\n" } else { page::render(&report) };
        drop(progress);
        output::write_text(path, &text, Mode::Document)?;
    } else {
        drop(progress);
        output::print(&report, arguments.json)?;
    }

    if let Some(limit) = arguments.max_growth
        && let Some(base) = &base
        && limit.is_exceeded(base.size, report.size)
    {
        let Report { output, size, .. } = &report;
        let gain = size - base.size;
        let message =
            format!("{output} grew by {gain} bytes, from {} to {size}; the limit is {limit}\n", base.size);
        sys::eprint(&wording::inert(&message));
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

fn subject(arguments: &replay::Arguments, progress: &mut Progress) -> Result<Report> {
    let bytes = read(&arguments.manifest)?;
    if report::is_binary_or_json(&bytes) {
        return report::of_file(&arguments.manifest.shown(), &bytes);
    }
    let replay = arguments.parse(&bytes)?;
    output::protect_files_of(&replay.manifest);
    replay::ask(&replay, progress, |link, output, progress| {
        progress.step("adding up");
        Ok(report::of_link(link, output))
    })
}
