//! Compares two Bazel builds by their execution logs.

mod causes;
mod changes;
mod flow;
mod inputs;
mod links;
mod log;
mod own_builds;
mod pairing;
mod store;
mod templates;
mod unlogged;

use std::path::PathBuf;

pub use self::log::Logs;
pub use self::own_builds::OwnBuilds;
pub use self::store::execution_root;

use self::causes::Explainer;
use self::changes::Change;
use self::inputs::{Inputs, VOLATILE_STATUS};
use self::log::{Action, Log, TEST_MNEMONIC, Word};
use self::pairing::{Pairing, split_configuration};
use self::store::Store;
use self::templates::Templates;
use super::findings::{Audit, FROM_A_CACHE, Finding, Unit, ZONE_UNSEEN};
use super::log_file::NO_ACTIONS;
use crate::analysis::wording;
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map};

pub fn compare(logs: &Logs, places: &[PathBuf], own: Option<&OwnBuilds>) -> Result<Audit> {
    if own.is_none()
        && let Some(side) = logs.sides.iter().position(|log| log.actions.is_empty())
    {
        return Err(Error::bad_file(&logs.paths[side], NO_ACTIONS));
    }
    let words = &logs.words;
    let (pairing, inputs) = par::join(|| Pairing::new(logs), || Inputs::new(logs));
    let pairs = &pairing.pairs;
    let varied = own.map_or(&[][..], |own| &own.varied);
    let changed_outputs = par::map(pairs, |pair| changed_outputs(logs, *pair));
    let changes = par::map(pairs, |pair| changes::find(logs, &inputs, *pair, varied));
    let store = Store::new(logs, places);
    let templates = Templates::new(&inputs, &store, &changed_outputs);
    let unlogged = match own {
        Some(own) => unlogged::compare(logs, own)?,
        None => unlogged::Comparison::default(),
    };
    let templates_of_unlogged = Vec::from_iter(
        unlogged
            .differences
            .iter()
            .map(|found| found.fingerprint.as_ref().map(|print| templates.with(print)).unwrap_or_default()),
    );
    let has_change = |index: usize| !changes[index].is_empty();
    let flow =
        flow::trace(logs, &inputs, pairs, &changed_outputs, has_change, &templates, &templates_of_unlogged);
    let explainer = Explainer { logs, inputs: &inputs, store: &store };

    // A target that is also built as a tool runs its action in two configurations, and is one root.
    let mut roots = Map::<_, Vec<usize>>::default();
    for &index in &flow.roots {
        let action = pairs[index][0];
        roots.entry((action.label, split_configuration(&words[action.key]).1)).or_default().push(index);
    }
    let roots = Vec::from_iter(roots.into_values());
    // Each finding goes with the vertices from which it taints.
    let mut findings = par::map(&roots, |indices| {
        let each = indices.iter().map(|&index| explainer.root(pairs[index][0], &changed_outputs[index]));
        let finding = each.reduce(Finding::join).expect("a root has an action");
        (finding, Vec::from_iter(indices.iter().map(|&index| flow.vertices.of_pair(index))))
    });
    findings.extend(par::map(&flow.sources, |&path| (explainer.source(path), vec![path.0])));
    for (change, indices) in by_change(changes) {
        let actions =
            indices.iter().map(|&index| (&words[pairs[index][0].label], &words[pairs[index][0].mnemonic]));
        let outputs =
            indices.iter().flat_map(|&index| &changed_outputs[index]).map(|&path| words[path].into());
        let finding = Finding::of_actions(actions.collect(), outputs.collect(), change.cause(logs));
        findings.push((finding, indices.into_iter().map(|index| flow.vertices.of_pair(index)).collect()));
    }
    flow.graph.trace(&mut findings, |vertex| {
        let index = flow.vertices.as_pair(vertex)?;
        match pairs.get(index) {
            Some([action, _]) => Some(&words[action.label]),
            None => Some(&unlogged.differences[index - pairs.len()].path),
        }
    });

    let mut audit = Audit::new(Unit::Action, pairs.len());
    audit.roots = findings.into_iter().map(|(finding, _)| finding).collect();
    audit.changes = audit.roots.split_off(roots.len());
    audit.changes.extend(pairing.lone_actions(logs));
    if inputs.has_other_volatile_status {
        let note = "differs, which does not count by itself, but makes a remote cache miss for the actions that get it";
        audit.notes.push(format!("{VOLATILE_STATUS} {note}"));
    }
    add_notes(&mut audit, logs, pairs, own);
    for &(path, original) in &flow.doubtful {
        audit.presumed.push(Finding::of_presumed(&words[path], &words[original]));
    }
    if own.is_some() {
        let mut differences = Vec::new();
        for (found, templates) in count_unlogged(&mut audit, unlogged)?.into_iter().zip(templates_of_unlogged)
        {
            match templates.first() {
                Some(&template) => audit.presumed.push(Finding::of_presumed(&found.path, &words[template])),
                None => differences.push(found),
            }
        }
        let is_root = par::Set::from_iter(flow.roots);
        let is_tainted = |index: usize| !changed_outputs[index].is_empty() && !is_root.contains(&index);
        unlogged::add_roots(&mut audit, logs, pairs, differences, is_tainted);
    }
    audit.sort();
    Ok(audit)
}

