//! Runs one Buck2 build in a copy of the project.
//!
//! Buck2 has no output base. Its outputs lie in the project, and their paths are in its commands, so only a copy of the
//! project gives a build another path. That also leaves the user's outputs and daemon alone.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::command::{Command, flag_with_path};
use super::variation::Variation;
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Ending, Entry, EntryKind, OwnedPath, paths};

/// These are large, and an action that asks for the commit finds it through a link.
const HISTORIES: [&str; 4] = [".git", ".hg", ".jj", ".sl"];

pub struct Builder<'a> {
    command: &'a Command,
    folder: PathBuf,
    project: PathBuf,
    /// What Buck2 keeps in the user's home for the daemons of the copies.
    _daemon_files: Option<OwnedPath>,
}

impl<'a> Builder<'a> {
    /// The copies will lie under `scratch`.
    pub fn new(command: &'a Command, scratch: &Path, folder: PathBuf) -> Result<Self> {
        let Some(project) = project_root(&folder) else {
            return Err(Error::Usage(
                "run held audit in a Buck2 project: no folder here or above has a .buckconfig".into(),
            ));
        };
        let scratch = sys::real_path(scratch).unwrap_or_else(|| scratch.to_owned());
        let below_root = PathBuf::from_iter(scratch.iter().skip(1));
        let daemon_files =
            sys::home_folder().map(|home| OwnedPath::new(home.join(".buck/buckd").join(below_root)));
        Ok(Self { command, folder, project, _daemon_files: daemon_files })
    }

    /// Gives the exit code if the build has failed. `copy` is the new project's folder.
    pub fn build(
        &self,
        variation: &Variation,
        copy: &Path,
        log: &Path,
        scratch: &Path,
    ) -> Result<Option<Ending>> {
        self.copy_project(copy, variation.umask, scratch)?;
        let Command { program, startup_options, verb, options, rest, .. } = self.command;
        let mut words = [&program[..], startup_options, std::slice::from_ref(verb), options].concat();
        if !options.iter().any(|option| option == "--no-remote-cache") {
            words.push(OsString::from("--no-remote-cache"));
        }
        words.push(flag_with_path("--event-log", log));
        words.extend_from_slice(rest);
        // The program may be named from the user's folder, and lie outside the project.
        if Path::new(&words[0]).iter().count() > 1 {
            words[0] = self.folder.join(&words[0]).into();
        }
        let folder = copy.join(self.folder.strip_prefix(&self.project).unwrap_or(&self.folder));
        let ending = sys::run_to_end(&variation.launch(&words, &folder))?;
        Ok(if ending.code == Some(0) { None } else { Some(ending) })
    }

    /// As in a new checkout, the files get the present time, and the modes that `umask` leaves.
    fn copy_project(&self, copy: &Path, umask: u32, scratch: &Path) -> Result<()> {
        let is_history = |path: &Path| HISTORIES.iter().any(|name| path == *name);
        let is_wanted = |path: &Path| {
            path != "buck-out" && !is_history(path) && !sys::is_same_folder(&self.project.join(path), scratch)
        };
        let mut entries = vec![Entry { path: PathBuf::new(), kind: EntryKind::Folder, mode: 0 }];
        entries.extend(sys::walk(&self.project, is_wanted)?);
        for name in HISTORIES {
            let history = self.project.join(name);
            if sys::real_path(&history).is_some() {
                entries.push(Entry { path: name.into(), kind: EntryKind::Link(history), mode: 0 });
            }
        }
        for mut entry in entries {
            let is_executable = entry.kind == EntryKind::Folder || entry.is_executable();
            entry.mode = if is_executable { 0o777 } else { 0o666 } & !umask;
            // A link that leads out of the project has to lead to the same place from the copy.
            if let EntryKind::Link(target) = &mut entry.kind {
                let reached = paths::without_dots(&self.project.join(&entry.path).with_file_name(&*target));
                if !reached.starts_with(&self.project) {
                    *target = reached;
                }
            }
            sys::copy_entry(&entry, &self.project, copy)?;
        }
        // Buck2 would otherwise take a folder above the copy for the project, if that had a `.buckconfig`.
        if !sys::is_file(copy.join(".buckroot")) {
            let mark =
                Entry { path: ".buckroot".into(), kind: EntryKind::Link(".buckconfig".into()), mode: 0 };
            sys::copy_entry(&mark, &self.project, copy)?;
        }
        Ok(())
    }
}

/// The highest folder that has a `.buckconfig`, up to one with a `.buckroot`. The one in a user's home does not count.
fn project_root(folder: &Path) -> Option<PathBuf> {
    let mut root = None;
    for candidate in folder.ancestors() {
        if sys::is_file(candidate.join(".buckconfig")) {
            if sys::home_folder().is_some_and(|home| home == candidate) {
                break;
            }
            root = Some(candidate.to_owned());
        }
        if sys::is_file(candidate.join(".buckroot")) {
            break;
        }
    }
    root
}
