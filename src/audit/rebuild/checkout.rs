//! Copies a project for one build, as if it had been checked out in another place and at another time.
//!
//! A project may name its neighbours, as in `../library`. So the copy has the same folders above it as the original,
//! and each of those has a link to everything else that the real one holds.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::variation::Variation;
use crate::base::diag::Result;
use crate::base::sys::{self, Entry, EntryKind, Mode, ScratchFolder, paths};
use crate::base::text::{ByteSlice, join};

/// These are large, and an action that asks for the commit finds it through a link.
const LINKED_HISTORIES: [&str; 4] = [".hg", ".jj", ".sl", ".git/lfs"];
/// Bazel's output bases and its own installation have one of these, and may lie in a workspace.
const MARKS_OF_BAZEL: [&str; 2] = ["DO_NOT_BUILD_HERE", "install_base_key"];

pub struct Checkout<'a> {
    pub original: &'a Path,
    /// It stands for `/`.
    top: PathBuf,
    pub root: PathBuf,
    scratch: &'a ScratchFolder,
    variation: &'a Variation,
}

impl<'a> Checkout<'a> {
    /// `original` is a real path.
    pub fn new(original: &'a Path, scratch: &'a ScratchFolder, variation: &'a Variation) -> Self {
        let top = scratch.path().join(variation.folder).join("sources");
        let mut root = top.join(below_top(original)).into_os_string();
        root.push(variation.name_suffix);
        Self { original, top, root: root.into(), scratch, variation }
    }

    pub fn create(&self) -> Result<()> {
        let time = sys::seconds_since_1970() - self.variation.age_of_sources;
        let mut entries = Vec::new();
        self.list(Entry { path: PathBuf::new(), kind: EntryKind::Folder, mode: 0 }, &mut entries);
        for entry in &mut entries {
            let is_executable = entry.kind == EntryKind::Folder || entry.is_executable();
            entry.mode = if is_executable { 0o777 } else { 0o666 } & !self.variation.umask;
            sys::copy_entry(entry, self.original, &self.root)?;
            if self.is_object_store(&entry.path) {
                self.borrow_objects(&entry.path)?;
            }
        }
        // Filling a folder changes its time, so this comes last.
        for entry in &entries {
            sys::set_time_of_last_change(&self.root.join(&entry.path), time)?;
        }
        self.link_neighbours()
    }

    /// Adds `entry` and what it holds, but for the outputs of other builds.
    fn list(&self, mut entry: Entry, entries: &mut Vec<Entry>) {
        let original = self.original.join(&entry.path);
        let is_left_out = match &entry.kind {
            EntryKind::Folder => {
                entry.path == Path::new("buck-out")
                    || sys::is_same_folder(&original, self.scratch.path())
                    || MARKS_OF_BAZEL.iter().any(|mark| sys::is_file(original.join(mark)))
            }
            EntryKind::Link(target) => target.is_absolute() && target.iter().any(|step| step == "execroot"),
            EntryKind::File => false,
            EntryKind::Special(_) => true,
        };
        if is_left_out {
            return;
        }
        // What held may not read, the build may not either. It finds the same through a link.
        let is_history = LINKED_HISTORIES.iter().any(|name| entry.path == Path::new(name));
        if !matches!(entry.kind, EntryKind::Link(_)) && (is_history || !sys::is_readable(&original)) {
            entry.kind = EntryKind::Link(original.clone());
        }
        let path = entry.path.clone();
        let is_entered = entry.kind == EntryKind::Folder && !self.is_object_store(&path);
        entries.push(entry);
        if is_entered {
            let mut names = sys::list_folder(&original);
            // Some file systems list a folder in the order in which it was filled.
            if self.variation.fills_backwards {
                names.reverse();
            }
            for name in names {
                // An editor's file may be gone by now.
                if let Ok(inner) = Entry::at(self.original, path.join(name)) {
                    self.list(inner, entries);
                }
            }
        }
    }

    fn is_object_store(&self, path: &Path) -> bool {
        path.ends_with("objects")
            && path.iter().any(|step| step == ".git")
            && sys::is_folder(self.original.join(path).join("pack"))
    }

    /// Git neither adds to an "alternate" store nor takes from it, so no build can harm the user's repository.
    fn borrow_objects(&self, store: &Path) -> Result<()> {
        let line = join!(paths::of_path(&self.original.join(store)), "\n");
        let list = self.root.join(store).join("info/alternates");
        self.scratch.write(list.strip_prefix(self.scratch.path()).unwrap_or(&list), &line, Mode::Data)
    }

    fn link_neighbours(&self) -> Result<()> {
        for folder in self.original.ancestors().skip(1) {
            let copy = self.top.join(below_top(folder));
            let present = sys::list_folder(&copy);
            for name in sys::list_folder(folder).into_iter().filter(|name| !present.contains(name)) {
                let neighbour = folder.join(&name);
                let target = if neighbour == self.original { self.root.clone() } else { neighbour };
                let link = Entry { path: name.into(), kind: EntryKind::Link(target), mode: 0 };
                sys::copy_entry(&link, folder, &copy)?;
            }
        }
        Ok(())
    }

    /// The copy of a folder in the project.
    pub fn place_of(&self, folder: &Path) -> PathBuf {
        self.root.iter().chain(folder.iter().skip(self.original.iter().count())).collect()
    }

    /// An argument or a variable as a user of this checkout would have it: with its path in place of the original's.
    pub fn translate(&self, text: &OsStr) -> OsString {
        let [original, root] = [self.original, &self.root].map(paths::of_path);
        paths::as_path(&replace_path(text.as_encoded_bytes(), original, root)).into()
    }
}

fn below_top(path: &Path) -> PathBuf {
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
