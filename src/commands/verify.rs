//! `held verify`: whether a manifest's link still gives its output.

use std::fmt;
use std::process::ExitCode;

use super::progress::Progress;
use super::{output, replay};
use crate::analysis::replay::FileState;
use crate::analysis::verify::{self, Relink, Verdict};
use crate::analysis::wording;
use crate::base::diag::Result;
use crate::base::par;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Check a manifest's inputs, link again, and compare the results
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Exit status: 0 if the link reproduces, 1 if not, 2 on trouble. No file is changed.")]
pub struct Arguments {
    #[command(flatten)]
    replay: replay::Arguments,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let replay = arguments.replay.open()?;
    let mut progress = Progress::new(verify::count_steps(&replay));
    let verdict = verify::verify(&replay, |doing| progress.step(doing))?;
    drop(progress);
    output::print(&verdict, arguments.json)?;
    Ok(super::answer(verdict.verified))
}

impl fmt::Display for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut cures = par::Set::default();
        for input in &self.inputs {
            writeln!(f, "input {}: {}", input.path, input.state)?;
            if let Some(cure) = input.cure()
                && cures.insert(cure)
            {
                writeln!(f, "  cure: {cure}")?;
            }
        }
        for Relink { threads, state, sections } in &self.links {
            let place =
                if sections.is_empty() { String::new() } else { format!(" in {}", wording::list(sections)) };
            writeln!(f, "link on {}: {state}{place}", wording::count(threads, "thread"))?;
        }
        if let Some(FileState { path, state }) = &self.debug_file {
            writeln!(f, "debug file {path}: {state}")?;
        }
        let FileState { path, state } = &self.output;
        writeln!(f, "output {path}: {state}")?;
        if self.held != VERSION {
            writeln!(f, "the manifest is from held {}, and this is {VERSION}", self.held)?;
        }
        writeln!(f, "{path} {}", if self.verified { "reproduces" } else { "is not verified" })
    }
}
