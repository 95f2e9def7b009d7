//! Finds the actions that wrote today's date into outputs that are the same in both builds.

use std::path::{Path, PathBuf};

use super::log::Action;
use super::outputs::{Outputs, folder_of};
use super::targets;
use crate::audit::digests::HashFunction;
use crate::audit::findings::Finding;
use crate::audit::today::{self, Today};
use crate::base::diag::Result;
use crate::base::par::Set;
use crate::base::sys::{self, EntryKind};

/// `project` is A's copy, and `actions` are A's, in their order.
///
/// The log has no inputs. So a date is excused by any source in the target's package, and by a target that it reads.
pub fn find(project: &Path, today: &Today, actions: &[&Action]) -> Result<Vec<Finding>> {
    let outputs = Outputs::list(
        &[project.to_owned()],
        &actions.iter().map(|action| folder_of(&action.label)).collect(),
    )?;
    let mut dated_folders = Set::default();
    let mut findings = Vec::new();
    let mut seen = Set::default();
    for action in actions {
        if action.is_simple || !seen.insert(&action.label) {
            continue;
        }
        let command = targets::command(action, &outputs);
        for found in outputs.of_target(&action.label).filter(|found| found.kind == EntryKind::File) {
            let Ok(Some(bytes)) = sys::peek(&found.path) else { continue };
            let Some(date) = today.find_in(&bytes, &command) else { continue };
            dated_folders.insert(folder_of(&action.label));
            let reads_a_dated_target = targets::folders_read_by(action, &outputs)
                .iter()
                .any(|folder| dated_folders.contains(folder) && *folder != folder_of(&action.label));
            let is_given = today.is_given_by(command.as_bytes(), &date)
                || action.environment.iter().any(|variable| today.is_given_by(variable.as_bytes(), &date));
            if !reads_a_dated_target && !is_given && !is_in_package(project, action, today, &date)? {
                let maker = maker_of(&bytes, actions).unwrap_or(action);
                let paths = vec![found.name.display().to_string()];
                findings.push(Finding::of_action(
                    &maker.label,
                    &maker.category,
                    paths,
                    vec![today::cause(&date)],
                ));
            }
            break;
        }
    }
    Ok(findings)
}

fn maker_of<'a>(bytes: &[u8], actions: &[&'a Action]) -> Option<&'a Action> {
    let hashes = HashFunction::ALL.map(|function| function.hash(bytes));
    let makes_it = |output: &String| hashes.iter().any(|hash| hash.starts_with(output));
    actions.iter().copied().find(|action| action.outputs.iter().any(makes_it))
}

fn is_in_package(project: &Path, action: &Action, today: &Today, date: &str) -> Result<bool> {
    let package =
        action.label.split_once("//").and_then(|(_, rest)| rest.split(':').next()).unwrap_or_default();
    let folder: PathBuf = project.join(package);
    if !sys::is_folder(&folder) {
        return Ok(false);
    }
    let is_source =
        |path: &Path| !path.starts_with("buck-out") && !path.ends_with("BUCK") && !path.starts_with(".git");
    for entry in sys::walk(&folder, is_source)? {
        if entry.kind == EntryKind::File
            && let Ok(Some(bytes)) = sys::peek(&folder.join(entry.path))
            && today.is_given_by(&bytes, date)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
