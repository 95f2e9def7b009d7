//! `held diff`: why two binaries, or two manifests, differ.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;

use super::output;
use super::progress::Progress;
use crate::analysis::diff::{self, Chunks, File, Findings};
use crate::base::diag::Result;
use crate::toolchain::files::read;

/// Say why two binaries, or two manifests, differ
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if they are the same, 1 if they differ, 2 on trouble.")]
pub struct Arguments {
    /// An ELF file, a PE image or a PDB from any linker, or a manifest
    #[arg(value_hint = clap::ValueHint::FilePath)]
    a: PathBuf,
    /// Another of the same kind
    #[arg(value_hint = clap::ValueHint::FilePath)]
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
    let a = File { path: &arguments.a.to_string_lossy(), bytes: &read(&arguments.a)? };
    let b = File { path: &arguments.b.to_string_lossy(), bytes: &read(&arguments.b)? };
    // Only binaries take long enough to show progress.
    let mut progress = None;
    let findings = diff::compare(a, b, |doing| progress.get_or_insert_with(|| Progress::new(2)).step(doing))?;
    drop(progress);
    let same = findings.are_same();
    let chunks = if same { None } else { diff::new_chunks(a, b) };
    output::print(&Comparison { a: a.path, b: b.path, same, findings, chunks }, arguments.json)?;
    Ok(super::answer(same))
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
