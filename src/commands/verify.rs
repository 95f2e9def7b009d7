//! `held verify`: whether a manifest's link still gives its output.

use std::fmt;
use std::process::ExitCode;

use serde::Serialize;

use super::progress::Progress;
use super::replay::{self, FileState, Replay, State};
use super::show;
use crate::base::diag::Result;
use crate::base::par;
use crate::provenance::OutputDigest;

/// The same on every machine, and more than one even where there is one core.
const THREADS: [usize; 2] = [1, 4];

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

#[derive(Serialize)]
struct Verdict<'a> {
    verified: bool,
    /// The version that wrote the manifest.
    held: &'a str,
    /// Only those that are not as recorded.
    inputs: Vec<FileState>,
    /// Empty if the inputs allow no link.
    links: Vec<Relink>,
    output: FileState,
    #[serde(skip_serializing_if = "Option::is_none")]
    debug_file: Option<FileState>,
}

#[derive(Serialize)]
struct Relink {
    threads: usize,
    state: State,
    /// Those that differ from the manifest's.
    sections: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let replay = arguments.replay.open()?;
    let verdict = verify(&replay)?;
    show::print(&verdict, arguments.json)?;
    Ok(super::answer(verdict.verified))
}

fn verify<'a>(replay: &'a Replay) -> Result<Verdict<'a>> {
    let counts = &THREADS[usize::from(replay.has_plugin())..];
    let mut progress = Progress::new(1 + counts.len());
    progress.step("checking the files");
    let recorded = &replay.manifest.output;
    let output = FileState::of(&recorded.path, recorded.size, &recorded.sha256)?;
    let recorded_debug_file = replay.manifest.debug_file.as_ref();
    let debug_file = recorded_debug_file.map(state_of_debug_file).transpose()?;
    let mut inputs = replay.altered_inputs()?;
    let mut links = Vec::new();
    for &threads in counts {
        if inputs.iter().any(|input| input.state != State::Unneeded) {
            break;
        }
        progress.step(&format!("linking on {}", show::count(threads, "thread")));
        let made = replay.link_on(threads)?;
        inputs.extend(made.unlisted);
        let is_same = made.output.agrees_with(recorded)
            && recorded_debug_file.is_none_or(|file| made.debug_sha256.as_ref() == Some(&file.sha256));
        let sections = made.output.sections_unlike(recorded).into_iter().map(String::from).collect();
        links.push(Relink { threads, state: if is_same { State::Same } else { State::Changed }, sections });
    }
    let files = inputs.iter().chain([&output]).chain(&debug_file);
    let states = files.map(|file| file.state).chain(links.iter().map(|link| link.state));
    let verified = states.into_iter().all(|state| matches!(state, State::Same | State::Unneeded));
    Ok(Verdict { verified, held: &replay.manifest.held, inputs, links, output, debug_file })
}

/// A build often moves it to a symbol server.
fn state_of_debug_file(recorded: &OutputDigest) -> Result<FileState> {
    let file = FileState::of(&recorded.path, recorded.size, &recorded.sha256)?;
    Ok(if file.state == State::Missing { FileState { state: State::Unneeded, ..file } } else { file })
}

impl fmt::Display for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut cures = par::Set::default();
        for input in &self.inputs {
            writeln!(f, "input {}: {}", input.path, input.state)?;
            if let Some(cure) = input.cure().filter(|&cure| cures.insert(cure)) {
                writeln!(f, "  cure: {cure}")?;
            }
        }
        for Relink { threads, state, sections } in &self.links {
            let place =
                if sections.is_empty() { String::new() } else { format!(" in {}", show::list(sections)) };
            writeln!(f, "link on {}: {state}{place}", show::count(threads, "thread"))?;
        }
        if let Some(FileState { path, state }) = &self.debug_file {
            writeln!(f, "debug file {path}: {state}")?;
        }
        let FileState { path, state } = &self.output;
        writeln!(f, "output {path}: {state}")?;
        if self.held != env!("CARGO_PKG_VERSION") {
            writeln!(
                f,
                "the manifest is from held {}, and this is {}",
                self.held,
                env!("CARGO_PKG_VERSION")
            )?;
        }
        writeln!(f, "{path} {}", if self.verified { "reproduces" } else { "is not verified" })
    }
}
