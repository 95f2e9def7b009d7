//! Finds each action of A among those of B, by the output that both declare.

use super::log::{Action, Logs};
use crate::analysis::diff::{self, Cause};
use crate::analysis::wording;
use crate::audit::findings::Finding;
use crate::base::par::Map;

pub struct Pairing<'l> {
    pub pairs: Vec<[&'l Action; 2]>,
    /// The actions that only A has, and those that only B has.
    lone: [Vec<&'l Action>; 2],
}

impl<'l> Pairing<'l> {
    pub fn new(logs: &'l Logs) -> Self {
        // An action may run several commands, as javac does when it falls back, and the last one's outputs count.
        let [old, new] = logs.sides.each_ref().map(|log| {
            let mut by_key = vec![None; logs.words.count()];
            for action in &log.actions {
                by_key[action.key.0 as usize] = Some(action);
            }
            by_key
        });
        let mut pairing = Self { pairs: Vec::new(), lone: [Vec::new(), Vec::new()] };
        for actions in old.into_iter().zip(new) {
            match actions {
                (Some(old), Some(new)) => pairing.pairs.push([old, new]),
                (Some(old), None) => pairing.lone[0].push(old),
                (None, Some(new)) => pairing.lone[1].push(new),
                (None, None) => {}
            }
        }
        pairing
    }

    /// The changes that the actions without a partner stand for.
    pub fn lone_actions(&self, logs: &Logs) -> Vec<Finding> {
        let words = &logs.words;
        let names = |action: &Action| (&words[action.label], &words[action.mnemonic]);
        // Outputs may have other names in another configuration, as `a.o` and `a.pic.o` have.
        let [old_names, new_names] =
            self.lone.each_ref().map(|actions| Vec::from_iter(actions.iter().map(|action| names(action))));
        let mut across = diff::pair_by_key(&old_names, &new_names);

        let mut findings = Vec::new();
        let mut by_configurations = Map::<_, Vec<_>>::default();
        for [old, new] in across.pairs {
            let [in_a, in_b] = [self.lone[0][old], self.lone[1][new]]
                .map(|action| split_configuration(&words[action.key]).0);
            if in_a == in_b {
                across.only_a.push(old);
                across.only_b.push(new);
            } else {
                by_configurations.entry((in_a, in_b)).or_default().push(old_names[old]);
            }
        }
        for ((old, new), actions) in by_configurations {
            let count = wording::count(actions.len(), "action");
            let cause = Cause::new("configuration", format!("A built {count} in {old}, and B in {new}"))
                .cure("build both with the same --compilation_mode, --platforms and --config");
            findings.push(Finding::of_actions(actions, Vec::new(), cause));
        }
        for ((side, lone), indices) in
            ["A", "B"].into_iter().zip(&self.lone).zip([across.only_a, across.only_b])
        {
            if !indices.is_empty() {
                findings.push(Finding::of_lone_actions(
                    side,
                    indices.iter().map(|&index| names(lone[index])).collect(),
                ));
            }
        }
        findings
    }
}

/// The second step of `bazel-out/CONFIGURATION/...`, and the rest.
pub fn split_configuration(path: &str) -> (&str, &str) {
    path.strip_prefix("bazel-out/").and_then(|rest| rest.split_once('/')).unwrap_or(("", path))
}
