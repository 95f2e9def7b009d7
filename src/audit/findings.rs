//! What an audit finds.

use std::hash::Hash;

use serde::Serialize;

use crate::analysis::diff::Cause;
use crate::analysis::wording;
use crate::base::par::Map;

/// The kind of cause of an output whose bytes were not found.
pub const UNKNOWN: &str = "unknown";
/// The note for the actions that a build did not run.
pub const FROM_A_CACHE: &str =
    "a build took the outputs from a cache, so their being the same does not show that they reproduce";
/// The end of the note for the actions that see the machine's own `/etc`.
pub const ZONE_UNSEEN: &str =
    "so a program that drops it, as under env -i, had the machine's zone in both builds";
/// One finding keeps this many causes that have one kind and one cure.
const MOST_ALIKE: usize = 3;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Action,
    File,
}

#[derive(Serialize)]
pub struct Audit {
    pub unit: Unit,
    /// How many of those both builds have.
    pub compared: usize,
    pub roots: Vec<Finding>,
    pub changes: Vec<Finding>,
    /// The roots and changes that the user's list has.
    pub known: Vec<Finding>,
    /// The lines of that list that name none.
    pub no_longer_differ: Vec<String>,
    /// What was not compared, or does not count.
    pub notes: Vec<String>,
    /// The files that count as tainted only because of their bytes. No audit passes on the strength of that.
    #[serde(skip)]
    pub presumed: Vec<Finding>,
}

#[derive(Default, Serialize)]
pub struct Finding {
    /// A target, or the path of a file that no action made.
    pub label: String,
    /// The kind of action. It is empty for a file.
    pub mnemonic: String,
    /// The files that differ.
    pub outputs: Vec<String>,
    /// The other targets that have the very same change.
    pub also: Vec<String>,
    /// The targets whose outputs differ as a result.
    pub tainted: Vec<String>,
    /// Whether `tainted` was cut short.
    pub taints_more: bool,
    pub causes: Vec<Cause>,
}

impl Audit {
    pub fn new(unit: Unit, compared: usize) -> Self {
        Self {
            unit,
            compared,
            roots: Vec::new(),
            changes: Vec::new(),
            known: Vec::new(),
            no_longer_differ: Vec::new(),
            notes: Vec::new(),
            presumed: Vec::new(),
        }
    }

    /// Whether nothing differs but what the user knows of.
    pub fn passes(&self) -> bool {
        self.roots.is_empty() && self.changes.is_empty()
    }

    pub fn is_same(&self) -> bool {
        self.passes() && self.known.is_empty()
    }

    /// Makes one root of those whose indices have one key, such as the runs of an action in two configurations.
    pub fn join_roots<K: Eq + Hash>(&mut self, key: impl Fn(usize) -> K) {
        let mut groups = Map::<K, Vec<Finding>>::default();
        for (index, root) in self.roots.drain(..).enumerate() {
            groups.entry(key(index)).or_default().push(root);
        }
        self.roots =
            groups.into_values().filter_map(|group| group.into_iter().reduce(Finding::join)).collect();
    }

    /// A log's order is that in which its actions happened to end.
    pub fn sort(&mut self) {
        for findings in [&mut self.roots, &mut self.changes] {
            findings.sort_by(|a, b| {
                (&a.label, &a.mnemonic, &a.outputs).cmp(&(&b.label, &b.mnemonic, &b.outputs))
            });
        }
    }
}

impl Finding {
    pub fn of_file(path: String, causes: Vec<Cause>) -> Self {
        Self { label: path.clone(), outputs: vec![path], causes: summarize(causes), ..Self::default() }
    }

    pub fn of_presumed(path: &str, original: &str) -> Self {
        let message =
            format!("it differs just as {original} does, but the logs do not say that it is made from that");
        let cure = "if it is a link to that or an expansion of it, add its path to the known roots";
        Self::of_file(path.into(), vec![Cause::new("input", message).cure(cure)])
    }

    pub fn of_action(label: &str, mnemonic: &str, outputs: Vec<String>, causes: Vec<Cause>) -> Self {
        let causes = summarize(causes);
        Self { label: label.into(), mnemonic: mnemonic.into(), outputs, causes, ..Self::default() }
    }

    /// One finding for the actions that share a cause. Each is a label with a mnemonic.
    pub fn of_actions(mut actions: Vec<(&str, &str)>, mut outputs: Vec<String>, cause: Cause) -> Self {
        actions.sort_unstable();
        actions.dedup_by_key(|(label, _)| *label);
        outputs.sort_unstable();
        let (label, mnemonic) = actions[0];
        let also = actions[1..].iter().map(|(label, _)| (*label).into()).collect();
        Self { also, ..Self::of_action(label, mnemonic, outputs, vec![cause]) }
    }

    /// One finding for two runs of an action. The second adds only the causes of another sort.
    pub fn join(mut self, mut other: Self) -> Self {
        other
            .causes
            .retain(|new| !self.causes.iter().any(|old| (old.kind, old.cure) == (new.kind, new.cure)));
        self.causes.append(&mut other.causes);
        for (list, more) in [(&mut self.outputs, other.outputs), (&mut self.tainted, other.tainted)] {
            list.extend(more);
            list.sort_unstable();
            list.dedup();
        }
        self.taints_more |= other.taints_more;
        self
    }

    /// For the actions that only the log of `side` has.
    pub fn of_lone_actions(side: &str, actions: Vec<(&str, &str)>) -> Self {
        let count = wording::count(actions.len(), "action");
        let cause = Cause::new(
            "presence",
            format!("{count} could not be compared, being only in {side}'s log"),
        )
        .cure(
            "build the same targets, from no outputs: a log lacks what an earlier build had left up to date",
        );
        Self::of_actions(actions, Vec::new(), cause)
    }
}

/// `has_failed` is for A and for B, and is true for at least one.
pub fn failure(has_failed: [bool; 2]) -> Cause {
    let sides = match has_failed {
        [true, true] => "both builds",
        [true, false] => "A",
        [false, _] => "B",
    };
    Cause::new("failure", format!("it failed in {sides}, so what follows from it was not compared"))
}

/// For an output whose bytes were not found in A, in B or in either.
pub fn without_bytes(how_it_differs: &str, was_found: [bool; 2]) -> Cause {
    let sides = match was_found {
        [true, _] => "B's bytes were",
        [false, true] => "A's bytes were",
        [false, false] => "the bytes were",
    };
    Cause::new(UNKNOWN, format!("{how_it_differs}, and {sides} not found"))
        .cure("to learn the cause, name each build's outputs with --outputs, or a cache with --disk-cache")
}

/// Keeps a few causes of each sort, the telling ones first. `held diff` gives them all.
fn summarize(mut causes: Vec<Cause>) -> Vec<Cause> {
    if causes.len() <= 1 {
        return causes;
    }
    causes.sort_by_key(Cause::is_vague);
    let mut sorts = Map::<_, Vec<Cause>>::default();
    for cause in causes {
        sorts.entry((cause.kind, cause.cure)).or_default().push(cause);
    }
    let mut kept = Vec::new();
    for mut alike in sorts.into_values() {
        if alike.len() > MOST_ALIKE {
            let others = wording::count(alike.len() - MOST_ALIKE, "more such difference");
            alike.truncate(MOST_ALIKE);
            alike[MOST_ALIKE - 1].message += &format!("; and {others}");
        }
        kept.extend(alike);
    }
    kept
}
