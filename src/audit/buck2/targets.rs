//! What a target's own files say: its scripts and arguments, and so which other targets it reads.

use std::path::{Path, PathBuf};

use super::log::Action;
use super::outputs::{Found, Outputs, is_hash, owner_of, target_name};
use crate::audit::digests::HashFunction;
use crate::base::par::Set;
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, EntryKind, paths};
use crate::base::text::ByteSlice;

/// A larger file is taken for no script and no file of arguments.
const LARGEST_TEXT: u64 = 4 << 20;

/// An action's arguments, with the text of those that are its target's scripts or files of arguments.
pub fn command(action: &Action, outputs: &Outputs) -> String {
    let mut command = action.arguments.join(" ");
    for argument in &action.arguments {
        let name = argument.trim_start_matches('@');
        let is_read = argument.starts_with('@') || name.ends_with(".sh");
        if is_read
            && let Some(found) =
                outputs.of_target(&action.label).iter().find(|found| found.name.as_os_str() == name)
            && let Some(text) = small_text(found)
        {
            command += "\n";
            command += &text;
        }
    }
    command
}

/// The words of an action's command that may be paths.
fn words<'t>(action: &'t Action, command: &'t str) -> impl Iterator<Item = &'t str> {
    let texts = action.environment.iter().map(String::as_str).chain([command]);
    texts.flat_map(|text| text.split([' ', '\n', ',', '=', ':', '"', '\'', '@', ';', '<', '>', '(', ')']))
}

/// The paths, from the project's root, that an action names in its command or by the links in its target's folder.
pub fn paths_read_by(action: &Action, outputs: &Outputs) -> Set<PathBuf> {
    let command = command(action, outputs);
    // A genrule's script first goes into the folder of its sources, and names paths from there.
    let start = command
        .lines()
        .find_map(|line| line.strip_prefix("cd "))
        .unwrap_or_default()
        .trim_matches(['"', '\'']);
    let resolve = |word: &str| {
        let is_from_start = word.starts_with("../") || word.starts_with("./../");
        if is_from_start { paths::without_dots(&Path::new(start).join(word)) } else { PathBuf::from(word) }
    };
    let mut read = Set::from_iter(words(action, &command).map(resolve));
    for found in outputs.of_target(&action.label) {
        if let EntryKind::Link(target) = &found.kind {
            read.insert(paths::without_dots(&found.name.with_file_name(target)));
        }
    }
    read
}

/// The targets that an action may have read, its own among them.
pub fn read_by(action: &Action, outputs: &Outputs) -> Set<String> {
    let mut labels = Set::from_iter([action.label.clone()]);
    labels.extend(paths_read_by(action, outputs).iter().filter_map(|path| owner_of(&path.shown())));
    // An argument may be a file that lists other outputs.
    for found in outputs.of_target(&action.label) {
        let is_argument = action.arguments.iter().any(|argument| found.name.as_os_str() == &**argument);
        if is_argument && let Some(text) = small_text(found) {
            labels.extend(words(action, &text).filter_map(owner_of));
        }
    }
    // What Buck2 writes itself is mostly a file of arguments, which names other outputs.
    if action.is_simple {
        for text in
            action.outputs.iter().filter_map(|digits| small_text(outputs.find(&action.label, digits)?))
        {
            labels.extend(words(action, &text).filter_map(owner_of));
        }
    }
    labels
}

/// The start of the digest of each output, and of each file in one. A copy has the same.
pub fn digests_of(action: &Action, outputs: &Outputs) -> Set<String> {
    let mut digests = Set::from_iter(action.outputs.iter().cloned());
    for digits in &action.outputs {
        let Some(folder) =
            outputs.find(&action.label, digits).filter(|found| found.kind == EntryKind::Folder)
        else {
            continue;
        };
        let is_its_function =
            |function: &HashFunction| folder.hash(*function).is_some_and(|hash| hash.starts_with(digits));
        let Some(function) = HashFunction::ALL.into_iter().find(is_its_function) else { continue };
        for inner in
            outputs.of_target(&action.label).iter().filter(|inner| inner.path.starts_with(&folder.path))
        {
            digests.extend(inner.hash(function).and_then(|hash| hash.get(..digits.len())).map(String::from));
        }
    }
    digests
}

fn small_text(found: &Found) -> Option<String> {
    if sys::size_of_regular_file(&found.path)? > LARGEST_TEXT {
        return None;
    }
    Some(sys::peek(&found.path).ok()??.to_str_lossy().into_owned())
}

/// An argument without the hash that Buck2 puts into the path of an output, which follows from that output's bytes.
pub fn without_content_hashes(argument: &str) -> String {
    let mut is_in_target = false;
    let mut steps = Vec::new();
    for step in argument.split('/') {
        steps.push(if is_in_target && is_hash(step) { "HASH" } else { step });
        is_in_target |= target_name(step).is_some();
    }
    steps.join("/")
}
