//! Pairs the names that only A has with those that only B has, where a date, a folder or chance made the difference.

use super::findings::Cause;
use super::lists::{pair_by_key, shared_ends};
use super::phrases::{self, Class};
use crate::base::par::Map;

pub struct Renamed {
    /// Indices into the two lists of names.
    pub old: usize,
    pub new: usize,
    pub cause: Cause,
}

/// Also gives the names that are left without a partner, A's and B's.
pub fn pair<'n>(old_names: &[&'n str], new_names: &[&'n str]) -> (Vec<Renamed>, [Vec<&'n str>; 2]) {
    let mut renamed = Vec::new();
    let mut old = Vec::from_iter(0..old_names.len());
    let mut new = Vec::from_iter(0..new_names.len());
    // The files in a renamed folder all differ in the same part, so each part is classified once.
    let mut classes = Map::default();
    for key in [outline_of_folder, phrases::outline, file_name] {
        let old_keys = Vec::from_iter(old.iter().map(|&index| key(old_names[index])));
        let new_keys = Vec::from_iter(new.iter().map(|&index| key(new_names[index])));
        let mut pairing = pair_by_key(&old_keys, &new_keys);
        for [in_old, in_new] in pairing.pairs {
            let old_name = old_names[old[in_old]];
            let new_name = new_names[new[in_new]];
            let class = *classes
                .entry(cores(old_name, new_name))
                .or_insert_with(|| phrases::likeliest_class(old_name, new_name));
            // Names with other words or numbers are as likely to be those of other files.
            if matches!(class, Class::Text | Class::Number | Class::Order | Class::Locale | Class::Duration) {
                pairing.only_a.push(in_old);
                pairing.only_b.push(in_new);
                continue;
            }
            let cause = class.cause(format!("{old_name} in A is named {new_name} in B"));
            renamed.push(Renamed { old: old[in_old], new: new[in_new], cause });
        }
        old = pairing.only_a.iter().map(|&index| old[index]).collect();
        new = pairing.only_b.iter().map(|&index| new[index]).collect();
        old.sort_unstable();
        new.sort_unstable();
    }
    let left = [(old, old_names), (new, new_names)];
    (renamed, left.map(|(indices, names)| indices.into_iter().map(|index| names[index]).collect()))
}

fn cores<'a>(old: &'a str, new: &'a str) -> [&'a [u8]; 2] {
    let (start, end) = shared_ends(old.as_bytes(), new.as_bytes());
    [old, new].map(|name| &name.as_bytes()[start..name.len() - end])
}

fn outline_of_folder(path: &str) -> String {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    format!("{}/{name}", phrases::outline(folder))
}

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_owned()
}
