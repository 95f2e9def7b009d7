//! `held audit`: whether a whole build reproduces, and if not, why.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use serde::Serialize;

use super::output;
use super::progress::Progress;
use crate::analysis::wording;
use crate::audit::{self, Audit, Finding, KnownRoots, Unit};
use crate::base::diag::Result;
use crate::base::par::Map;

/// The text shows this many findings that have one cure.
const MOST_ALIKE: usize = 10;

/// Show that a whole build reproduces, or name each cause and its cure
#[derive(clap::Args)]
#[command(
    override_usage = "held audit [OPTIONS] -- bazel build //...\n       held audit [OPTIONS] <A> <B>",
    after_help = "Exit status: 0 if the builds are the same but for known roots, 1 if they differ, 2 on trouble."
)]
pub struct Arguments {
    /// A folder of outputs, an execution log of Bazel's, or an event log of Buck2's
    #[arg(value_hint = ValueHint::AnyPath, required_unless_present = "command", requires = "b")]
    a: Option<PathBuf>,
    /// Another of the same kind
    #[arg(value_hint = ValueHint::AnyPath)]
    b: Option<PathBuf>,
    /// A bazel or buck2 command, which held runs twice
    #[arg(last = true, conflicts_with_all = ["a", "outputs", "disk_cache"])]
    command: Vec<OsString>,
    /// Look here for the files that the logs name: a workspace, an output base, bazel-out, bazel-bin or buck-out
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    outputs: Vec<PathBuf>,
    /// Look for them in this disk cache of Bazel's
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    disk_cache: Vec<PathBuf>,
    /// Pass in spite of the roots that this file lists, one on a line
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    known: Option<PathBuf>,
    /// Keep the two builds and their logs
    #[arg(long, conflicts_with = "a")]
    keep: bool,
    /// Print JSON, with every finding
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Answer {
    same: bool,
    #[serde(flatten)]
    audit: Audit,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    // A slip in this file should not cost two builds.
    let known = arguments.known.as_deref().map(KnownRoots::read).transpose()?;
    let mut audit = match (&arguments.a, &arguments.b) {
        (Some(a), Some(b)) => {
            let mut progress = Progress::new(1);
            progress.step("comparing");
            audit::compare(a, b, &[&arguments.outputs[..], &arguments.disk_cache].concat())?
        }
        _ => audit::build_twice(&arguments.command, arguments.keep)?,
    };
    if let Some(known) = known {
        known.apply(&mut audit);
    }
    let passes = audit.passes();
    output::print(&Answer { same: audit.is_same(), audit }, arguments.json)?;
    Ok(super::answer(passes))
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Audit { unit, compared, roots, changes, known, no_longer_differ, notes, .. } = &self.audit;
        write_findings(f, roots, if *unit == Unit::File { "file" } else { "root" })?;
        write_findings(f, changes, "change")?;
        for finding in known {
            writeln!(f, "known: {} ({})", Title(finding), wording::list(&kinds(finding)))?;
        }
        for line in no_longer_differ {
            writeln!(f, "no longer differs: {line}; if this build has it, take it off the known roots")?;
        }
        for note in notes {
            writeln!(f, "note: {note}")?;
        }
        let compared = wording::count(compared, if *unit == Unit::File { "file" } else { "action" });
        if self.same {
            return writeln!(f, "the builds are the same: {compared} compared");
        }
        let mut found = Vec::new();
        let root = if *unit == Unit::File { "differing file" } else { "root" };
        for (findings, noun) in [(roots, root), (changes, "change"), (known, "known root")] {
            if !findings.is_empty() {
                found.push(wording::count(findings.len(), noun));
            }
        }
        let verdict = if self.audit.passes() { "differ only as is known" } else { "differ" };
        writeln!(f, "the builds {verdict}: {}; {compared} compared", wording::list(&found))
    }
}

fn kinds(finding: &Finding) -> Vec<&str> {
    let mut kinds = Vec::from_iter(finding.causes.iter().map(|cause| cause.kind));
    kinds.dedup();
    kinds
}

/// Those with the same first cure come together.
fn write_findings(f: &mut fmt::Formatter, findings: &[Finding], noun: &str) -> fmt::Result {
    let mut groups = Map::<_, Vec<&Finding>>::default();
    for finding in findings {
        groups.entry(finding.causes.first().map(|cause| (cause.kind, cause.cure))).or_default().push(finding);
    }
    for alike in groups.values() {
        let (shown, others) = alike.split_at(alike.len().min(MOST_ALIKE));
        for finding in shown {
            write_finding(f, finding, noun)?;
        }
        if !others.is_empty() {
            let labels = Vec::from_iter(others.iter().map(|finding| &finding.label));
            let count = wording::count(others.len(), &format!("more {noun}"));
            writeln!(f, "and {count} with that cure, which --json describes: {}\n", wording::list(&labels))?;
        }
    }
    Ok(())
}

fn write_finding(f: &mut fmt::Formatter, finding: &Finding, noun: &str) -> fmt::Result {
    writeln!(f, "{noun} {}", Title(finding))?;
    if !finding.also.is_empty() {
        writeln!(f, "  also: {}", wording::list(&finding.also))?;
    }
    if !finding.outputs.is_empty() && finding.outputs != [finding.label.as_str()] {
        writeln!(f, "  differs: {}", wording::list(&finding.outputs))?;
    }
    for causes in finding.causes.chunk_by(|a, b| (a.kind, a.cure) == (b.kind, b.cure)) {
        for cause in causes {
            writeln!(f, "  {}: {}", cause.kind, cause.message)?;
        }
        if let Some(cure) = causes[0].cure {
            writeln!(f, "    cure: {cure}")?;
        }
    }
    if !finding.tainted.is_empty() {
        let at_least = if finding.taints_more { " at least" } else { "" };
        writeln!(f, "  taints{at_least}: {}", wording::list(&finding.tainted))?;
    }
    writeln!(f)
}

/// A finding's target and mnemonic, as a line of the known roots has them.
struct Title<'a>(&'a Finding);

impl fmt::Display for Title<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Finding { label, mnemonic, .. } = self.0;
        if mnemonic.is_empty() { write!(f, "{label}") } else { write!(f, "{label} {mnemonic}") }
    }
}
