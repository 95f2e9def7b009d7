//! Finds B's run of each of A's actions.

use super::log::Action;
use super::targets;
use crate::analysis::diff::{self, Pairing};
use crate::base::par::Map;

/// A target's dynamic actions may all have one name, and end in any order. Their commands or outputs tell those apart.
pub fn pair([old, new]: &[Vec<Action>; 2]) -> Pairing {
    let mut counts = Map::<_, usize>::default();
    for action in old {
        *counts.entry(name(action)).or_default() += 1;
    }
    let command = |action: &Action| targets::without_content_hashes(&action.arguments.join(" "));
    let details: [&dyn Fn(&Action) -> String; 4] = [
        &|action| command(action) + &action.outputs.concat(),
        &command,
        &|action| action.outputs.concat(),
        &|_| String::new(),
    ];
    let mut all =
        Pairing { pairs: Vec::new(), only_a: (0..old.len()).collect(), only_b: (0..new.len()).collect() };
    for detail in details {
        let key = |action| {
            let is_shared = counts.get(&name(action)).is_some_and(|&count| count > 1);
            (name(action), if is_shared { detail(action) } else { String::new() })
        };
        let old_keys = Vec::from_iter(all.only_a.iter().map(|&index| key(&old[index])));
        let new_keys = Vec::from_iter(all.only_b.iter().map(|&index| key(&new[index])));
        let round = diff::pair_by_key(&old_keys, &new_keys);
        all.pairs.extend(round.pairs.iter().map(|&[a, b]| [all.only_a[a], all.only_b[b]]));
        all.only_a = round.only_a.iter().map(|&index| all.only_a[index]).collect();
        all.only_b = round.only_b.iter().map(|&index| all.only_b[index]).collect();
    }
    all.pairs.sort_unstable();
    all
}

fn name(action: &Action) -> [&str; 4] {
    [&action.label, &action.configuration, &action.category, &action.identifier]
}
