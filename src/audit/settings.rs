//! Words how an action's arguments or its environment differ between two builds.

use std::hash::Hash;

use crate::analysis::diff::{self, Cause};

/// What differs in one of an action's lists. Many actions share one, and are then reported together.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Difference<T> {
    /// Those that only A has, and those that only B has.
    Arguments(Vec<T>, Vec<T>),
    /// The first two that have changed places.
    ArgumentOrder(T, T),
    /// A's and B's, as `NAME=VALUE`.
    Variable(Option<T>, Option<T>),
    Platform(Option<T>, Option<T>),
}

pub fn compare_arguments<T: Copy + Eq + Hash>(old: &[T], new: &[T]) -> Option<Difference<T>> {
    if old == new {
        return None;
    }
    let (start, end) = diff::shared_ends(old, new);
    let [old, new] = [old, new].map(|list| &list[start..list.len() - end]);
    let pairing = diff::pair_by_key(old, new);
    if pairing.only_a.is_empty() && pairing.only_b.is_empty() {
        return Some(Difference::ArgumentOrder(old[0], new[0]));
    }
    let only_old = pairing.only_a.iter().map(|&index| old[index]).collect();
    let only_new = pairing.only_b.iter().map(|&index| new[index]).collect();
    Some(Difference::Arguments(only_old, only_new))
}

/// Each `NAME=VALUE` that differs, as A has it and as B has it.
pub fn compare_variables<'t, T: Copy + Eq>(
    old: &[T],
    new: &[T],
    text: impl Fn(T) -> &'t str,
) -> Vec<(Option<T>, Option<T>)> {
    let mut changed = Vec::new();
    if old == new {
        return changed;
    }
    let [old_names, new_names] =
        [old, new].map(|list| Vec::from_iter(list.iter().map(|&item| split(text(item)).0)));
    let pairing = diff::pair_by_key(&old_names, &new_names);
    for [in_old, in_new] in pairing.pairs {
        if old[in_old] != new[in_new] {
            changed.push((Some(old[in_old]), Some(new[in_new])));
        }
    }
    changed.extend(pairing.only_a.iter().map(|&index| (Some(old[index]), None)));
    changed.extend(pairing.only_b.iter().map(|&index| (None, Some(new[index]))));
    changed
}

fn split(variable: &str) -> (&str, &str) {
    variable.split_once('=').unwrap_or((variable, ""))
}

impl<T: Copy> Difference<T> {
    pub fn cause<'t>(&self, text: impl Fn(T) -> &'t str) -> Cause {
        const SAME_FLAGS: &str =
            "build both with the same flags, and keep paths and times of one machine out of them";
        match self {
            Self::Arguments(old, new) => {
                let how = match (&old[..], &new[..]) {
                    (&[old], &[new]) => diff::contrast_texts(text(old), text(new)),
                    _ => {
                        let quoted =
                            |list: &[T]| Vec::from_iter(list.iter().map(|&item| diff::quote(text(item))));
                        diff::contrast(&quoted(old), &quoted(new))
                    }
                };
                Cause::new("command", format!("among the arguments, {how}")).cure(SAME_FLAGS)
            }
            &Self::ArgumentOrder(old, new) => {
                let how = diff::contrast_texts(text(old), text(new));
                Cause::new("command", format!("the arguments are in another order: at one place, {how}"))
                    .cure("sort the list that they come from")
            }
            &Self::Variable(old, new) => {
                let (name, how) = describe(old.map(&text), new.map(&text));
                let cure = if ["PATH", "LD_LIBRARY_PATH"].contains(&name) {
                    "give it one value; for Bazel, use --incompatible_strict_action_env"
                } else {
                    "give it one value, or do not pass it to actions"
                };
                Cause::new("environment", how).cure(cure)
            }
            &Self::Platform(old, new) => Cause::new("platform", describe(old.map(&text), new.map(&text)).1)
                .cure("give both the same exec_properties and --remote_default_exec_properties"),
        }
    }
}

/// The variable's name, and how it differs.
fn describe<'t>(old: Option<&'t str>, new: Option<&'t str>) -> (&'t str, String) {
    match (old.map(split), new.map(split)) {
        (Some((name, old)), Some((_, new))) => {
            (name, format!("for {name}, {}", diff::contrast_texts(old, new)))
        }
        (Some((name, value)), None) => (name, format!("only A sets {name}, to {}", diff::quote(value))),
        (None, Some((name, value))) => (name, format!("only B sets {name}, to {}", diff::quote(value))),
        (None, None) => unreachable!("one build has the variable"),
    }
}
