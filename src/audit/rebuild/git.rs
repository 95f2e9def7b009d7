//! Gives a copy of a project a Git repository of its own, so that nothing a build does with Git reaches the user's.

use std::path::{Path, PathBuf};

use crate::base::sys::{self, paths};
use crate::base::text::ByteSlice;

pub const FOLDER: &str = ".git";

/// A repository that lies apart from its files, as that of a linked worktree does.
pub struct Apart {
    pub repository: PathBuf,
    /// The folder within that which has this worktree's `HEAD` and index.
    pub own_part: PathBuf,
}

/// The folder that a fresh clone would make, which may hold more than the project.
///
/// A repository that takes in the user's whole home is one of settings, and does not count.
pub fn top_of_clone(project: &Path) -> &Path {
    let home = sys::home_folder().and_then(|home| sys::real_path(&home)).unwrap_or_default();
    let mut folders =
        project.ancestors().take_while(|folder| folder.parent().is_some() && !home.starts_with(folder));
    folders.find(|folder| sys::is_folder(folder.join(FOLDER)) || apart(folder).is_some()).unwrap_or(project)
}

/// `None` for a submodule too, whose repository lies within that of a folder above.
pub fn apart(top: &Path) -> Option<Apart> {
    let own_folder = path_in(top, FOLDER)?;
    let repository = match path_in(&own_folder, "commondir") {
        Some(repository) => repository,
        None if paths::of_path(&own_folder).contains_str("/modules/") => return None,
        None => own_folder.clone(),
    };
    Some(Apart { own_part: own_folder.strip_prefix(&repository).ok()?.to_owned(), repository })
}

/// Tells Git the times of the copied files, without which `git diff-index` takes them all for changed.
pub fn refresh_index(top: &Path, scratch: &Path) {
    let repository = path_in(top, FOLDER).or_else(|| sys::real_path(&top.join(FOLDER)));
    if repository
        .is_some_and(|repository| repository.ancestors().any(|folder| sys::is_same_folder(folder, scratch)))
    {
        let words = ["-c", "core.fsmonitor=false", "--git-dir", FOLDER, "update-index", "-q", "--refresh"];
        // Where Git is missing, no build can ask it either.
        let _ = sys::ask_in(top, "git", &words);
    }
}

/// The real path that one of Git's small files names.
fn path_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let text = sys::peek(&folder.join(name)).ok()??;
    let line = text.trim_ascii();
    sys::real_path(&folder.join(paths::as_path(line.strip_prefix(b"gitdir: ").unwrap_or(line))))
}

/// Whether a folder within a repository has its objects, or those of a submodule, which are most of its size.
pub fn is_object_store(folder: &Path) -> bool {
    folder.ends_with("objects") && sys::is_file(folder.with_file_name("HEAD"))
}
