//! `held report`: where a binary's bytes come from, as a table, as JSON or as a page.

mod binary;
mod contents;
mod growth;
mod limit;
mod listed;
mod names;
mod page;
mod pairing;
mod summary;
mod table;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use self::limit::GrowthLimit;
use self::summary::Report;
use super::progress::Progress;
use super::{replay, show};
use crate::base::diag::Result;
use crate::base::sys::{self, Mode};
use crate::input;
use crate::link::backend_of_file;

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
    let base = arguments.base.as_deref().map(|path| of_file(path, &super::read(path)?)).transpose()?;
    let mut report = subject(arguments, &mut progress)?;
    if let Some(base) = &base {
        growth::add_since(base, &mut report);
    }
    progress.step("writing");
    let text = arguments
        .output
        .as_ref()
        .map(|_| if arguments.json { show::json(&report) + "\n" } else { page::render(&report) });
    drop(progress);
    match arguments.output.as_ref().zip(text) {
        Some((path, text)) => super::write_text(path, &text, Mode::Document)?,
        None => show::print(&report, arguments.json)?,
    }
    let gate = arguments.max_growth.zip(base).filter(|(limit, base)| limit.is_passed(base.size, report.size));
    if let Some((limit, base)) = &gate {
        let Report { output, size, .. } = &report;
        let gain = size - base.size;
        sys::eprint(&show::inert(&format!(
            "{output} grew by {gain} bytes, from {} to {size}; the limit is {limit}\n",
            base.size
        )));
    }
    Ok(super::answer(gate.is_none()))
}

fn subject(arguments: &Arguments, progress: &mut Progress) -> Result<Report> {
    let path = &arguments.replay.manifest;
    let bytes = super::read(path)?;
    let is_json = input::text(b"".into(), &bytes).is_ok_and(|text| text.trim_ascii_start().starts_with(b"{"));
    if is_json || backend_of_file(&bytes).is_some() {
        return of_file(path, &bytes);
    }
    let replay = arguments.replay.parse(&bytes)?;
    super::protect_files_of(&replay.manifest);
    replay.ask(progress, |link, output, progress| {
        progress.step("adding up");
        let path = link.output_path().to_string();
        let image = backend_of_file(output).and_then(|backend| backend.image(&path, output).ok());
        let mut sizes = link.sizes(output);
        listed::add_missing(&mut sizes, output, None);
        Ok(Report::new(&path, output.len() as u64, sizes, image.as_ref()))
    })
}

/// Of a binary, or from JSON.
fn of_file(path: &Path, bytes: &[u8]) -> Result<Report> {
    let name = path.to_string_lossy();
    match backend_of_file(bytes) {
        Some(backend) => {
            let image = backend.image(&name, bytes)?;
            let mut sizes = binary::sizes(&image);
            listed::add_missing(&mut sizes, bytes, Some(0));
            Ok(Report::new(&name, bytes.len() as u64, sizes, Some(&image)))
        }
        None => Report::parse(&name, input::utf8(&*name, bytes)?),
    }
}
