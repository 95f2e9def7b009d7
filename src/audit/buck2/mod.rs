//! Compares two Buck2 builds by their event logs.
//!
//! Such a log has one digest for an action's command and inputs together, which is enough to tell a root. It does not
//! list inputs, so what a root taints is worked out from the paths that later actions name.

mod dated;
mod events;
mod log;
mod outputs;
mod targets;

use std::path::PathBuf;

pub use self::log::read_both;

use self::log::Action;
use self::outputs::{Outputs, folder_of};
use super::findings::{self, Audit, Finding, Unit};
use super::hints;
use super::settings::{self, Difference};
use super::taint::Graph;
use super::today::Today;
use crate::analysis::diff::{self, Cause};
use crate::analysis::wording;
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map, Set};
use crate::base::sys::{self, EntryKind};

type Pair<'a> = [&'a Action; 2];

/// `today` is given for builds that held has run itself. `places` are then its two copies of the project.
pub fn compare(logs: &[Vec<Action>; 2], places: &[PathBuf], today: Option<&Today>) -> Result<Audit> {
    let [old_keys, new_keys] = logs.each_ref().map(|log| Vec::from_iter(log.iter().map(key)));
    let pairing = diff::pair_by_key(&old_keys, &new_keys);
    let pairs = Vec::from_iter(pairing.pairs.iter().map(|&[old, new]| [&logs[0][old], &logs[1][new]]));
    let (unequal, equal): (Vec<Pair>, Vec<Pair>) = pairs.iter().partition(|pair| differs(pair));
    let outputs = Outputs::list(places, &unequal.iter().map(|[old, _]| folder_of(&old.label)).collect())?;

    // A vertex is an index into `unequal`.
    let edges = edges(&unequal, &outputs);
    let is_tainted = Set::from_iter(edges.iter().map(|&(_, to)| to));
    let mut roots = Vec::new();
    let mut by_cause = Map::<Cause, Vec<u32>>::default();
    for (vertex, pair) in (0..).zip(&unequal) {
        let causes = changes(pair);
        let [old, new] = pair;
        let has_same_digest = old.digest.is_some() && old.digest == new.digest;
        if causes.is_empty() && (has_same_digest || (old.is_simple && !is_tainted.contains(&vertex))) {
            roots.push(vertex);
        } else if causes.is_empty() && !is_tainted.contains(&vertex) {
            by_cause.entry(unknown_input(pair)).or_default().push(vertex);
        }
        for cause in causes {
            by_cause.entry(cause).or_default().push(vertex);
        }
    }

    let mut findings = par::try_map(&roots, |&vertex| {
        Ok::<_, Error>((explain(unequal[vertex as usize], &outputs)?, vec![vertex]))
    })?;
    for (cause, vertices) in by_cause {
        let actions = vertices.iter().map(|&vertex| names(unequal[vertex as usize][0])).collect();
        findings.push((Finding::of_actions(actions, Vec::new(), cause), vertices));
    }
    Graph::new(unequal.len(), edges).trace(&mut findings, |vertex| {
        let [old, new] = unequal[vertex as usize];
        if old.outputs == new.outputs { None } else { Some(&old.label) }
    });

    let mut audit = Audit::new(Unit::Action, pairs.len());
    for (index, (finding, vertices)) in findings.into_iter().enumerate() {
        // What Buck2 writes itself follows from the sources, unless both builds had the same.
        let is_simple = unequal[vertices[0] as usize][0].is_simple;
        if index < roots.len() && (today.is_some() || !is_simple) {
            audit.roots.push(finding);
        } else {
            audit.changes.push(finding);
        }
    }
    for ((side, log), lone) in ["A", "B"].into_iter().zip(logs).zip([pairing.only_a, pairing.only_b]) {
        if !lone.is_empty() {
            audit
                .changes
                .push(Finding::of_lone_actions(side, lone.iter().map(|&index| names(&log[index])).collect()));
        }
    }
    let cached = pairs.iter().filter(|[old, new]| old.was_cached || new.was_cached).count();
    if cached > 0 {
        audit.notes.push(format!("for {}, {}", wording::count(cached, "action"), findings::FROM_A_CACHE));
    }
    if let Some(today) = today {
        let unequal_targets = Set::from_iter(unequal.iter().map(|[old, _]| &old.label));
        let actions = Vec::from_iter(
            equal.iter().map(|[old, _]| *old).filter(|old| !unequal_targets.contains(&old.label)),
        );
        audit.roots.extend(dated::find(&places[0], today, &actions)?);
    }
    audit.sort();
    Ok(audit)
}

