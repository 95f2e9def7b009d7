//! Compares two folders, file by file.
//!
//! As in git and in a remote cache, a file is its bytes and whether it can be run. Its time, its owner and who may read
//! it follow from the checkout and the umask. A symbolic link is its target's name, and is not followed.

use std::path::{Path, PathBuf};

use super::contents::Descent;
use super::findings::Cause;
use super::lists::pair_by_key;
use super::{phrases, renames};
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Entry, EntryKind};

pub struct FolderComparison {
    /// How many names of files and links both folders have.
    pub compared: usize,
    /// By the file's path within its folder, in their order.
    pub differences: Vec<(String, Vec<Cause>)>,
    /// How many files differ in who may read or write them.
    pub other_permissions: usize,
}

impl FolderComparison {
    /// Each with the path of its file.
    pub fn causes(self) -> Vec<Cause> {
        let mut all = Vec::new();
        for (path, causes) in self.differences {
            all.extend(causes.into_iter().map(|cause| cause.within(&path)));
        }
        all
    }
}

pub fn compare(a: &Path, b: &Path) -> Result<FolderComparison> {
    let (old, new) = par::join(|| sys::walk(a, |_| true), || sys::walk(b, |_| true));
    let (old, new) = (old?, new?);
    let old_paths = Vec::from_iter(old.iter().map(|entry| &entry.path));
    let new_paths = Vec::from_iter(new.iter().map(|entry| &entry.path));
    let pairing = pair_by_key(&old_paths, &new_paths);
    let pairs = Vec::from_iter(pairing.pairs.iter().map(|&[in_a, in_b]| [&old[in_a], &new[in_b]]));

    let mut comparison = FolderComparison { compared: 0, differences: Vec::new(), other_permissions: 0 };
    let causes = par::try_map(&pairs, |pair| compare_entries([a, b], *pair))?;
    for ([old, new], causes) in pairs.into_iter().zip(causes) {
        if old.kind != EntryKind::Folder {
            comparison.compared += 1;
        }
        if !causes.is_empty() {
            comparison.differences.push((name_of(old), causes));
        } else if old.mode != new.mode {
            comparison.other_permissions += 1;
        }
    }
    let lone = [leaves(&old, &pairing.only_a), leaves(&new, &pairing.only_b)];
    comparison.differences.extend(lone_entries([a, b], lone)?);
    comparison.differences.sort_by(|(one, _), (other, _)| one.cmp(other));
    Ok(comparison)
}

fn name_of(entry: &Entry) -> String {
    entry.path.shown().into_owned()
}

/// A folder that only one side has is told of by the files in it, if it has any.
fn leaves<'e>(entries: &'e [Entry], indices: &[usize]) -> Vec<&'e Entry> {
    let is_leaf = |index: &usize| {
        entries.get(index + 1).is_none_or(|next| !next.path.starts_with(&entries[*index].path))
    };
    indices.iter().copied().filter(is_leaf).map(|index| &entries[index]).collect()
}

fn lone_entries(folders: [&Path; 2], lone: [Vec<&Entry>; 2]) -> Result<Vec<(String, Vec<Cause>)>> {
    let names = lone.each_ref().map(|entries| Vec::from_iter(entries.iter().map(|entry| name_of(entry))));
    let [old_names, new_names] =
        names.each_ref().map(|names| Vec::from_iter(names.iter().map(String::as_str)));
    let (renamed, left) = renames::pair(&old_names, &new_names);
    let mut differences = par::try_map(&renamed, |rename| {
        let mut causes = vec![rename.cause.clone()];
        causes.extend(compare_entries(folders, [lone[0][rename.old], lone[1][rename.new]])?);
        Ok::<_, Error>((names[0][rename.old].clone(), causes))
    })?;
    for (side, names) in ["A", "B"].into_iter().zip(left) {
        for name in names {
            differences.push((name.into(), vec![Cause::new("presence", format!("only {side} has it"))]));
        }
    }
    Ok(differences)
}

fn compare_entries([a, b]: [&Path; 2], [old, new]: [&Entry; 2]) -> Result<Vec<Cause>> {
    match (&old.kind, &new.kind) {
        (EntryKind::File, EntryKind::File) => {
            let mut causes = Descent::new().compare(&read(a.join(&old.path))?, &read(b.join(&new.path))?);
            causes.extend(compare_modes(old.mode, new.mode));
            Ok(causes)
        }
        (EntryKind::Folder, EntryKind::Folder) => Ok(Vec::from_iter(compare_modes(old.mode, new.mode))),
        (old, new) if old == new => Ok(Vec::new()),
        (EntryKind::Link(old), EntryKind::Link(new)) => {
            Ok(vec![phrases::explain(&old.shown(), &new.shown()).within("the link's target")])
        }
        (EntryKind::Special(_), EntryKind::Special(_)) => {
            Ok(vec![Cause::new("format", "they are different pipes, sockets or devices".into())])
        }
        (old, new) => Ok(vec![Cause::new("format", format!("A is {}, and B is {}", old.name(), new.name()))]),
    }
}

/// A umask mostly takes the right to run along with the right to read. Any other change in who may run a file counts.
fn compare_modes(old: u32, new: u32) -> Option<Cause> {
    /// Setuid, setgid and sticky, and the owner's right to run.
    const ALWAYS_SIGNIFICANT: u32 = 0o7100;
    const OTHERS_MAY_RUN: u32 = 0o011;
    let changed = old ^ new;
    let changed_reading = changed >> 2;
    if changed & ALWAYS_SIGNIFICANT == 0 && changed & OTHERS_MAY_RUN & !changed_reading == 0 {
        return None;
    }
    Some(
        Cause::new("mode", format!("its mode is {old:o} in A and {new:o} in B"))
            .cure("give it a fixed mode with chmod"),
    )
}

fn read(path: PathBuf) -> Result<sys::Contents> {
    let contents = sys::peek(&path).map_err(Error::io("read", path.shown()))?;
    contents.ok_or_else(|| Error::bad_file(path.shown(), "it went away during the comparison"))
}
