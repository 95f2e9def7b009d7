//! `held diff`: why two files, or two folders, differ.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;

use super::output;
use super::progress::Progress;
use crate::analysis::diff::{self, Cause, Chunks, File, Findings};
use crate::audit;
use crate::base::diag::Result;
use crate::base::sys;
use crate::base::sys::paths::Shown;
use crate::toolchain::files::read;

/// Say why two files differ: binaries, objects, archives, text or manifests
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if they are the same, 1 if they differ, 2 on trouble.")]
pub struct Arguments {
    /// Any file that a build makes, or a folder of them
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    a: PathBuf,
    /// Another of the same kind
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    b: PathBuf,
    /// Print JSON, with every finding
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Comparison<'a> {
    a: &'a str,
    b: &'a str,
    same: bool,
    #[serde(flatten)]
    findings: Findings,
    /// For two binaries that differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    chunks: Option<Chunks>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let Arguments { a, b, json } = arguments;
    let (mut findings, chunks) = if sys::is_folder(a) && sys::is_folder(b) {
        (Findings::of(diff::compare_folders(a, b)?.causes()), None)
    } else {
        compare_files(a, b)?
    };
    let same = findings.are_same();
    if !same && audit::is_log(a) && audit::is_log(b) {
        let cause =
            Cause::new("log", "these are the logs of two builds, which always differ in their times".into());
        findings = Findings::of(vec![cause.cure("`held audit` compares the builds that they tell of")]);
    }
    output::print(&Comparison { a: &a.shown(), b: &b.shown(), same, findings, chunks }, *json)?;
    Ok(super::answer(same))
}

fn compare_files(a: &Path, b: &Path) -> Result<(Findings, Option<Chunks>)> {
    let a = File { path: &a.shown(), bytes: &read(a)? };
    let b = File { path: &b.shown(), bytes: &read(b)? };
    // Only binaries take long enough to show progress.
    let mut progress = None;
    let findings = diff::compare(a, b, |doing| progress.get_or_insert_with(|| Progress::new(2)).step(doing))?;
    let chunks = if findings.are_same() { None } else { diff::new_chunks(a, b) };
    Ok((findings, chunks))
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MOST_OF_A_KIND: usize = 8;
        if self.same {
            return writeln!(f, "{} and {} are the same", self.a, self.b);
        }
        writeln!(f, "{} (A) and {} (B) differ", self.a, self.b)?;
        for causes in self.findings.causes.chunk_by(|a, b| (a.kind, a.cure) == (b.kind, b.cure)) {
            for cause in causes.iter().take(MOST_OF_A_KIND) {
                writeln!(f, "{}: {}", cause.kind, cause.message)?;
            }
            if causes.len() > MOST_OF_A_KIND {
                writeln!(f, "  and {} more, which --json lists", causes.len() - MOST_OF_A_KIND)?;
            }
            if let Some(cure) = &causes[0].cure {
                writeln!(f, "  cure: {cure}")?;
            }
        }
        if !self.findings.effects.is_empty() {
            writeln!(f, "as a result: {}", self.findings.effects.join("; "))?;
        }
        if !self.findings.untraced.is_empty() {
            writeln!(f, "also, as a result or not: {}", self.findings.untraced.join("; "))?;
        }
        if let Some(chunks) = &self.chunks {
            writeln!(f, "new to a cache that has A: {chunks}")?;
        }
        Ok(())
    }
}
