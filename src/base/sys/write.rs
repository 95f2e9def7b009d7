//! Files that appear whole or not at all.
//!
//! A new file has no name (`O_TMPFILE`) until it is complete, so no error or signal can leave a part
//! of it behind or harm the file that it is to replace.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FallocateFlags, MemfdFlags};
use rustix::io::Errno;
use tempfile::TempPath;

use super::Contents;
use crate::base::diag::{Error, Result};

/// Permissions, before the umask.
#[derive(Clone, Copy)]
pub enum Mode {
    Data = 0o666,
    Executable = 0o777,
}

pub struct NewFile {
    file: File,
    path: PathBuf,
    staging: Staging,
}

enum Staging {
    Unnamed,
    /// On a file system without `O_TMPFILE`.
    Named(TempPath),
    /// For a device or a pipe, which must be written to and not replaced.
    InMemory,
}

impl NewFile {
    pub fn create(path: impl AsRef<Path>, mode: Mode) -> Result<Self> {
        let path = path.as_ref();
        let (file, staging) = stage(path, mode).map_err(Error::io("create", path.display()))?;
        Ok(Self { file, path: path.to_owned(), staging })
    }

    /// A complete file, which has yet to be published.
    pub fn with_bytes(path: impl AsRef<Path>, bytes: &[u8], mode: Mode) -> Result<Self> {
        let file = Self::create(path, mode)?;
        file.write_at(0, bytes)?;
        Ok(file)
    }

    /// A file that is only to be read back. Messages call it `path`.
    pub fn in_memory(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = memory_file().map_err(Error::io("create", path.display()))?;
        Ok(Self { file, path: path.to_owned(), staging: Staging::InMemory })
    }

    /// Sets the size and claims the space, so that a full disk shows early and writes are cheap.
    pub fn allocate(&self, size: u64) -> Result<()> {
        match rustix::fs::fallocate(&self.file, FallocateFlags::empty(), 0, size) {
            Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL) => self.file.set_len(size),
            result => result.map_err(io::Error::from),
        }
        .map_err(Error::io("write", self.path.display()))
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.write_all_at(bytes, offset).map_err(Error::io("write", self.path.display()))
    }

    /// What has been written. Nothing may be written after this.
    pub fn contents(&self) -> Result<Contents> {
        let map = |metadata: fs::Metadata| match metadata.len() {
            0 => Ok(Vec::new().into()),
            size => Contents::map(&self.file, size as usize, &self.path),
        };
        self.file.metadata().and_then(map).map_err(Error::io("read", self.path.display()))
    }

    /// Gives the file its name. Dropping it instead leaves no trace.
    pub fn publish(self) -> Result<()> {
        let Self { mut file, path, staging } = self;
        match staging {
            Staging::Unnamed => give_name(&file, &path),
            Staging::Named(temporary) => temporary.persist(&path).map_err(io::Error::from),
            Staging::InMemory => {
                File::create(&path).and_then(|mut to| io::copy(&mut file, &mut to)).map(drop)
            }
        }
        .map_err(Error::io("write", path.display()))
    }
}

/// Replaces the file at `path` with `bytes`, whole or not at all.
pub fn write_whole(path: impl AsRef<Path>, bytes: &[u8], mode: Mode) -> Result<()> {
    NewFile::with_bytes(path, bytes, mode)?.publish()
}

fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("held", MemfdFlags::CLOEXEC)?.into())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn stage(path: &Path, mode: Mode) -> io::Result<(File, Staging)> {
    // Past the file size limit, a write should fail like any other and not kill the process.
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    // `/dev/stdout` is a link that may lead to a regular file, and still must not be replaced.
    let names_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|at| path.starts_with(at));
    match path.metadata() {
        Ok(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
        Ok(old) if !old.is_file() || names_descriptor => {
            return Ok((memory_file()?, Staging::InMemory));
        }
        _ => {}
    }
    let mut unnamed = OpenOptions::new();
    unnamed.read(true).write(true).mode(mode as u32).custom_flags(libc::O_TMPFILE);
    match unnamed.open(folder_of(path)) {
        Ok(file) => Ok((file, Staging::Unnamed)),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(error),
        Err(_) => stage_named(path, fs::Permissions::from_mode(mode as u32))
            .map(|(file, name)| (file, Staging::Named(name))),
    }
}

fn stage_named(path: &Path, permissions: fs::Permissions) -> io::Result<(File, TempPath)> {
    let named =
        tempfile::Builder::new().prefix(".held").permissions(permissions).tempfile_in(folder_of(path));
    // The library's message holds the random name.
    Ok(named.map_err(|error| io::Error::from(error.kind()))?.into_parts())
}

fn give_name(mut file: &File, path: &Path) -> io::Result<()> {
    // The first way needs Linux 6.10 or privileges, the second needs /proc.
    let link = |name: &Path| {
        let by_proc = format!("/proc/self/fd/{}", file.as_raw_fd());
        rustix::fs::linkat(file, "", CWD, name, AtFlags::EMPTY_PATH)
            .or_else(|error| match error {
                Errno::EXIST => Err(error),
                _ => rustix::fs::linkat(CWD, by_proc, CWD, name, AtFlags::SYMLINK_FOLLOW),
            })
            .map_err(io::Error::from)
    };
    let temporary = match link(path) {
        Ok(()) => return Ok(()),
        // A link cannot replace a file, but a rename can.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            tempfile::Builder::new().prefix(".held").make_in(folder_of(path), link)?.into_temp_path()
        }
        Err(_) => {
            let (mut copy, name) = stage_named(path, file.metadata()?.permissions())?;
            io::copy(&mut file, &mut copy)?;
            name
        }
    };
    Ok(temporary.persist(path)?)
}
