//! Copies a project for one build, as if it had been checked out in another place and at another time.
//!
//! A project may name its neighbours, as in `../library`. So the copy has the same folders above it as the original,
//! and each of those has a link to everything else that the real one holds.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::git;
use super::variation::Variation;
use crate::base::diag::Result;
use crate::base::sys::{self, Entry, EntryKind, ScratchFolder, paths};
use crate::base::text::ByteSlice;

/// Bazel's output bases and its own installation have one of these pairs, and may lie in a workspace.
const MARKS_OF_BAZEL: [[&str; 2]; 2] =
    [["DO_NOT_BUILD_HERE", "execroot"], ["install_base_key", "A-server.jar"]];

pub struct Checkout<'a> {
    /// The project's folder, or one above that.
    pub original: &'a Path,
    /// Its name in the user's shell, if that leads through a link.
    alias: Option<PathBuf>,
    /// It stands for `/`.
    top: PathBuf,
    pub copy: PathBuf,
    /// Within the copy.
    pub project: PathBuf,
    scratch: &'a ScratchFolder,
    variation: &'a Variation,
}

/// Its paths lie within the original, and a folder comes before what it holds.
#[derive(Default)]
struct Listing {
    entries: Vec<Entry>,
    /// The folders that have a `.git`, which is no entry.
    working_trees: Vec<PathBuf>,
}

impl<'a> Checkout<'a> {
    /// `project` is a real path.
    pub fn new(project: &'a Path, scratch: &'a ScratchFolder, variation: &'a Variation) -> Self {
        let original = git::top_of_clone(project);
        let top = scratch.path().join(variation.folder).join("sources");
        let mut copy = top.join(below_top(original)).into_os_string();
        copy.push(variation.name_suffix);
        let in_shell = PathBuf::from(sys::variable("PWD").unwrap_or_default());
        let alias = name_of(original, &in_shell).filter(|name| *name != original).map(Path::to_owned);
        let mut checkout =
            Self { original, alias, top, copy: copy.into(), project: PathBuf::new(), scratch, variation };
        checkout.project = checkout.place_of(project);
        checkout
    }

    pub fn create(&self) -> Result<()> {
        let mut listing = Listing::default();
        self.list(Entry { path: PathBuf::new(), kind: EntryKind::Folder, mode: 0 }, &mut listing);
        for entry in &mut listing.entries {
            let is_executable = entry.kind == EntryKind::Folder || entry.is_executable();
            entry.mode = if is_executable { 0o777 } else { 0o666 } & !self.variation.umask;
            sys::copy_entry(entry, self.original, &self.copy)?;
        }
        let mut repositories = git::Repositories::new(self.scratch, self.top.with_file_name("repositories"));
        for tree in &listing.working_trees {
            repositories.add(&self.original.join(tree), &self.copy.join(tree))?;
        }
        // Filling a folder changes its time, so this comes after.
        let time = sys::seconds_since_1970() - self.variation.age_of_sources;
        for entry in &listing.entries {
            sys::set_time_of_last_change(&self.copy.join(&entry.path), time)?;
        }
        for tree in &listing.working_trees {
            git::refresh_index(&self.copy.join(tree));
        }
        self.link_neighbours()
    }

    /// Adds `entry` and what it holds, as the copy is to have them.
    fn list(&self, mut entry: Entry, listing: &mut Listing) {
        let original = self.original.join(&entry.path);
        if self.is_left_out(&original, &entry.kind) {
            return;
        }
        if let EntryKind::Link(target) = &mut entry.kind {
            // Such a link would lead back to the user's files. A relative one reads the same in both copies.
            if let Some(name) = name_of(self.original, target)
                && let Ok(within) = target.strip_prefix(name)
            {
                let upward = entry.path.iter().skip(1).map(|_| OsStr::new(".."));
                *target = [OsStr::new(".")].into_iter().chain(upward).chain(within).collect();
            }
        } else if !sys::is_readable(&original) {
            // What held may not read, the build finds just as closed through a link.
            entry.kind = EntryKind::Link(original.clone());
        }
        let path = entry.path.clone();
        let mut names =
            if entry.kind == EntryKind::Folder { sys::list_folder(&original) } else { Vec::new() };
        listing.entries.push(entry);
        if names.iter().any(|name| name == git::FOLDER) && git::own_part(&original).is_some() {
            names.retain(|name| name != git::FOLDER);
            listing.working_trees.push(path.clone());
        }
        // Some file systems list a folder in the order in which it was filled.
        if self.variation.fills_backwards {
            names.reverse();
        }
        for name in names {
            // An editor's file may be gone by now.
            if let Ok(inner) = Entry::at(self.original, path.join(name)) {
                self.list(inner, listing);
            }
        }
    }

