//! Folders that appear whole or not at all, and temporary ones.

use std::fs;
use std::io;
use std::path::{self, Path, PathBuf};

use super::confined::ConfinedFolder;
use super::host;
use super::paths::Shown;
use super::read::list_folder;
use super::signals::{self, Cleanup, Delay, Temporary};
use super::target::{Mode, folder_of};
use crate::base::diag::{Error, Result};

/// The permissions of a folder that only its owner may enter.
const PRIVATE: u32 = 0o700;
/// The permissions of an ordinary folder, before the umask.
const ORDINARY: u32 = 0o777;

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
        // The innermost folder has to go first.
        self.0.reverse();
    }
}

/// A temporary folder. What is written through it stays inside it.
pub struct ScratchFolder(Temporary);

impl ScratchFolder {
    pub fn new() -> Result<Self> {
        if let Ok(scratch) = Self::create(&super::temporary_folder(), PRIVATE) {
            return Ok(scratch);
        }
        // A remote worker's root may hold nothing but an action's inputs.
        let in_working_directory = std::env::current_dir().and_then(|folder| Self::create(&folder, PRIVATE));
        in_working_directory.map_err(Error::io("create", "a temporary folder"))
    }

    /// A folder in which a plugin, and the programs that it starts, are told to keep their own temporary files.
    pub fn for_plugin() -> Result<Self> {
        let scratch = Self::new()?;
        // SAFETY: no plugin runs yet, and held's own threads read the environment only under the library's lock.
        unsafe { std::env::set_var(host::process::TEMPORARY_FOLDER_VARIABLE, scratch.path()) };
        Ok(scratch)
    }

    /// A folder for whole builds. Those go where Bazel puts its own unless the user chooses, since `/tmp` may be memory.
    pub fn for_builds() -> Result<Self> {
        let cache = std::env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(home_folder()?.join(".cache")));
        if std::env::var_os(host::process::TEMPORARY_FOLDER_VARIABLE).is_none()
            && let Some(Ok(scratch)) = cache.map(|cache| Self::create(&cache, PRIVATE))
        {
            return Ok(scratch);
        }
        Self::inside(&super::temporary_folder())
    }

    /// Removes nothing, and gives the path.
    pub fn keep(self) -> PathBuf {
        self.0.keep()
    }

    pub fn inside(folder: &Path) -> Result<Self> {
        Self::create(folder, PRIVATE).map_err(Error::io("write in", folder.shown()))
    }

    fn create(parent: &Path, permissions: u32) -> io::Result<Self> {
        host::files::fail_past_size_limit();
        let create = |path: &Path| host::files::create_folder(path, permissions);
        let ((), folder) = Temporary::create(&path::absolute(parent)?, Cleanup::OnSignal, create)?;
        Ok(Self(folder))
    }

    /// The path is absolute.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8], mode: Mode) -> Result<()> {
        let name = name.as_ref();
        let written = ConfinedFolder(self.path()).write(name, bytes, mode.permissions(), None);
        written.map_err(Error::io("write", name.shown()))?;
        Ok(())
    }

    /// Removes a file or a folder in it, if that is there.
    pub fn remove(&self, name: impl AsRef<Path>) {
        signals::remove(&self.path().join(name));
    }

    pub fn symlink(&self, original: &Path, name: impl AsRef<Path>) -> Result<()> {
        let name = name.as_ref();
        ConfinedFolder(self.path()).symlink(original, name).map_err(Error::io("write", name.shown()))
    }
}

/// For a file that another program has put in a cache, and that must not be used.
pub fn evict(path: &Path) {
    host::files::discard(path);
}

/// What another program makes at a path that only held's run uses. It is removed as a [`ScratchFolder`] is.
pub struct OwnedPath {
    _temporary: Temporary,
    /// This field comes last, since they have to be empty when they are dropped.
    _parents: NewParents,
}

impl OwnedPath {
    pub fn new(path: PathBuf) -> Self {
        let mut parents = NewParents::default();
        // If that fails, so will the other program, with a message of its own.
        let _ = parents.create(folder_of(&path));
        Self { _temporary: Temporary::adopt(path), _parents: parents }
    }
}

/// A folder that appears whole or not at all. If it is there already it must be empty, and is then filled, so that it
/// keeps its owner, its permissions and the links that lead to it.
pub struct NewFolder {
    /// Gathers the files until [`Self::publish`] moves them into place.
    pub staging: ScratchFolder,
    path: PathBuf,
    was_there: bool,
    /// This field follows `staging`, which has to be dropped first.
    parents: NewParents,
}

impl NewFolder {
    pub fn create(path: &Path) -> Result<Self> {
        Self::stage(path).map_err(Error::io("create", path.shown()))
    }

    fn stage(path: &Path) -> io::Result<Self> {
        host::paths::check_meaning(path)?;
        let was_there = path.symlink_metadata().is_ok();
        let absolute = path::absolute(path)?;
        if was_there && fs::read_dir(path)?.next().is_some() {
            return Err(io::ErrorKind::DirectoryNotEmpty.into());
        }
        let home = if was_there { &absolute } else { folder_of(&absolute) };
        let mut parents = NewParents::default();
        parents.create(home)?;
        let staging = ScratchFolder::create(home, ORDINARY)?;
        Ok(Self { staging, path: path.to_owned(), was_there, parents })
    }

    pub fn publish(mut self) -> Result<()> {
        let _delay = Delay::start();
        let staging = self.staging.path();
        let moved =
            if self.was_there { move_entries(staging, &self.path) } else { fs::rename(staging, &self.path) };
        moved.map_err(Error::io("create", self.path.shown()))?;
        self.parents.keep();
        Ok(())
    }
}

/// Moves all the entries of `from`, or none. `to` must hold nothing but `from` itself.
fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    if list_folder(to).len() > 1 {
        return Err(io::ErrorKind::DirectoryNotEmpty.into());
    }
    let names = list_folder(from);
    for (index, name) in names.iter().enumerate() {
        if let Err(error) = fs::rename(from.join(name), to.join(name)) {
            for moved in &names[..index] {
                signals::remove(&to.join(moved));
            }
            return Err(error);
        }
    }
    Ok(())
}

pub fn home_folder() -> Option<PathBuf> {
    std::env::home_dir()
}

pub fn cargo_home() -> Option<PathBuf> {
    match std::env::var_os("CARGO_HOME") {
        Some(folder) => Some(folder.into()),
        None => Some(home_folder()?.join(".cargo")),
    }
}

/// The folders in `LIB`, between semicolons.
pub fn microsoft_library_folders() -> Vec<Vec<u8>> {
    let list = std::env::var_os("LIB").unwrap_or_default().into_encoded_bytes();
    let without_quotes = |folder: &[u8]| Vec::from_iter(folder.iter().copied().filter(|&byte| byte != b'"'));
    list.split(|&byte| byte == b';').filter(|folder| !folder.is_empty()).map(without_quotes).collect()
}
