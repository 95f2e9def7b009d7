//! What Buck2's digests leave out: whether an output can be run, and all of an output that is a symbolic link.

use std::path::Path;

use super::log::Action;
use super::outputs::{Found, Outputs};
use super::targets;
use crate::audit::digests::HashFunction;
use crate::base::diag::Result;
use crate::base::par;
use crate::base::sys::EntryKind;
use crate::base::sys::paths::Shown;

/// Fills in each action's `traits` from the outputs in `project`.
pub fn add_unhashed_traits(actions: &mut [Action], project: &Path) -> Result<()> {
    let outputs =
        Outputs::list(&[project.to_owned()], &actions.iter().map(|action| action.label.as_str()).collect())?;
    // The links inside a folder are in that folder's digest.
    let mut folders = par::Set::default();
    for action in actions.iter() {
        folders.extend(
            action.outputs.iter().filter_map(|digits| Some(&outputs.find(&action.label, digits)?.path)),
        );
    }
    par::map_mut(actions, |_, action| {
        if action.is_simple {
            return;
        }
        let command = targets::command(action, &outputs);
        for found in outputs.of_target(&action.label) {
            let name = found.name.file_name().unwrap_or_default().shown();
            let is_in_output =
                || found.path.ancestors().skip(1).any(|folder| folders.contains(&folder.to_owned()));
            match &found.kind {
                EntryKind::File if found.is_executable && is_output_of(action, found) => {
                    action.traits.programs.push(name.into());
                }
                EntryKind::Link(target) if command.contains(&*found.name.shown()) && !is_in_output() => {
                    action.traits.links.push(format!("{name} -> {}", target.shown()));
                }
                _ => {}
            }
        }
    });
    Ok(())
}

fn is_output_of(action: &Action, found: &Found) -> bool {
    let is_logged = |hash: &str| action.outputs.iter().any(|digits| hash.starts_with(digits));
    HashFunction::ALL.into_iter().any(|function| found.hash(function).is_some_and(is_logged))
}
