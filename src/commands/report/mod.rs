//! `held report`: where a binary's bytes come from, as a table, as JSON or as a page.

mod growth;
mod page;
mod summary;
mod table;
mod target;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use self::summary::Report;
use super::progress::Progress;
use super::{replay, show};
use crate::base::diag::Result;
use crate::base::sys::{self, Mode};
use crate::input;

/// Show which targets, files and symbols a binary's bytes come from
#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    replay: replay::Arguments,
    /// Write a page, or with --json the JSON, instead of printing a table
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Give the data as JSON
    #[arg(long)]
    json: bool,
    /// Show what grew since the report that --json wrote here
    #[arg(long, value_name = "OLD_JSON", value_hint = clap::ValueHint::FilePath)]
    base: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut progress = Progress::new(4);
    let base = arguments.base.as_deref().map(read_base).transpose()?;
    let replay = arguments.replay.open()?;
    if let Some(output) = &arguments.output {
        super::check_is_no_input(output, replay.files())?;
    }
    let mut report = replay.ask(&mut progress, |link, output, progress| {
        progress.step("adding up");
        Ok(Report::new(&link.output_path().to_string(), output.len() as u64, link.sizes(output)))
    })?;
    report.growth = base.map(|base| growth::since(&base, &report));
    progress.step("writing");
    let Some(path) = &arguments.output else {
        drop(progress);
        show::print(&report, arguments.json)?;
        return Ok(ExitCode::SUCCESS);
    };
    let text = if arguments.json { show::json(&report) + "\n" } else { page::render(&report) };
    sys::write_whole(path, text.as_bytes(), Mode::Data)?;
    Ok(ExitCode::SUCCESS)
}

fn read_base(path: &Path) -> Result<Report> {
    let name = path.to_string_lossy();
    Report::parse(&name, input::utf8(&*name, &super::read(path)?)?)
}
