//! Finds the actions that wrote today's date into outputs that are the same in both builds.

use std::path::Path;

use super::inputs::VOLATILE_STATUS;
use super::log::{Action, Content, File, Logs};
use crate::audit::findings::Finding;
use crate::audit::today::{self, Today};
use crate::base::sys::{self, Contents};

/// `root` is A's execution root, and `action` is A's.
pub fn find(logs: &Logs, root: &Path, today: &Today, action: &Action) -> Option<Finding> {
    let words = &logs.words;
    let log = &logs.sides[0];
    let read = |file: &File| -> Option<Contents> { sys::peek(&root.join(&words[file.path])).ok()? };
    let command = logs.command(action);
    let mut outputs = Vec::new();
    let mut causes = Vec::new();
    for output in log.outputs_of(action) {
        let target = match output.content {
            Content::Link(target) => &words[target],
            _ => "",
        };
        let in_names = today.find_in(format!("{} {target}", &words[output.path]).as_bytes(), "");
        let Some(found) = in_names.or_else(|| today.find_in(&read(&output)?, &command)) else { continue };
        let gives_it = |bytes: &[u8]| today.is_given_by(bytes, &found);
        let is_in_settings = gives_it(command.as_bytes())
            || gives_it(words[action.key].as_bytes())
            || action.environment.iter().any(|&variable| gives_it(words[variable].as_bytes()));
        let is_in_input = |input: &File| {
            let path = &words[input.path];
            path != VOLATILE_STATUS
                && (gives_it(path.as_bytes()) || read(input).is_some_and(|bytes| gives_it(&bytes)))
        };
        if !is_in_settings && !log.flatten(action.inputs).iter().any(is_in_input) {
            outputs.push(words[output.path].into());
            causes.push(today::cause(&found));
        }
    }
    if outputs.is_empty() {
        return None;
    }
    Some(Finding::of_action(&words[action.label], &words[action.mnemonic], outputs, causes))
}
