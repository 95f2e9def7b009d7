//! Folders that appear whole or not at all, and temporary ones.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path, PathBuf};

use rustix::io::Errno;

use super::confined::ConfinedFolder;
use super::new_file::fail_past_size_limit;
use super::signals::{Cleanup, Delay, Temporary};
use super::target::{Mode, folder_of};
use crate::base::diag::{Error, Result};

/// The folders that had to be made on the way to an output. Unless they are kept, each goes again if it is empty.
#[derive(Default)]
pub(super) struct NewParents(Vec<Temporary>);

impl NewParents {
    pub fn create(&mut self, folder: &Path) -> io::Result<()> {
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
        let missing: Vec<&Path> = folder.ancestors().take_while(is_missing).collect();
        for folder in missing.into_iter().rev() {
            match Temporary::parent_folder(folder) {
                Ok(made) => self.0.push(made),
                Err(_) if folder.is_dir() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn keep(&mut self) {
        for folder in self.0.drain(..) {
            folder.keep();
        }
    }
}

impl Drop for NewParents {
    fn drop(&mut self) {
        self.0.reverse();
    }
}

/// A temporary folder. What is written through it stays inside it.
pub struct ScratchFolder(Temporary);

impl ScratchFolder {
    pub fn new() -> Result<Self> {
        let create_in = |folder: PathBuf| Self::create(&folder, 0o700);
        // A remote worker's root may hold nothing but an action's inputs.
        create_in(super::temporary_folder())
            .or_else(|_| create_in(std::env::current_dir()?))
            .map_err(Error::io("create", "a temporary folder"))
    }

    /// It becomes `TMPDIR`, where a plugin and the programs that it starts keep their own files.
    pub fn for_plugin() -> Result<Self> {
        let scratch = Self::new()?;
        // SAFETY: no plugin runs yet, and held's own threads read the environment only under the library's lock.
        unsafe { std::env::set_var("TMPDIR", scratch.path()) };
        Ok(scratch)
    }

    pub fn inside(folder: &Path) -> Result<Self> {
        Self::create(folder, 0o700).map_err(Error::io("write in", folder.display()))
    }

    fn create(parent: &Path, permissions: u32) -> io::Result<Self> {
        fail_past_size_limit();
        let create = |path: &Path| DirBuilder::new().mode(permissions).create(path);
        Ok(Self(Temporary::create(&path::absolute(parent)?, Cleanup::OnSignal, create)?.1))
    }

    /// An absolute one.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8], mode: Mode) -> Result<()> {
        let name = name.as_ref();
        let written = ConfinedFolder(self.path()).write(name, bytes, mode.permissions(), None);
        written.map(drop).map_err(Error::io("write", name.display()))
    }

    pub fn symlink(&self, original: &Path, name: impl AsRef<Path>) -> Result<()> {
        let name = name.as_ref();
        ConfinedFolder(self.path()).symlink(original, name).map_err(Error::io("write", name.display()))
    }
}

/// A folder that appears whole or not at all. If it is there already it must be empty, and is then filled, so that it
/// keeps its owner, its permissions and the links that lead to it.
pub struct NewFolder {
    /// What it is to hold.
    pub staging: ScratchFolder,
    path: PathBuf,
    was_there: bool,
    /// After `staging`, which has to be dropped first.
    parents: NewParents,
}

impl NewFolder {
    pub fn create(path: &Path) -> Result<Self> {
        let create = || {
            let mut parents = NewParents::default();
            let was_there = path.symlink_metadata().is_ok();
            let absolute = path::absolute(path)?;
            let home = if was_there { &absolute } else { folder_of(&absolute) };
            if was_there && fs::read_dir(path)?.next().is_some() {
                return Err(io::Error::from(Errno::NOTEMPTY));
            }
            parents.create(home)?;
            Ok(Self {
                staging: ScratchFolder::create(home, 0o777)?,
                path: path.to_owned(),
                was_there,
                parents,
            })
        };
        create().map_err(Error::io("create", path.display()))
    }

    pub fn publish(mut self) -> Result<()> {
        let _delay = Delay::start();
        let staging = self.staging.path();
        let moved =
            if self.was_there { move_entries(staging, &self.path) } else { fs::rename(staging, &self.path) };
        moved.map_err(Error::io("create", self.path.display()))?;
        self.parents.keep();
        Ok(())
    }
}

/// Moves all, or none.
fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    if list_folder(to).len() > 1 {
        return Err(Errno::NOTEMPTY.into());
    }
    let names = list_folder(from);
    for (index, name) in names.iter().enumerate() {
        if let Err(error) = fs::rename(from.join(name), to.join(name)) {
            for moved in &names[..index] {
                super::signals::remove(&to.join(moved));
            }
            return Err(error);
        }
    }
    Ok(())
}

/// The names in a folder, sorted. One that cannot be listed has none.
pub fn list_folder(folder: &Path) -> Vec<std::ffi::OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.sort();
    names
}

pub fn home_folder() -> Option<PathBuf> {
    std::env::home_dir()
}

pub fn cargo_home() -> Option<PathBuf> {
    std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(home_folder()?.join(".cargo")))
}

/// The folders in `LIB`, between semicolons.
pub fn microsoft_library_folders() -> Vec<Vec<u8>> {
    let list = std::env::var_os("LIB").unwrap_or_default().into_encoded_bytes();
    list.split(|&byte| byte == b';').filter(|folder| !folder.is_empty()).map(Vec::from).collect()
}
