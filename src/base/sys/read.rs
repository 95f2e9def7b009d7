//! Brings files into memory, and remembers which they were, so that none of them is written over.

use std::collections::BTreeSet;
use std::ffi::{OsString, c_int};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::SystemTime;

use super::Contents;
use super::host::files;
use super::host::memory::MOST_MAPPED_FILES;
use super::paths::{as_path, of_path};
use super::status::{FileId, FileKind, Status};

/// Some bytes of an arena.
pub type Bytes<'a> = &'a [u8];

/// Below this size, copying a file costs less than mapping it, faulting it in and unmapping it.
const SMALL_FILE: u64 = 16 << 10;
/// A pipe or a device has no size, and may have no end.
const LONGEST_STREAM: u64 = 256 << 20;
/// How many symbolic links Linux follows in one path.
const MOST_SYMLINKS: usize = 40;

/// Past [`MOST_MAPPED_FILES`], further files are copied.
static MAPPINGS: AtomicUsize = AtomicUsize::new(0);

/// The regular files that the process has read, with the paths by which it did.
fn inputs() -> MutexGuard<'static, BTreeSet<(FileId, PathBuf)>> {
    static INPUTS: Mutex<BTreeSet<(FileId, PathBuf)>> = Mutex::new(BTreeSet::new());
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Follows symbolic links. `None` if `path` leads nowhere.
pub(super) fn id_at(path: &Path) -> Option<FileId> {
    Some(files::status_at(path).ok()?.id)
}

/// Has a file count as an input, though it is not read.
pub fn protect(path: impl AsRef<Path>) {
    if let Some(id) = id_at(path.as_ref()) {
        inputs().insert((id, path.as_ref().to_owned()));
    }
}

/// Lets an input be written over, for a command whose job is to update that file.
pub fn unprotect(path: &Path) {
    let updated = id_at(path);
    inputs().retain(|&(id, _)| Some(id) != updated);
}

/// The paths by which a file has been read.
pub(super) fn inputs_that_are(id: FileId) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for (input, path) in inputs().range((id, PathBuf::new())..) {
        if *input != id {
            break;
        }
        // The id of a file that has been removed may have gone to another.
        if id_at(path) == Some(id) {
            paths.push(path.clone());
        }
    }
    paths
}

/// `path`, and for as long as that is a symbolic link, what it leads to.
pub fn link_chain(path: &Path) -> Vec<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(1 + MOST_SYMLINKS).collect()
}

/// Whether `path` is the symbolic link `link`, or is followed through it.
pub(super) fn leads_through(path: &Path, link: &Path) -> bool {
    let id = |path: &Path| Some(files::status_of_link(path).ok()?.id);
    link_chain(path).iter().any(|step| id(step) == id(link))
}

/// Which regular file a path led to, and what would show that it has been written to since.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    id: FileId,
    size: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn new(file: &Status) -> Option<Self> {
        if !file.is_regular() {
            return None;
        }
        Some(Self { id: file.id, size: file.size, modified: file.modified })
    }

    /// Whether the bytes that were read from `path` may have changed in memory. A small file was copied,
    /// and one that has been replaced or removed keeps its bytes.
    pub fn is_stale(self, path: &Path) -> bool {
        if self.size <= SMALL_FILE {
            return false;
        }
        let Ok(file) = files::status_at(path) else { return false };
        Self::new(&file).is_some_and(|now| now.id == self.id && now != self)
    }
}

/// The contents of a file. A link must go through `input::Files`, which keeps it hermetic.
pub fn read(path: impl AsRef<Path>) -> io::Result<Contents> {
    read_stamped(path.as_ref()).map(|(bytes, _)| bytes)
}

/// As [`read`], with the file's stamp. A pipe or a device has none.
pub fn read_stamped(path: &Path) -> io::Result<(Contents, Option<Stamp>)> {
    let file = files::open(path)?;
    let stamp = Stamp::new(&files::status(&file)?);
    let bytes = match stamp {
        Some(stamp) => {
            let input = (stamp.id, path.to_owned());
            inputs().insert(input);
            read_regular(file, stamp.size, path)?
        }
        None => read_stream(file)?,
    };
    Ok((bytes, stamp))
}

/// What a regular file that is about to be written holds now, if there is one. That does not make it an input.
pub fn peek(path: &Path) -> io::Result<Option<Contents>> {
    let Some(size) = size_of_regular_file(path) else { return Ok(None) };
    read_regular(files::open(path)?, size, path).map(Some)
}

/// For a file that is too large to keep in memory.
pub fn open(path: &Path) -> io::Result<impl Read + Send + use<>> {
    files::open(path)
}

fn read_regular(file: File, size: u64, path: &Path) -> io::Result<Contents> {
    if size > SMALL_FILE && MAPPINGS.fetch_add(1, Ordering::Relaxed) < MOST_MAPPED_FILES {
        return Contents::map(&file, size as usize, path);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    if file.take(size).read_to_end(&mut bytes)? as u64 != size {
        return Err(io::Error::other("the file was truncated during the link"));
    }
    Ok(bytes.into())
}

fn read_stream(file: File) -> io::Result<Contents> {
    let mut bytes = Vec::new();
    if file.take(LONGEST_STREAM).read_to_end(&mut bytes)? as u64 == LONGEST_STREAM {
        return Err(io::Error::other("a pipe or device may give at most 256 MiB"));
    }
    Ok(bytes.into())
}

/// A file that is held open for a C library in this process to read.
pub struct OpenFile(File);

impl OpenFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(files::open(path)?))
    }

    pub fn descriptor(&self) -> c_int {
        files::descriptor(&self.0)
    }
}

/// Whether `path` leads to anything but a folder.
pub fn is_file(path: impl AsRef<Path>) -> bool {
    files::status_at(path.as_ref()).is_ok_and(|file| file.kind != FileKind::Folder)
}

pub fn is_folder(path: impl AsRef<Path>) -> bool {
    path.as_ref().is_dir()
}

/// Whether both name one regular file. A device can be read and written at once.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    match (files::status_at(a), files::status_at(b)) {
        (Ok(a), Ok(b)) => a.is_regular() && a.id == b.id,
        _ => false,
    }
}

pub fn is_same_folder(a: &Path, b: &Path) -> bool {
    id_at(a).is_some_and(|a| Some(a) == id_at(b))
}

pub fn size_of_regular_file(path: impl AsRef<Path>) -> Option<u64> {
    let file = files::status_at(path.as_ref()).ok()?;
    if file.is_regular() { Some(file.size) } else { None }
}

/// The names in a folder, sorted. One that cannot be listed has none.
pub fn list_folder(folder: &Path) -> Vec<OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.sort();
    names
}

/// What the symbolic link at `path` holds, if it is one.
pub fn link_target(path: &Path) -> Option<PathBuf> {
    path.read_link().ok()
}

pub fn real_path(path: &Path) -> Option<PathBuf> {
    Some(as_path(of_path(&path.canonicalize().ok()?)).into())
}

pub fn working_directory() -> io::Result<PathBuf> {
    std::env::current_dir()
}

/// The user's folder for temporary files, also once a plugin has been told of another.
pub fn temporary_folder() -> PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(std::env::temp_dir).clone()
}

/// The real path of each symbolic link under `folder`, in no fixed order. No link is entered.
pub fn symlink_targets(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| entry.path_is_symlink()).filter_map(|link| real_path(link.path()))
}
