//! Whether a manifest's link still gives its output.

use serde::Serialize;

use super::replay::{FileState, Replay, State};
use super::wording;
use crate::base::diag::Result;
use crate::provenance::OutputDigest;

/// The link is made once on each of these numbers of threads, however many cores the machine has.
const THREADS: [usize; 2] = [1, 4];

#[derive(Serialize)]
pub struct Verdict<'a> {
    pub verified: bool,
    /// The version that wrote the manifest.
    pub held: &'a str,
    /// Only those that are not as recorded.
    pub inputs: Vec<FileState>,
    /// Empty if the inputs allow no link.
    pub links: Vec<Relink>,
    pub output: FileState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debug_file: Option<FileState>,
}

#[derive(Serialize)]
pub struct Relink {
    pub threads: usize,
    pub state: State,
    /// Those that differ from the manifest's.
    pub sections: Vec<String>,
}

fn thread_counts(replay: &Replay) -> &'static [usize] {
    // A process can link only once with a plugin.
    if replay.has_plugin() { &THREADS[1..] } else { &THREADS }
}

/// How many steps [`verify`] takes at most.
pub fn count_steps(replay: &Replay) -> usize {
    1 + thread_counts(replay).len()
}

pub fn verify(replay: &Replay, mut on_step: impl FnMut(&str)) -> Result<Verdict<'_>> {
    on_step("checking the files");
    let recorded = &replay.manifest.output;
    let output = FileState::of(&recorded.path, recorded.size, &recorded.sha256)?;
    let recorded_debug_file = replay.manifest.debug_file.as_ref();
    let debug_file = recorded_debug_file.map(state_of_debug_file).transpose()?;
    let mut inputs = replay.altered_inputs()?;

    let mut links = Vec::new();
    for &threads in thread_counts(replay) {
        if inputs.iter().any(|input| input.state != State::Unneeded) {
            break;
        }
        on_step(&format!("linking on {}", wording::count(threads, "thread")));
        let made = replay.link_on(threads)?;
        inputs.extend(made.unlisted);
        let has_same_debug_file =
            recorded_debug_file.is_none_or(|file| made.debug_sha256.as_ref() == Some(&file.sha256));
        let is_same = made.output.agrees_with(recorded) && has_same_debug_file;
        let state = if is_same { State::Same } else { State::Changed };
        let sections = made.output.sections_unlike(recorded).into_iter().map(String::from).collect();
        links.push(Relink { threads, state, sections });
    }

    let is_sound = |file: &FileState| matches!(file.state, State::Same | State::Unneeded);
    let verified = inputs.iter().all(is_sound)
        && is_sound(&output)
        && debug_file.as_ref().is_none_or(is_sound)
        && links.iter().all(|link| link.state == State::Same);
    Ok(Verdict { verified, held: &replay.manifest.held, inputs, links, output, debug_file })
}

/// A debug file may be missing, since a build often moves it to a symbol server.
fn state_of_debug_file(recorded: &OutputDigest) -> Result<FileState> {
    let mut file = FileState::of(&recorded.path, recorded.size, &recorded.sha256)?;
    if file.state == State::Missing {
        file.state = State::Unneeded;
    }
    Ok(file)
}
