//! Lists and copies a folder with all that lies under it. No symbolic link is followed, except the folder itself.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::host;
use super::paths::Shown;
use super::paths::{as_path, of_path};
use crate::base::diag::{Error, Result};

pub struct Entry {
    /// Within the folder that was listed.
    pub path: PathBuf,
    pub kind: EntryKind,
    /// Unix's bits.
    pub mode: u32,
}

impl Entry {
    pub fn at(folder: &Path, path: PathBuf) -> io::Result<Self> {
        let (kind, mode) = describe(&folder.join(&path))?;
        Ok(Self { path, kind, mode })
    }

    /// Whether its owner may run it.
    pub fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }
}

pub enum EntryKind {
    File,
    Folder,
    /// With the name of its target.
    Link(PathBuf),
    /// A pipe, a socket or a device, which is never opened. It has the host's numbers for its type and its device.
    Special([u64; 2]),
}

/// Paths are equal in spite of a `/` at the end, but links with such targets do not behave alike.
impl PartialEq for EntryKind {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File, Self::File) | (Self::Folder, Self::Folder) => true,
            (Self::Link(one), Self::Link(other)) => one.as_os_str() == other.as_os_str(),
            (Self::Special(one), Self::Special(other)) => one == other,
            _ => false,
        }
    }
}

impl EntryKind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::File => "a file",
            Self::Folder => "a folder",
            Self::Link(_) => "a symbolic link",
            Self::Special(_) => "a pipe, a socket or a device",
        }
    }
}

/// Sorted by name, with each folder just before what it holds. An unwanted folder is not entered.
pub fn walk(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<Entry>> {
    let within = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_owned();
    let all = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let mut entries = Vec::new();
    for found in all.filter_entry(|found| is_wanted(&within(found.path()))) {
        let found = found.map_err(|error| {
            let path = error.path().unwrap_or(folder).shown().into_owned();
            let source = error.into_io_error().unwrap_or_else(|| io::Error::other("it lies inside itself"));
            Error::Io { action: "list", path, source }
        })?;
        let (kind, mode) = describe(found.path()).map_err(Error::io("read", found.path().shown()))?;
        entries.push(Entry { path: as_path(of_path(&within(found.path()))).into(), kind, mode });
    }
    Ok(entries)
}

fn describe(path: &Path) -> io::Result<(EntryKind, u32)> {
    let metadata = path.symlink_metadata()?;
    let kind = if metadata.is_symlink() {
        EntryKind::Link(path.read_link()?)
    } else if metadata.is_dir() {
        EntryKind::Folder
    } else if metadata.is_file() {
        EntryKind::File
    } else {
        EntryKind::Special(host::files::type_and_device(&metadata))
    };
    Ok((kind, host::files::permissions(&metadata)))
}

/// Makes `entry` under the folder `to`, with its mode. A file's bytes come from under `from`.
pub fn copy_entry(entry: &Entry, from: &Path, to: &Path) -> Result<()> {
    let original = from.join(&entry.path);
    let copy = to.join(&entry.path);
    let copied = match &entry.kind {
        EntryKind::File => {
            fs::copy(&original, &copy).and_then(|_| host::files::set_permissions(&copy, entry.mode))
        }
        EntryKind::Folder => {
            fs::create_dir_all(&copy).and_then(|()| host::files::set_permissions(&copy, entry.mode))
        }
        EntryKind::Link(target) => host::files::symlink(target, &copy),
        EntryKind::Special(_) => Ok(()),
    };
    copied.map_err(Error::io("copy", original.shown()))
}

/// `seconds` count from 1970.
pub fn set_time_of_last_change(path: &Path, seconds: i64) -> Result<()> {
    host::files::set_time_of_last_change(path, seconds).map_err(Error::io("set the time of", path.shown()))
}

/// For a file or a folder.
pub fn is_readable(path: &Path) -> bool {
    if path.is_dir() { fs::read_dir(path).is_ok() } else { fs::File::open(path).is_ok() }
}

/// Whether a user other than its owner may read `path`. A symbolic link can always be read.
pub fn is_public(path: &Path) -> bool {
    const READABLE_BY_ALL: u32 = 0o004;
    const OPEN_TO_ALL: u32 = 0o005;
    let Ok((kind, mode)) = describe(path) else { return false };
    let needed = if kind == EntryKind::Folder { OPEN_TO_ALL } else { READABLE_BY_ALL };
    mode & needed == needed
}

/// Lets the owner change each folder under `path`, as a removal needs. Bazel leaves its outputs read-only.
pub(super) fn open_folders(path: &Path) {
    const PRIVATE: u32 = 0o700;
    let mut waiting = vec![path.to_owned()];
    while let Some(folder) = waiting.pop() {
        if folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            let _ = host::files::set_permissions(&folder, PRIVATE);
            waiting.extend(fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}
