//! Compares two Buck2 builds by their event logs.
//!
//! Such a log has one digest for an action's command and inputs together, which is enough to tell a root. It does not
//! list inputs, so what a root taints is worked out from the paths that later actions name.

mod causes;
mod digest;
mod events;
mod flow;
mod log;
mod outputs;
mod pairing;
mod targets;
mod traits;

use std::path::PathBuf;

pub use self::log::read_both;
pub use self::traits::add_unhashed_traits;

use self::log::{Action, Pair, has_other_outputs, has_same_digest};
use self::outputs::Outputs;
use super::findings::{self, Audit, Finding, Unit};
use super::taint::Graph;
use crate::analysis::diff::Cause;
use crate::analysis::wording;
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map, Set};

/// `has_traits` tells that the actions' traits are filled in, as they are for builds that held has run itself.
pub fn compare(logs: &[Vec<Action>; 2], places: &[PathBuf], has_traits: bool) -> Result<Audit> {
    let pairing = pairing::pair(logs);
    let pairs = Vec::from_iter(pairing.pairs.iter().map(|&[old, new]| [&logs[0][old], &logs[1][new]]));
    let unequal = Vec::from_iter(pairs.iter().copied().filter(differs));
    let outputs = Outputs::list(places, &unequal.iter().map(|[old, _]| old.label.as_str()).collect())?;

    // A vertex is an index into `unequal`.
    let edges = flow::edges(&unequal, &outputs, places)?;
    let is_tainted = Set::from_iter(edges.iter().map(|&(_, to)| to));
    let mut roots = Vec::new();
    // What Buck2 writes itself follows from the sources, so it is a change.
    let mut written = Vec::new();
    let mut by_cause = Map::<Cause, Vec<u32>>::default();
    for (vertex, pair) in (0..).zip(&unequal) {
        let causes = causes::changes(pair);
        if causes.is_empty() && has_same_digest(pair) {
            roots.push(vertex);
        } else if causes.is_empty() && !is_tainted.contains(&vertex) && pair[0].is_simple {
            written.push(vertex);
        } else if causes.is_empty() && !is_tainted.contains(&vertex) {
            by_cause.entry(causes::unknown_input(pair)).or_default().push(vertex);
        }
        for cause in causes {
            by_cause.entry(cause).or_default().push(vertex);
        }
    }

    let mut findings = par::try_map(&[&roots[..], &written].concat(), |&vertex| {
        Ok::<_, Error>((causes::explain(unequal[vertex as usize], &outputs)?, vec![vertex]))
    })?;
    for (cause, vertices) in by_cause {
        let actions = vertices.iter().map(|&vertex| names(unequal[vertex as usize][0])).collect();
        findings.push((Finding::of_actions(actions, Vec::new(), cause), vertices));
    }
    Graph::new(unequal.len(), edges).trace(&mut findings, |vertex| {
        let pair = &unequal[vertex as usize];
        if has_other_outputs(pair) { Some(&pair[0].label) } else { None }
    });

    let mut audit = Audit::new(Unit::Action, pairs.len());
    audit.roots = findings.into_iter().map(|(finding, _)| finding).collect();
    audit.changes = audit.roots.split_off(roots.len());
    audit.join_roots(|index| {
        let action = unequal[roots[index] as usize][0];
        (&action.label, &action.category, &action.identifier)
    });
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
    let unhashed = pairs.iter().filter(|[old, _]| old.outputs.is_empty() && !old.has_failed).count();
    if !has_traits && unhashed > 0 {
        let count = wording::count(unhashed, "action");
        audit.notes.push(format!(
            "for {count}, the log has no digest of an output, as for a link, so none was compared"
        ));
    }
    audit.sort();
    Ok(audit)
}

fn names(action: &Action) -> (&str, &str) {
    (&action.label, &action.category)
}

fn differs(pair @ [old, new]: &Pair) -> bool {
    let has_other_digest = old.digest.is_some() && new.digest.is_some() && old.digest != new.digest;
    has_other_outputs(pair) || has_other_digest || old.has_failed || new.has_failed
}