fn key(action: &Action) -> [&str; 4] {
    [&action.label, &action.configuration, &action.category, &action.identifier]
}

fn names(action: &Action) -> (&str, &str) {
    (&action.label, &action.category)
}

fn differs([old, new]: &Pair) -> bool {
    let has_other_digest = old.digest.is_some() && new.digest.is_some() && old.digest != new.digest;
    old.outputs != new.outputs || has_other_digest || old.has_failed || new.has_failed
}

/// Leads to each action that read something else, from the earlier ones that it may have read.
fn edges(unequal: &[Pair], outputs: &Outputs) -> Vec<(u32, u32)> {
    /// A target's last actions make what others read.
    const MOST_PER_TARGET: usize = 64;
    let read = par::map(unequal, |[old, _]| targets::folders_read_by(old, outputs));
    let mut edges = Vec::new();
    let mut earlier = Map::<String, Vec<u32>>::default();
    for ((vertex, [old, new]), mut folders) in (0..).zip(unequal).zip(read) {
        let has_same_digest = old.digest.is_some() && old.digest == new.digest;
        if !has_same_digest {
            folders.insert(folder_of(&old.label));
            for folder in &folders {
                let makers = earlier.get(folder).into_iter().flatten().rev().take(MOST_PER_TARGET);
                edges.extend(makers.map(|&maker| (maker, vertex)));
            }
        }
        if old.outputs != new.outputs {
            earlier.entry(folder_of(&old.label)).or_default().push(vertex);
        }
    }
    edges
}

/// What the log shows to have been given differently.
fn changes([old, new]: &Pair) -> Vec<Cause> {
    let mut causes = Vec::new();
    if old.has_failed || new.has_failed {
        causes.push(findings::failure([old.has_failed, new.has_failed]));
    }
    if old.digest == new.digest || old.arguments.is_empty() || new.arguments.is_empty() {
        return causes;
    }
    let lists = [&old.arguments, &new.arguments, &old.environment, &new.environment]
        .map(|list| Vec::from_iter(list.iter().map(|item| targets::without_content_hashes(item))));
    let [old_arguments, new_arguments, old_variables, new_variables] =
        lists.each_ref().map(|list| Vec::from_iter(list.iter().map(String::as_str)));
    let mut differences = Vec::from_iter(settings::compare_arguments(&old_arguments, &new_arguments));
    for (old, new) in settings::compare_variables(&old_variables, &new_variables, |text| text) {
        differences.push(Difference::Variable(old, new));
    }
    causes.extend(differences.iter().map(|difference| difference.cause(|text| text)));
    causes
}

fn unknown_input([old, new]: &Pair) -> Cause {
    let what = if old.arguments.is_empty() || new.arguments.is_empty() {
        "an input or the command"
    } else {
        "an input"
    };
    Cause::new("input", format!("{what} differs, and Buck2's log does not say which"))
        .cure("compare the target's sources; with --outputs, held can tell if it reads a root")
}

fn explain([old, new]: Pair, outputs: &Outputs) -> Result<Finding> {
    let mut paths = Vec::new();
    let mut causes = Vec::new();
    if old.outputs.len() != new.outputs.len() {
        causes.push(Cause::new("presence", "the number of outputs differs".into()));
    }
    for (old_digest, new_digest) in old.outputs.iter().zip(&new.outputs).filter(|(old, new)| old != new) {
        let found = [old_digest, new_digest].map(|digits| outputs.find(&old.label, digits));
        paths.extend(found[0].or(found[1]).map(|found| found.name.display().to_string()));
        let [Some(in_a), Some(in_b)] = found else {
            let how = format!("an output's digest starts with {old_digest} in A and {new_digest} in B");
            causes.push(findings::without_bytes(&how, found.map(|found| found.is_some())));
            continue;
        };
        let read = |path: &PathBuf| sys::read(path).map_err(Error::io("read", path.display()));
        let inner = match (&in_a.kind, &in_b.kind) {
            (EntryKind::File, EntryKind::File) => diff::causes(&read(&in_a.path)?, &read(&in_b.path)?),
            (EntryKind::Folder, EntryKind::Folder) => diff::compare_folders(&in_a.path, &in_b.path)?.causes(),
            _ => Vec::new(),
        };
        if inner.is_empty() {
            causes.push(Cause::new(
                "format",
                format!("A made {}, and B another kind of file", in_a.kind.name()),
            ));
        }
        causes.extend(inner);
    }
    hints::refine(&mut causes, &targets::command(old, outputs));
    Ok(Finding::of_action(&old.label, &old.category, paths, causes))
}
