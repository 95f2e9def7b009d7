//! What a target's own files say: its scripts and arguments, and so which other targets it reads.

use super::log::Action;
use super::outputs::{Outputs, owner_of};
use crate::base::par::Set;
use crate::base::sys::{self, EntryKind};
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
            && let Some(found) = outputs.of_target(&action.label).find(|found| found.name.as_os_str() == name)
            && sys::size_of_regular_file(&found.path).is_some_and(|size| size <= LARGEST_TEXT)
            && let Ok(Some(bytes)) = sys::peek(&found.path)
        {
            command += "\n";
            command += &bytes.to_str_lossy();
        }
    }
    command
}

/// The folders of the targets that an action names, in its command or by the links in its target's folder.
pub fn folders_read_by(action: &Action, outputs: &Outputs) -> Set<String> {
    let mut text = command(action, outputs);
    for variable in &action.environment {
        text += &format!(" {variable}");
    }
    for found in outputs.of_target(&action.label) {
        if let EntryKind::Link(target) = &found.kind {
            text += &format!(" {}", target.display());
        }
    }
    text.split([' ', '\n', ',', '=', ':']).filter_map(owner_of).map(String::from).collect()
}

/// An argument without the hash that Buck2 puts into the path of an output, which follows from that output's bytes.
pub fn without_content_hashes(argument: &str) -> String {
    const HASH_LENGTH: usize = 16;
    let mut is_in_target = false;
    let mut steps = Vec::new();
    for step in argument.split('/') {
        let is_hash = step.len() == HASH_LENGTH && step.bytes().all(|byte| byte.is_ascii_hexdigit());
        steps.push(if is_in_target && is_hash { "HASH" } else { step });
        is_in_target |= owner_of(step).is_some();
    }
    steps.join("/")
}
