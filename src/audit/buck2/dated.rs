//! Finds the actions that wrote today's date into outputs that are the same in both builds.

use std::path::Path;

use super::log::Action;
use super::outputs::{Found, Outputs};
use super::targets;
use crate::audit::findings::{Audit, Finding};
use crate::audit::hints;
use crate::audit::today::{self, Today};
use crate::base::diag::Result;
use crate::base::par;
use crate::base::sys::{self, EntryKind, paths};

/// `project` is A's copy, and `actions` are A's.
pub fn find(project: &Path, today: &Today, actions: &[&Action], audit: &mut Audit) -> Result<()> {
    let commands = Vec::from_iter(actions.iter().filter(|action| !action.is_simple));
    let outputs =
        Outputs::list(&[project.to_owned()], &commands.iter().map(|action| action.label.as_str()).collect())?;
    let search = |action: &Action, is_excused: &mut bool| {
        let command = targets::command(action, &outputs);
        let made =
            Vec::from_iter(action.outputs.iter().filter_map(|digits| outputs.find(&action.label, digits)));
        let is_made = |found: &&Found| made.iter().any(|output| found.path.starts_with(&output.path));
        for found in outputs.of_target(&action.label).iter().filter(is_made) {
            let Some(date) = date_in(found, today, &command) else { continue };
            let gives_it = |bytes: &[u8]| today.is_given_by(bytes, &date);
            if !hints::reads_the_clock(&command) && is_given(project, action, &outputs, &made, gives_it) {
                *is_excused = true;
                continue;
            }
            let paths = vec![found.name.display().to_string()];
            return Some(Finding::of_action(
                &action.label,
                &action.category,
                paths,
                vec![today::cause(&date)],
            ));
        }
        let is_in_output = |text: &str| {
            let mut files = outputs.of_target(&action.label).iter().filter(is_made);
            files.any(|found| {
                sys::peek(&found.path).ok().flatten().is_some_and(|bytes| today::holds(&bytes, text))
            })
        };
        let cause =
            today::cause_in_command(&command, action.environment.iter().map(String::as_str), is_in_output)?;
        let paths = made.iter().map(|found| found.name.display().to_string()).collect();
        Some(Finding::of_action(&action.label, &action.category, paths, vec![cause]))
    };
    let searched = par::map(&commands, |action| {
        let mut is_excused = false;
        (search(action, &mut is_excused), is_excused)
    });
    let mut excused = Vec::new();
    for (action, (finding, is_excused)) in commands.iter().zip(searched) {
        audit.roots.extend(finding);
        if is_excused {
            excused.push(action.label.as_str());
        }
    }
    audit.notes.extend(today::note_on_excused(excused));
    Ok(())
}

fn date_in(found: &Found, today: &Today, command: &str) -> Option<String> {
    today.find_in(paths::of_path(&found.name), "").or_else(|| match &found.kind {
        EntryKind::Link(target) => today.find_in(paths::of_path(target), ""),
        _ => today.find_in(&sys::peek(&found.path).ok()??, command),
    })
}

/// The log has no inputs, so the files that the action names stand for them, except for its own outputs.
fn is_given(
    project: &Path,
    action: &Action,
    outputs: &Outputs,
    made: &[&Found],
    gives_it: impl Fn(&[u8]) -> bool,
) -> bool {
    let command = targets::command(action, outputs);
    if action.environment.iter().chain([&command, &action.label]).any(|text| gives_it(text.as_bytes())) {
        return true;
    }
    let own = Vec::from_iter(made.iter().filter_map(|output| sys::real_path(&output.path)));
    let file_gives_it = |path: &Path| {
        let is_own =
            sys::real_path(path).is_some_and(|real| own.iter().any(|output| real.starts_with(output)));
        !is_own && sys::peek(path).ok().flatten().is_some_and(|bytes| gives_it(&bytes))
    };
    for path in targets::paths_read_by(action, outputs) {
        // A word such as `.` would stand for the whole project.
        if path.is_absolute() || path.file_name().is_none() || path.starts_with("..") {
            continue;
        }
        let path = project.join(path);
        let inner = sys::walk(&path, |_| true).unwrap_or_default();
        if file_gives_it(&path) || inner.iter().any(|entry| file_gives_it(&path.join(&entry.path))) {
            return true;
        }
    }
    false
}
