//! Folders, and the links in them.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{self, Path, PathBuf};

use super::Temporary;

/// A folder that appears whole or not at all. Only an empty folder may be in its way.
pub struct NewFolder {
    staging: Temporary,
    path: PathBuf,
}

impl NewFolder {
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path::absolute(path)?;
        let parent = path.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(parent)?;
        let ((), staging) = Temporary::create(parent, ".held", |path| fs::create_dir(path))?;
        Ok(Self { staging, path })
    }

    /// Where it lies until it is published.
    pub fn path(&self) -> &Path {
        self.staging.path()
    }

    pub fn publish(self) -> io::Result<()> {
        fs::rename(self.staging.path(), self.path)
    }
}

/// Makes a [`NewFolder`] of `files`, each with its relative path.
pub fn write_folder<'a>(
    path: impl AsRef<Path>,
    files: impl IntoIterator<Item = (&'a str, &'a [u8])>,
) -> io::Result<()> {
    let folder = NewFolder::create(path)?;
    for (name, bytes) in files {
        write_with_folders(&folder.path().join(name), bytes)?;
    }
    folder.publish()
}

pub fn write_with_folders(file: &Path, bytes: &[u8]) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(file, bytes)
}

pub fn scratch_folder() -> io::Result<Temporary> {
    let create_in = |folder: PathBuf| {
        Temporary::create(&folder, "held", |path| DirBuilder::new().mode(0o700).create(path))
    };
    // A remote worker's root may hold nothing but an action's inputs.
    let ((), folder) =
        create_in(super::temporary_folder()).or_else(|_| create_in(std::env::current_dir()?))?;
    Ok(folder)
}

/// A [`scratch_folder`] that becomes `TMPDIR`, where a plugin and the programs that it starts keep their own files.
pub fn scratch_folder_for_plugin() -> io::Result<Temporary> {
    let folder = scratch_folder()?;
    // SAFETY: no plugin runs yet, and held's own threads read the environment only under the library's lock.
    unsafe { std::env::set_var("TMPDIR", folder.path()) };
    Ok(folder)
}

/// Gives `target` each of `names` in `folder`. A link of that name is replaced, and any other file is an error.
pub fn symlink_as<'a>(
    target: &Path,
    folder: &Path,
    names: impl IntoIterator<Item = &'a str>,
) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for name in names {
        let link = folder.join(name);
        if link.is_symlink() {
            fs::remove_file(&link)?;
        }
        symlink(target, link)?;
    }
    Ok(())
}

pub fn create_folder(path: impl AsRef<Path>) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn home_folder() -> Option<PathBuf> {
    std::env::home_dir()
}

/// The names in a folder, sorted. One that cannot be listed has none.
pub fn list_folder(folder: &Path) -> Vec<std::ffi::OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.sort();
    names
}

/// The folders in `LIB`, between semicolons.
pub fn microsoft_library_folders() -> Vec<Vec<u8>> {
    let list = std::env::var_os("LIB").unwrap_or_default().into_encoded_bytes();
    list.split(|&byte| byte == b';').filter(|folder| !folder.is_empty()).map(Vec::from).collect()
}