/// The paths of the outputs that differ, or that only one of the two made, by name.
fn changed_outputs(logs: &Logs, [old, new]: [&Action; 2]) -> Vec<Word> {
    let list =
        |log: &Log, action| Vec::from_iter(log.outputs_of(action).map(|file| (file.path, file.content)));
    let old = list(&logs.sides[0], old);
    let new = list(&logs.sides[1], new);
    if old == new {
        return Vec::new();
    }
    let [old, new] = [old, new].map(par::Set::from_iter);
    let mut paths = Vec::from_iter(old.symmetric_difference(&new).map(|(path, _)| *path));
    paths.sort_by_key(|&path| &logs.words[path]);
    paths.dedup();
    paths
}

/// The indices of the pairs that have each change.
fn by_change(changes: Vec<Vec<Change>>) -> Map<Change, Vec<usize>> {
    let mut groups = Map::<_, Vec<_>>::default();
    for (index, changes) in changes.into_iter().enumerate() {
        for change in changes {
            groups.entry(change).or_default().push(index);
        }
    }
    groups
}

fn add_notes(audit: &mut Audit, logs: &Logs, pairs: &[[&Action; 2]], own: Option<&OwnBuilds>) {
    let words = &logs.words;
    let mut note = |is_meant: &dyn Fn(&[&Action; 2]) -> bool, noun: &str, text: &str| {
        let count = pairs.iter().filter(|pair| is_meant(pair)).count();
        if count > 0 {
            audit.notes.push(format!("for {}, {text}", wording::count(count, noun)));
        }
    };
    let is_test = |action: &Action| words[action.mnemonic] == *TEST_MNEMONIC;
    note(&|[old, _]| is_test(old), "test", "what went in was compared, and not the logs");
    note(&|[old, new]| !is_test(old) && (old.was_cached || new.was_cached), "action", FROM_A_CACHE);
    if let Some(own) = own {
        let has_variable =
            |action: &Action| action.environment.iter().any(|&variable| words[variable].starts_with("TZ="));
        let has_own_etc = |action: &Action| own.has_zoned_sandbox && words[action.runner] == *"linux-sandbox";
        let text = "the time zone was not varied: they take no --action_env, and ran outside Linux's sandbox";
        note(&|[old, _]| !has_own_etc(old) && !has_variable(old), "action", text);
        let text = format!("only TZ set the time zone, as they ran outside Linux's sandbox, {ZONE_UNSEEN}");
        note(&|[old, _]| !is_test(old) && !has_own_etc(old) && has_variable(old), "action", &text);
        let ran_elsewhere = |action: &Action| ["remote", "docker"].contains(&&words[action.runner]);
        note(
            &|[_, new]| ran_elsewhere(new),
            "action",
            "the clock was not set back: they ran remotely or in Docker",
        );
    }
}

fn count_unlogged(audit: &mut Audit, unlogged: unlogged::Comparison) -> Result<Vec<unlogged::Difference>> {
    if audit.compared == 0 && unlogged.count == 0 {
        return Err(Error::Usage("the build made nothing, so there is nothing to compare".into()));
    }
    if unlogged.count > 0 {
        audit.notes.push(format!(
            "held also compared {} that Bazel does not log",
            wording::count(unlogged.count, "file")
        ));
    }
    Ok(unlogged.differences)
}
