//! `held diff`: why two binaries, or two manifests, differ.
//!
//! One small cause changes most of a binary's bytes, because every address after it moves. So the
//! comparisons here look for causes, and sum up in one line the differences that follow from them.

mod aarch64;
mod binaries;
mod chunks;
mod debug_databases;
mod dynamic_symbols;
mod headers;
mod manifests;
mod moves;
mod references;
mod strings;
mod symbols;

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;

use super::progress::Progress;
use super::show;
use crate::base::diag::{Error, Result};
use crate::base::{par, sys};
use crate::link::{backend_of_file, debug_database, is_pdb};
use crate::provenance::Manifest;

const SORT_INPUTS: &str = "sort the list of inputs; globs, `ar` and hash tables give them in any order";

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
    chunks: Option<chunks::Chunks>,
}

#[derive(Default, Serialize)]
struct Findings {
    /// The likeliest first.
    causes: Vec<Cause>,
    /// What differs only as a result.
    effects: Vec<String>,
    /// What may follow from the causes, or may hide another.
    untraced: Vec<String>,
}

#[derive(Serialize)]
struct Cause {
    /// One of the words that `docs/inspect.md` lists.
    kind: &'static str,
    message: String,
    cure: Option<&'static str>,
}

impl Cause {
    fn new(kind: &'static str, message: String) -> Self {
        Self { kind, message, cure: None }
    }

    fn cure(self, cure: &'static str) -> Self {
        Self { cure: Some(cure), ..self }
    }
}

pub fn run(Arguments { a, b, json }: &Arguments) -> Result<ExitCode> {
    let a_bytes = super::read(a)?;
    let b_bytes = super::read(b)?;
    let a = &*a.to_string_lossy();
    let b = &*b.to_string_lossy();
    let findings = compare(a, &a_bytes, b, &b_bytes)?;
    let same = findings.causes.is_empty();
    let is_binary = is_pdb(&b_bytes) || backend_of_file(&b_bytes).is_some();
    let chunks = (is_binary && !same).then(|| chunks::compare(&a_bytes, &b_bytes));
    show::print(&Comparison { a, b, same, findings, chunks }, *json)?;
    Ok(super::answer(same))
}

fn compare(a: &str, a_bytes: sys::Bytes, b: &str, b_bytes: sys::Bytes) -> Result<Findings> {
    let unlike = |path, other, kind: &str| Err(Error::bad_file(path, format!("not {kind}, as {other} is")));
    match (is_pdb(a_bytes), is_pdb(b_bytes)) {
        (false, false) => {}
        (false, true) => return unlike(a, b, "a PDB"),
        (true, false) => return unlike(b, a, "a PDB"),
        (true, true) if a_bytes == b_bytes => return Ok(Findings::default()),
        (true, true) => {
            let (a, b) = par::join(|| debug_database(a, a_bytes), || debug_database(b, b_bytes));
            return Ok(debug_databases::compare(&a?, &b?));
        }
    }
    match (backend_of_file(a_bytes), backend_of_file(b_bytes)) {
        (None, None) => Ok(manifests::compare(&manifest(a, a_bytes)?, &manifest(b, b_bytes)?)),
        (None, Some(backend)) => unlike(a, b, backend.file_kind()),
        (Some(backend), _) if !backend.owns(b_bytes) => unlike(b, a, backend.file_kind()),
        (Some(_), _) if a_bytes == b_bytes => Ok(Findings::default()),
        (Some(backend), _) => {
            let mut progress = Progress::new(2);
            progress.step("reading symbols");
            let (a, b) = par::join(|| backend.image(a, a_bytes), || backend.image(b, b_bytes));
            progress.step("comparing");
            Ok(binaries::compare(&a?, &b?))
        }
    }
}

fn manifest(path: &str, bytes: sys::Bytes) -> Result<Manifest> {
    if bytes.starts_with(b"!<") {
        return Err(Error::bad_file(path, "an archive; extract its members and compare those"));
    }
    super::mistakes::manifest(path, bytes)
}

/// The items of `these` that `those` lacks, in order and once each.
fn lacking<T: Copy + Eq + std::hash::Hash>(these: &[T], those: &[T]) -> Vec<T> {
    let mut seen: par::Set<T> = those.iter().copied().collect();
    these.iter().copied().filter(|item| seen.insert(*item)).collect()
}

/// Two items that both lists have, where the first comes first in `a` and last in `b`.
fn swapped<T: Copy + Eq + std::hash::Hash>(a: &[T], b: &[T]) -> Option<(T, T)> {
    let [a, b]: [par::Set<T>; 2] = [a, b].map(|items| items.iter().copied().collect());
    let shared = a.iter().filter(|item| b.contains(*item)).zip(b.iter().filter(|item| a.contains(*item)));
    shared.map(|(a, b)| (*a, *b)).find(|(a, b)| a != b)
}

/// `A has x, B has y`, where either may have nothing.
fn contrast(a: &[impl AsRef<str>], b: &[impl AsRef<str>]) -> String {
    match (a, b) {
        (_, []) => format!("only A has {}", show::list(a)),
        ([], _) => format!("only B has {}", show::list(b)),
        _ => format!("A has {}, B has {}", show::list(a), show::list(b)),
    }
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
