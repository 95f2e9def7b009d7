//! Works out which earlier actions an action may have read, since Buck2's log does not say.

use std::path::PathBuf;

use super::log::{Pair, has_other_outputs, has_same_digest};
use super::outputs::{Outputs, owner_of};
use super::targets;
use crate::base::diag::Result;
use crate::base::par::{self, Map, Set};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, EntryKind};

/// Leads to each action that read something else, from the earlier ones that it may have read.
pub fn edges(unequal: &[Pair], outputs: &Outputs, places: &[PathBuf]) -> Result<Vec<(u32, u32)>> {
    /// A target's last actions make what others read.
    const MOST_PER_TARGET: usize = 64;
    let studied = par::map(unequal, |pair| {
        let labels = if has_same_digest(pair) { Set::default() } else { targets::read_by(pair[0], outputs) };
        let [old, new] = pair.map(|action| targets::digests_of(action, outputs));
        (labels, Vec::from_iter(old.difference(&new).cloned()))
    });
    let linked = linked_targets(studied.iter().flat_map(|(labels, _)| labels), places)?;
    let mut edges = Vec::new();
    let mut by_label = Map::<&str, Vec<u32>>::default();
    let mut by_digest = Map::<String, Vec<u32>>::default();
    for ((vertex, pair @ [old, _]), (labels, changed_digests)) in (0..).zip(unequal).zip(studied) {
        let behind_links = labels.iter().filter_map(|label| linked.get(label)).flatten();
        for label in Set::from_iter(labels.iter().chain(behind_links)) {
            let makers = by_label.get(&**label).into_iter().flatten().rev().take(MOST_PER_TARGET);
            edges.extend(makers.map(|&maker| (maker, vertex)));
        }
        for digest in changed_digests {
            // Of several actions that made the same bytes, a copy may be that of any.
            let makers = by_digest.entry(digest).or_default();
            if old.is_simple {
                edges.extend(makers.iter().take(MOST_PER_TARGET).map(|&maker| (maker, vertex)));
            }
            if !old.is_simple || makers.is_empty() {
                makers.push(vertex);
            }
        }
        if has_other_outputs(pair) {
            by_label.entry(&old.label).or_default().push(vertex);
        }
    }
    Ok(edges)
}

/// For each target, those that the links in its folder lead to, as a library's do to its generated headers. Such links
/// are the same in both builds, so no action in the log stands for them.
fn linked_targets<'l>(
    labels: impl Iterator<Item = &'l String>,
    places: &[PathBuf],
) -> Result<Map<String, Set<String>>> {
    let labels = Set::from_iter(labels.map(String::as_str));
    let outputs = Outputs::list(places, &labels)?;
    let owners = |label: &str| {
        let links = outputs.of_target(label).iter().filter(|found| matches!(found.kind, EntryKind::Link(_)));
        links.filter_map(|link| owner_of(&sys::real_path(&link.path)?.shown())).collect()
    };
    Ok(labels.iter().map(|&label| (label.into(), owners(label))).collect())
}
