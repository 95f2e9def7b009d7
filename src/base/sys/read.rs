//! Brings files into memory.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Contents;

/// Some bytes of an arena.
pub type Bytes<'a> = &'a [u8];

/// Below this size, copying a file costs less than mapping it, faulting it in and unmapping it.
const SMALL_FILE: u64 = 16 << 10;
/// Half of Linux's default `vm.max_map_count`. Further files are copied.
const MOST_MAPPINGS: usize = 32_000;
/// A pipe or a device has no size, and may have no end.
const LONGEST_STREAM: u64 = 256 << 20;

static MAPPINGS: AtomicUsize = AtomicUsize::new(0);

/// Which regular file a path led to, and what would show that it has been written to since.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    device_and_inode: (u64, u64),
    size: u64,
    modified: (i64, i64),
}

impl Stamp {
    fn new(file: &Metadata) -> Option<Self> {
        file.is_file().then(|| Self {
            device_and_inode: (file.dev(), file.ino()),
            size: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
        })
    }

    /// Of the file that writing to `path` would replace. A symbolic link is replaced, and not followed.
    pub fn of_replaced(path: &Path) -> Option<Self> {
        Self::new(&path.symlink_metadata().ok()?)
    }

    pub fn is_same_file(self, other: Self) -> bool {
        self.device_and_inode == other.device_and_inode
    }

    /// Whether the bytes that were read from `path` may have changed in memory. A small file was copied,
    /// and one that has been replaced or removed keeps its bytes.
    pub fn is_stale(self, path: &Path) -> bool {
        let now = || Self::new(&path.metadata().ok()?);
        self.size > SMALL_FILE && now().is_some_and(|now| now.is_same_file(self) && now != self)
    }
}

/// The contents of a file. A link must go through `input::Files`, which keeps it hermetic.
pub fn read(path: impl AsRef<Path>) -> io::Result<Contents> {
    read_stamped(path.as_ref()).map(|(bytes, _)| bytes)
}

/// A pipe or a device has no stamp.
pub fn read_stamped(path: &Path) -> io::Result<(Contents, Option<Stamp>)> {
    let file = File::open(path)?;
    let stamp = Stamp::new(&file.metadata()?);
    let bytes = match stamp {
        Some(stamp) => read_regular(file, stamp.size, path)?,
        None => read_stream(file)?,
    };
    Ok((bytes, stamp))
}

fn read_regular(file: File, size: u64, path: &Path) -> io::Result<Contents> {
    if size > SMALL_FILE && MAPPINGS.fetch_add(1, Ordering::Relaxed) < MOST_MAPPINGS {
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

pub fn is_file(path: impl AsRef<Path>) -> bool {
    path.as_ref().metadata().is_ok_and(|metadata| !metadata.is_dir())
}

pub fn is_folder(path: impl AsRef<Path>) -> bool {
    path.as_ref().is_dir()
}

/// Whether both name one regular file. A device can be read and written at once.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    match (a.metadata(), b.metadata()) {
        (Ok(a), Ok(b)) => a.is_file() && (a.dev(), a.ino()) == (b.dev(), b.ino()),
        _ => false,
    }
}

pub fn size_of_regular_file(path: impl AsRef<Path>) -> Option<u64> {
    path.as_ref().metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len())
}

pub fn working_directory() -> io::Result<PathBuf> {
    std::env::current_dir()
}

/// The user's, also once `TMPDIR` has been changed for a plugin.
pub fn temporary_folder() -> PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(std::env::temp_dir).clone()
}

/// The real path of each symbolic link under `folder`, in no fixed order. No link is entered.
pub fn symlink_targets(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| entry.path_is_symlink()).filter_map(|link| link.path().canonicalize().ok())
}
