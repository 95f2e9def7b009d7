//! What the subcommands that replay a link have in common.

use std::path::PathBuf;

use super::progress::Progress;
use crate::analysis::replay::Replay;
use crate::analysis::{manifest_file, wording};
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::base::sys::paths::Shown;
use crate::link::Link;
use crate::toolchain::files::read;

/// What every command that replays a link takes.
#[derive(clap::Args)]
pub struct Arguments {
    /// What --manifest wrote; its paths are read from the current folder
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub manifest: PathBuf,
    /// Run the LTO plugin or compiler that the manifest names; only for a manifest that you trust
    #[arg(long)]
    allow_plugin: bool,
}

impl Arguments {
    pub fn open(&self) -> Result<Replay> {
        self.parse(&read(&self.manifest)?)
    }

    pub fn parse(&self, bytes: &[u8]) -> Result<Replay> {
        let path = self.manifest.shown().into_owned();
        let manifest = manifest_file::parse(&path, bytes)?;
        Ok(Replay { path, manifest, may_run_plugin: self.allow_plugin })
    }
}

/// Replays a link in two steps of `progress`, and has `question` look at the link and its output. Inputs other than
/// the recorded ones are an error, and another output gets a warning.
pub fn ask<T>(
    replay: &Replay,
    progress: &mut Progress,
    question: impl FnOnce(&dyn Link, &[u8], &mut Progress) -> Result<T>,
) -> Result<T> {
    progress.step("checking the inputs");
    replay.check_inputs()?;
    progress.step("replaying the link");
    replay.examine(|link, output| {
        if let Some(doubt) = replay.doubt(output)? {
            progress.clear();
            Reporter::default().warn(wording::inert(&format!("{}: {doubt}", replay.path)));
        }
        question(link, output, progress)
    })
}
