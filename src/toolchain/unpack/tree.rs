//! A folder whose paths lead to the same bytes on every host, so that a build system makes the same actions of it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use crate::base::diag::{Error, Result};
use crate::base::sys::paths::{Shown, of_path};
use crate::base::sys::{self, ConfinedFolder, EntryKind, Mode};

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Each name starts from its top. Nothing is written outside that.
pub struct Tree<'a> {
    top: &'a Path,
    folder: ConfinedFolder<'a>,
    /// On Windows a symbolic link needs a privilege, so there each is noted here, and [`Self::complete_links`] copies.
    noted_links: BTreeMap<PathBuf, PathBuf>,
    /// The folders whose names are known to be spelled as on the disk.
    checked_folders: BTreeSet<PathBuf>,
}

impl<'a> Tree<'a> {
    pub fn create(top: &'a Path) -> Result<Self> {
        let folder = ConfinedFolder::create(top).map_err(Error::io("create", top.shown()))?;
        Ok(Self { top, folder, noted_links: BTreeMap::new(), checked_folders: BTreeSet::new() })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.top.join(name)
    }

    pub fn write(&mut self, name: &Path, bytes: &[u8], mode: Mode) -> Result<()> {
        let permissions = if matches!(mode, Mode::Executable) { 0o777 } else { 0o666 };
        self.write_from(name, bytes, permissions, None).map_err(Error::io("write", name.shown()))?;
        Ok(())
    }

    pub(super) fn write_from(
        &mut self,
        name: &Path,
        contents: impl Read,
        permissions: u32,
        modified: Option<Duration>,
    ) -> io::Result<u64> {
        let name = self.claim(name)?;
        self.folder.write(&name, contents, permissions, modified)
    }

    pub(super) fn hard_link(&mut self, first: &Path, name: &Path) -> io::Result<()> {
        let first = self.in_real_folder(first)?;
        if let Some(original) = self.noted_links.get(&first).cloned() {
            return self.symlink(&original, name);
        }
        let name = self.claim(name)?;
        self.folder.hard_link(&first, &name)
    }

    /// The link may be missing until [`Self::complete_links`].
    pub fn symlink(&mut self, original: &Path, name: &Path) -> io::Result<()> {
        let name = self.claim(name)?;
        if sys::ANYONE_MAKES_SYMLINKS {
            return self.folder.symlink(original, &name);
        }
        self.noted_links.insert(name, original.into());
        Ok(())
    }

    /// The name of the file that `name` leads to, if that lies in the tree.
    pub fn real_name(&self, name: &Path) -> Option<PathBuf> {
        let real_top = sys::real_path(self.top)?;
        let real_file = sys::real_path(&self.path(self.follow(name)?))?;
        Some(real_file.strip_prefix(real_top).ok()?.into())
    }

    /// Gives each noted link the files that it leads to now. One that leads nowhere, or outside, gets none.
    pub fn complete_links(&mut self) -> Result<()> {
        let mut waiting = Vec::new();
        for name in self.noted_links.keys() {
            if let Some(original) = self.follow(name) {
                waiting.push((name.clone(), original));
            }
        }
        while !waiting.is_empty() {
            // A folder is copied once the links in it are complete.
            let has_links = |folder: &Path| waiting.iter().any(|(name, _)| name.starts_with(folder));
            let Some(ready) = waiting.iter().position(|(_, original)| !has_links(original)) else {
                let cause = "the link leads to a folder above itself, so no copy can stand for it on Windows; \
                             add it to the lock's `exclude`";
                return Err(Error::bad_file(of_path(&waiting[0].0), cause));
            };
            let (name, original) = waiting.remove(ready);
            self.copy(&original, &name)?;
        }
        Ok(())
    }

    fn copy(&mut self, original: &Path, name: &Path) -> Result<()> {
        let mut files = Vec::new();
        if sys::is_file(self.path(original)) {
            files.push((original.to_owned(), name.to_owned()));
        } else if sys::is_folder(self.path(original)) {
            for entry in sys::walk(&self.path(original), |_| true)? {
                if entry.kind == EntryKind::File {
                    files.push((original.join(&entry.path), name.join(&entry.path)));
                }
            }
        }
        for (original, name) in files {
            self.check_case(&name).map_err(Error::io("write", name.shown()))?;
            self.folder.hard_link(&original, &name).map_err(Error::io("write", name.shown()))?;
        }
        Ok(())
    }

    /// Where a new file called `name` goes.
    fn claim(&mut self, name: &Path) -> io::Result<PathBuf> {
        let name = self.in_real_folder(name)?;
        self.noted_links.remove(&name);
        self.check_case(&name)?;
        Ok(name)
    }

    fn in_real_folder(&self, name: &Path) -> io::Result<PathBuf> {
        match (name.parent().and_then(|folder| self.follow(folder)), name.file_name()) {
            (Some(folder), Some(file_name)) => Ok(folder.join(file_name)),
            _ => Err(io::Error::other(format!("{} lies outside the folder", name.shown()))),
        }
    }

    /// `name` without any noted link. There is none if it leads outside or in a circle.
    fn follow(&self, name: &Path) -> Option<PathBuf> {
        let mut path = PathBuf::new();
        let mut steps = Vec::from_iter(name.components().rev());
        let mut links = 0;
        while let Some(step) = steps.pop() {
            match step {
                Component::Normal(step) => path.push(step),
                Component::ParentDir if path.parent().is_some() => _ = path.pop(),
                Component::CurDir => {}
                _ => return None,
            }
            if let Some(original) = self.noted_links.get(&path) {
                links += 1;
                if links > MOST_LINKS {
                    return None;
                }
                path.pop();
                steps.extend(original.components().rev());
            }
        }
        Some(path)
    }

    /// Fails if the file system takes `name`, or one of its folders, for another that is there already.
    fn check_case(&mut self, name: &Path) -> io::Result<()> {
        for step in name.ancestors() {
            let (Some(folder), Some(own_name)) = (step.parent(), step.file_name()) else { break };
            if self.checked_folders.contains(step) {
                break;
            }
            let path = self.path(step);
            let is_folder = sys::is_folder(&path);
            let exists = is_folder || sys::is_file(&path) || sys::link_target(&path).is_some();
            if exists && !sys::list_folder(&self.path(folder)).iter().any(|listed| listed == own_name) {
                return Err(io::Error::other(format!(
                    "{} differs from another name only in letter case, which this file system ignores; \
                     add one of them to the lock's `exclude`, or use a file system that heeds case",
                    of_path(step)
                )));
            }
            if is_folder {
                self.checked_folders.insert(step.into());
            }
        }
        Ok(())
    }
}
