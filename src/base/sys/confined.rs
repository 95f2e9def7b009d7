//! Writes under one folder, where no name may lead outside: the names may come from a stranger's archive.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::host::files::{close, options_with_permissions, symlink};
use super::paths::Shown;
use super::target::folder_of;

/// Each file gets the folders that it needs, and replaces any older file of its name.
pub struct ConfinedFolder<'a>(pub(super) &'a Path);

impl<'a> ConfinedFolder<'a> {
    pub fn create(top: &'a Path) -> io::Result<Self> {
        fs::create_dir_all(top)?;
        Ok(Self(top))
    }

    /// Gives the number of bytes. `modified` is the file's time, counted from 1970.
    pub fn write(
        &self,
        name: &Path,
        mut contents: impl Read,
        permissions: u32,
        modified: Option<Duration>,
    ) -> io::Result<u64> {
        let path = self.make_room(name)?;
        let mut file = options_with_permissions(permissions).write(true).create_new(true).open(path)?;
        let size = io::copy(&mut contents, &mut file)?;
        if let Some(modified) = modified
            && let Some(time) = SystemTime::UNIX_EPOCH.checked_add(modified)
        {
            file.set_modified(time)?;
        }
        close(file)?;
        Ok(size)
    }

    pub fn symlink(&self, original: &Path, name: &Path) -> io::Result<()> {
        symlink(original, &self.make_room(name)?)
    }

    /// Both names lie in this folder.
    pub fn hard_link(&self, original: &Path, name: &Path) -> io::Result<()> {
        fs::hard_link(self.resolve(original)?, self.make_room(name)?)
    }

    /// Removes any older file called `name`, and gives its path.
    fn make_room(&self, name: &Path) -> io::Result<PathBuf> {
        let path = self.resolve(name)?;
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(path),
        }
    }

    /// The path of `name`, whose folders it makes. Fails if a `..` or a symbolic link leads outside.
    fn resolve(&self, name: &Path) -> io::Result<PathBuf> {
        let top = self.0;
        let outside = || io::Error::other(format!("{} lies outside the folder", name.shown()));
        let file_name = name.file_name().ok_or_else(outside)?;
        let mut path = top.to_owned();
        for step in folder_of(name).components() {
            match step {
                Component::Normal(step) => path.push(step),
                Component::ParentDir if path != top && !path.is_symlink() => {
                    path.pop();
                }
                Component::CurDir => {}
                _ => return Err(outside()),
            }
            match path.symlink_metadata() {
                Ok(found) if found.is_symlink() && !path.canonicalize()?.starts_with(top.canonicalize()?) => {
                    return Err(outside());
                }
                Ok(_) => {}
                Err(_) => fs::create_dir(&path)?,
            }
        }
        Ok(path.join(file_name))
    }
}
