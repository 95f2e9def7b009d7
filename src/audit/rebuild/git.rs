//! Gives a copy of a project Git repositories of its own, so that nothing a build does with Git reaches the user's.
//!
//! A working tree's `.git` may be its repository, a link to that, or a file that names it, as for a submodule. A linked
//! worktree names only its own part of a repository, whose `commondir` names the whole.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::command::flag_with_path;
use crate::base::diag::Result;
use crate::base::sys::{self, Entry, EntryKind, Mode, ScratchFolder, paths};
use crate::base::text::{ByteSlice, join};

pub const FOLDER: &str = ".git";
/// Git sets these for a hook, and they lead to the user's repository from anywhere.
pub const VARIABLES: [&str; 4] = ["GIT_COMMON_DIR", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"];
/// Links are followed within a repository, and might lead in a circle.
const DEEPEST: usize = 24;

/// The folder that a fresh clone would make, which may hold more than the project.
///
/// A repository that takes in the user's whole home is one of settings, and does not count.
pub fn top_of_clone(project: &Path) -> &Path {
    let home = sys::home_folder().and_then(|home| sys::real_path(&home)).unwrap_or_default();
    let mut folders =
        project.ancestors().take_while(|folder| folder.parent().is_some() && !home.starts_with(folder));
    let is_of_submodule = |own_part: &Path| paths::of_path(own_part).contains_str("/modules/");
    let is_top = |folder: &&Path| {
        own_part(folder).is_some_and(|part| sys::is_folder(folder.join(FOLDER)) || !is_of_submodule(&part))
    };
    folders.find(is_top).unwrap_or(project)
}

/// The real path of the folder that has a working tree's `HEAD` and index, if `tree` is one.
pub fn own_part(tree: &Path) -> Option<PathBuf> {
    let folder = path_in(tree, FOLDER).or_else(|| sys::real_path(&tree.join(FOLDER)))?;
    Some(folder).filter(|folder| sys::is_file(folder.join("HEAD")))
}

/// The real path that one of Git's small files names.
fn path_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let text = sys::peek(&folder.join(name)).ok()??;
    let line = text.trim_ascii();
    sys::real_path(&folder.join(paths::as_path(line.strip_prefix(b"gitdir: ").unwrap_or(line))))
}

pub struct Repositories<'a> {
    scratch: &'a ScratchFolder,
    /// For those that lie outside their working trees.
    folder: PathBuf,
    /// Each original, with its copy.
    copies: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Repositories<'a> {
    pub fn new(scratch: &'a ScratchFolder, folder: PathBuf) -> Self {
        Self { scratch, folder, copies: Vec::new() }
    }

    /// Gives `copy` what `tree` has in its `.git`. A tree has to come before its submodules.
    pub fn add(&mut self, tree: &Path, copy: &Path) -> Result<()> {
        let Some(own_part) = own_part(tree) else { return Ok(()) };
        let in_tree = copy.join(FOLDER);
        if self.copy_of(&own_part).is_none() {
            let whole = path_in(&own_part, "commondir").unwrap_or_else(|| own_part.clone());
            let is_apart = whole != own_part || !sys::is_folder(tree.join(FOLDER));
            let place =
                if is_apart { self.folder.join(self.copies.len().to_string()) } else { in_tree.clone() };
            self.copy(&whole, &place, 0)?;
            self.copies.push((whole, place));
        }
        let Some(own_part) = self.copy_of(&own_part) else { return Ok(()) };
        if own_part != in_tree {
            self.write(&in_tree, &join!("gitdir: ", paths::of_path(&own_part), "\n"))?;
        }
        // This setting would lead Git back to the user's files.
        for settings in ["config", "config.worktree"].map(|name| own_part.join(name)) {
            if sys::is_file(&settings) {
                let file = flag_with_path("--file", &settings);
                run(self.scratch.path(), &["config".into(), file, "--unset".into(), "core.worktree".into()]);
            }
        }
        Ok(())
    }

    fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        self.copies
            .iter()
            .find_map(|(original, copy)| Some(copy.iter().chain(path.strip_prefix(original).ok()?).collect()))
    }

    fn copy(&self, from: &Path, to: &Path, depth: usize) -> Result<()> {
        let entry = |name: &OsStr, kind| Entry { path: name.into(), kind, mode: 0o755 };
        sys::copy_entry(&entry(OsStr::new(""), EntryKind::Folder), from, to)?;
        for name in sys::list_folder(from) {
            let original = from.join(&name);
            if original.ends_with("lfs/objects") {
                sys::copy_entry(&entry(&name, EntryKind::Link(original)), from, to)?;
            } else if name == "objects" && sys::is_file(from.join("HEAD")) {
                // They are most of its size. Git neither adds to an "alternate" store nor takes from it.
                self.write(&to.join("objects/info/alternates"), &join!(paths::of_path(&original), "\n"))?;
            } else if sys::is_folder(&original) && depth < DEEPEST {
                self.copy(&original, &to.join(&name), depth + 1)?;
            } else if sys::size_of_regular_file(&original).is_some() && sys::is_readable(&original) {
                sys::copy_entry(&entry(&name, EntryKind::File), from, to)?;
            }
        }
        Ok(())
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.scratch.write(path.strip_prefix(self.scratch.path()).unwrap_or(path), bytes, Mode::Data)
    }
}

/// Tells Git the times of the copied files, without which `git diff-index` takes them all for changed.
pub fn refresh_index(copy: &Path) {
    run(copy, &["-c", "core.fsmonitor=false", "--git-dir", FOLDER, "update-index", "-q", "--refresh"]);
}

/// Where Git is missing, no build can ask it either.
fn run(folder: &Path, arguments: &[impl AsRef<OsStr>]) {
    let _ = sys::ask_in(folder, "git", arguments, &VARIABLES);
}