    /// The outputs of other builds are no part of a checkout.
    fn is_left_out(&self, original: &Path, kind: &EntryKind) -> bool {
        match kind {
            EntryKind::Folder => {
                (original.ends_with("buck-out") && sys::is_file(original.with_file_name(".buckconfig")))
                    || sys::is_same_folder(original, self.scratch.path())
                    || MARKS_OF_BAZEL
                        .iter()
                        .any(|marks| marks.iter().all(|mark| sys::real_path(&original.join(mark)).is_some()))
            }
            EntryKind::Link(target) => target.is_absolute() && target.iter().any(|step| step == "execroot"),
            EntryKind::File => false,
            EntryKind::Special(_) => true,
        }
    }

    fn link_neighbours(&self) -> Result<()> {
        for folder in self.original.ancestors().skip(1) {
            let copy = self.top.join(below_top(folder));
            let present = sys::list_folder(&copy);
            for name in sys::list_folder(folder) {
                // Git would take the folder of links for that repository's files.
                if present.contains(&name) || name == git::FOLDER {
                    continue;
                }
                let neighbour = folder.join(&name);
                let target = if neighbour == self.original { self.copy.clone() } else { neighbour };
                let link = Entry { path: name.into(), kind: EntryKind::Link(target), mode: 0 };
                sys::copy_entry(&link, folder, &copy)?;
            }
        }
        Ok(())
    }

    /// The copy of a folder in the project.
    pub fn place_of(&self, folder: &Path) -> PathBuf {
        self.copy.iter().chain(folder.iter().skip(self.original.iter().count())).collect()
    }

    /// An argument or a variable as a user of this checkout would have it: with its path in place of the original's.
    pub fn translate(&self, text: &OsStr) -> OsString {
        let mut text = text.as_encoded_bytes().to_vec();
        for name in [self.original].into_iter().chain(self.alias.as_deref()) {
            text = replace_path(&text, paths::of_path(name), paths::of_path(&self.copy));
        }
        paths::as_path(&text).into()
    }
}

/// The start of an absolute `path` that names `folder`.
fn name_of<'p>(folder: &Path, path: &'p Path) -> Option<&'p Path> {
    path.ancestors().find(|start| start.is_absolute() && sys::is_same_folder(start, folder))
}

pub fn below_top(path: &Path) -> PathBuf {
    path.iter().skip(1).collect()
}

/// Replaces the paths that are `old` or lie in it, also in a list or after a flag such as `-I`.
fn replace_path(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    const SEPARATORS: &[u8] = b"=:,; '\"";
    let mut replaced = Vec::new();
    let mut done = 0;
    for at in text.find_iter(old) {
        let lead = text[..at].rsplit(|byte| SEPARATORS.contains(byte)).next().unwrap_or_default();
        let starts_here = matches!(lead, [] | [b'-', b'A'..=b'Z'] | b"-isystem" | b"-iquote");
        let next = text.get(at + old.len());
        if starts_here && next.is_none_or(|byte| *byte == b'/' || SEPARATORS.contains(byte)) {
            replaced.extend_from_slice(&text[done..at]);
            replaced.extend_from_slice(new);
            done = at + old.len();
        }
    }
    replaced.extend_from_slice(&text[done..]);
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_in_the_project_are_replaced() {
        let replace = |text: &str| replace_path(text.as_bytes(), b"/src", b"/new");
        for text in ["/src", "/bin:/src/bin:/src", "--copt=-I/src/include", "-Wl,-rpath,/src/lib"] {
            assert_eq!(replace(text), text.replace("/src", "/new").as_bytes());
        }
        for text in ["//src:all", "//lib/src/...", "/usr/src", "/src2", "-Ilib/src", "./src"] {
            assert_eq!(replace(text), text.as_bytes());
        }
    }
}
