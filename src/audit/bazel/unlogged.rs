//! Compares the outputs that Bazel writes itself, such as expanded templates. No log has one that no command reads.

use std::path::{Path, PathBuf};

use super::log::Logs;
use crate::analysis::diff::{self, Cause};
use crate::audit::findings::Finding;
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Set};
use crate::base::sys::{self, EntryKind};

/// These list where each runfile lies on this machine.
const LOCAL_ENDINGS: [&str; 2] = [".runfiles", ".runfiles_manifest"];
const WRITABLE: u32 = 0o222;

/// How many files there are, and those that differ. `roots` are the two execution roots.
pub fn compare(logs: &Logs, roots: &[PathBuf; 2]) -> Result<(usize, Vec<Finding>)> {
    let mut paths = Set::default();
    for root in roots {
        paths.extend(list(logs, root)?);
    }
    let paths = Vec::from_iter(paths);
    let findings = par::try_map(&paths, |path| {
        let [old, new] = roots.each_ref().map(|root| root.join(path));
        let read = |path: &Path| sys::peek(path).map_err(Error::io("read", path.display()));
        let causes = match (read(&old)?, read(&new)?) {
            (Some(old), Some(new)) => diff::causes(&old, &new),
            _ => match [&old, &new].map(|path| sys::real_path(path).is_some()) {
                [true, false] => vec![Cause::new("presence", "only A has it".into())],
                [false, true] => vec![Cause::new("presence", "only B has it".into())],
                _ => Vec::new(),
            },
        };
        Ok::<_, Error>(Finding::of_file(path.to_string_lossy().into_owned(), causes))
    })?;
    Ok((paths.len(), findings.into_iter().filter(|finding| !finding.causes.is_empty()).collect()))
}

/// The paths, from `root`, of the outputs that neither log has.
fn list(logs: &Logs, root: &Path) -> Result<Vec<PathBuf>> {
    let outputs = root.join("bazel-out");
    let real_outputs = sys::real_path(&outputs).unwrap_or_else(|| outputs.clone());
    let is_wanted = |path: &Path| {
        let is_local = LOCAL_ENDINGS.iter().any(|ending| path.to_string_lossy().ends_with(ending));
        !is_local && path.iter().nth(1).is_none_or(|second| second == "bin" || second == "genfiles")
    };
    let mut is_logged = vec![false; logs.words.count()];
    for file in logs.sides.iter().flat_map(|log| &log.files) {
        is_logged[file.path.0 as usize] = true;
    }
    let mut paths = Vec::new();
    for entry in sys::walk(&outputs, is_wanted)? {
        let is_output = match entry.kind {
            // Bazel makes its outputs read-only. A file that an action has left behind is not.
            EntryKind::File => entry.mode & WRITABLE == 0,
            // What a link to another output leads to is compared under its own name.
            EntryKind::Link(_) => sys::real_path(&outputs.join(&entry.path))
                .is_some_and(|target| !target.starts_with(&real_outputs)),
            // A log lists a tree by its files, and so lacks an empty folder.
            EntryKind::Folder => {
                entry.mode & WRITABLE == 0 && sys::list_folder(&outputs.join(&entry.path)).is_empty()
            }
            EntryKind::Special(_) => false,
        };
        let path = Path::new("bazel-out").join(&entry.path);
        let word = logs.words.find(&path.to_string_lossy());
        if is_output && entry.path.iter().count() > 2 && !word.is_some_and(|word| is_logged[word.0 as usize])
        {
            paths.push(path);
        }
    }
    Ok(paths)
}
