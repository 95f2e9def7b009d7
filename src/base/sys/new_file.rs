//! A file that is being written, and has yet to get its name from a [`super::Transaction`].
//!
//! Where the host allows, it has no name at all until then, so not even SIGKILL can leave a part of it behind.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek};
use std::path::{Path, PathBuf};

use super::Contents;
use super::host::files;
use super::paths::Shown;
use super::read::temporary_folder;
use super::signals::{Cleanup, Temporary};
use super::target::{Mode, Target, Way, folder_of};
use crate::base::diag::{Error, Result};

pub struct NewFile {
    file: File,
    /// What messages call the file.
    path: PathBuf,
    /// `None` if it is only to be read back.
    target: Option<Target>,
    /// Only on a file system that has no files without names.
    temporary_name: Option<Temporary>,
}

impl NewFile {
    pub fn create(path: impl AsRef<Path>, mode: Mode) -> Result<Self> {
        let path = path.as_ref();
        Self::stage(path, mode).map_err(Error::io("create", path.shown()))
    }

    /// A file that is only to be read back. Messages call it `path`.
    pub fn in_memory(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = create_in_memory().map_err(Error::io("create", path.shown()))?;
        Ok(Self { file, path: path.to_owned(), target: None, temporary_name: None })
    }

    fn stage(path: &Path, mode: Mode) -> io::Result<Self> {
        files::fail_past_size_limit();
        let mut target = Target::find(path, mode)?;
        if target.way == Way::Rename {
            let (file, temporary_name) = create_in(folder_of(target.path()), mode)?;
            let is_like_old = target.old.is_none()
                || !mode.is_the_users()
                || files::copy_owner_and_permissions(target.path(), &file);
            if is_like_old || mode != Mode::Settings {
                return Ok(Self { file, path: path.to_owned(), target: Some(target), temporary_name });
            }
            // Only writing into the old file keeps its owner.
            target.way = Way::Overwrite;
        }
        Ok(Self {
            file: create_in_memory()?,
            path: path.to_owned(),
            target: Some(target),
            temporary_name: None,
        })
    }

    /// Sets the size and claims the space, so that a full disk shows early and writes are cheap.
    pub fn allocate(&self, size: u64) -> Result<()> {
        files::allocate(&self.file, size).map_err(Error::io("write", self.path.shown()))
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        files::write_at(&self.file, offset, bytes).map_err(Error::io("write", self.path.shown()))
    }

    /// What has been written. Nothing may be written after this.
    pub fn contents(&self) -> Result<Contents> {
        self.map().map_err(Error::io("read", self.path.shown()))
    }

    fn map(&self) -> io::Result<Contents> {
        match self.file.metadata()?.len() {
            0 => Ok(Vec::new().into()),
            size => Contents::map(&self.file, size as usize, &self.path),
        }
    }

    pub(super) fn into_parts(self) -> (Target, Body) {
        let target = self.target.expect("a file that is only to be read back is not published");
        (target, Body { file: Some(self.file), name: self.temporary_name })
    }
}

/// The bytes of a complete file. They are open, or have a temporary name, or both.
pub(super) struct Body {
    pub file: Option<File>,
    pub name: Option<Temporary>,
}

impl Body {
    /// Leaves the file closed, under a temporary name in `folder`.
    pub fn close_in(&mut self, folder: &Path, cleanup: Cleanup) -> io::Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        if self.name.is_none() {
            self.name = Some(give_temporary_name(&file, folder, cleanup)?);
        }
        files::close(file)
    }
}

fn create_in(folder: &Path, mode: Mode) -> io::Result<(File, Option<Temporary>)> {
    let mut options = files::options_with_permissions(mode.permissions());
    options.read(true).write(true);
    match files::create_unnamed(folder, &options) {
        Ok(file) => Ok((file, None)),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(error),
        Err(_) => {
            let create = |name: &Path| options.create_new(true).open(name);
            let (file, name) = Temporary::create(folder, Cleanup::OnSignal, create)?;
            Ok((file, Some(name)))
        }
    }
}

/// Where the host has no files in memory, a temporary one that has lost its name stands in.
fn create_in_memory() -> io::Result<File> {
    match files::create_in_memory() {
        Err(error) if error.kind() == ErrorKind::Unsupported => {}
        created => return created,
    }
    let mut options = files::options_with_permissions(0o600);
    options.read(true).write(true).create_new(true);
    let (file, name) = Temporary::create(&temporary_folder(), Cleanup::OnSignal, |name| options.open(name))?;
    fs::remove_file(name.path())?;
    Ok(file)
}

fn give_temporary_name(mut file: &File, folder: &Path, cleanup: Cleanup) -> io::Result<Temporary> {
    if let Ok(((), name)) = Temporary::create(folder, cleanup, |name| files::give_name(file, name)) {
        return Ok(name);
    }
    // The file cannot be named, so a copy takes its place.
    let permissions = file.metadata()?.permissions();
    let (mut copy, name) = Temporary::create(folder, cleanup, |name| File::create_new(name))?;
    copy.set_permissions(permissions)?;
    file.rewind()?;
    io::copy(&mut file, &mut copy)?;
    files::close(copy)?;
    Ok(name)
}
