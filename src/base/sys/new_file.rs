//! A file that is being written, and has yet to get its name from a [`super::Transaction`].
//!
//! It has no name at all (`O_TMPFILE`) until then, so not even SIGKILL can leave a part of it behind.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FallocateFlags, MemfdFlags};
use rustix::io::Errno;

use super::Contents;
use super::signals::{Cleanup, Temporary};
use super::target::{Mode, Target, Way, folder_of};
use crate::base::diag::{Error, Result};

pub struct NewFile {
    file: File,
    /// For messages.
    path: PathBuf,
    /// `None` if it is only to be read back.
    target: Option<Target>,
    /// On a file system without `O_TMPFILE`.
    temporary_name: Option<Temporary>,
}

impl NewFile {
    pub fn create(path: impl AsRef<Path>, mode: Mode) -> Result<Self> {
        let path = path.as_ref();
        Self::stage(path, mode).map_err(Error::io("create", path.display()))
    }

    /// A file that is only to be read back. Messages call it `path`.
    pub fn in_memory(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = memory_file().map_err(Error::io("create", path.display()))?;
        Ok(Self { file, path: path.to_owned(), target: None, temporary_name: None })
    }

    fn stage(path: &Path, mode: Mode) -> io::Result<Self> {
        fail_past_size_limit();
        let mut target = Target::find(path, mode)?;
        if target.way == Way::Rename {
            let (file, temporary_name) = create_in(folder_of(target.path()), mode)?;
            let is_like_old = match &target.old {
                Some(old) if mode.is_the_users() => copy_owner_and_permissions(old, &file),
                _ => true,
            };
            if is_like_old || mode != Mode::Settings {
                return Ok(Self { file, path: path.to_owned(), target: Some(target), temporary_name });
            }
            target.way = Way::Overwrite;
        }
        Ok(Self { file: memory_file()?, path: path.to_owned(), target: Some(target), temporary_name: None })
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
    /// Leaves it closed, under a temporary name in `folder`.
    pub fn close_in(&mut self, folder: &Path, cleanup: Cleanup) -> io::Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        if self.name.is_none() {
            self.name = Some(give_temporary_name(&file, folder, cleanup)?);
        }
        close(file)
    }
}

/// NFS and FUSE may report a full disk only now, and dropping a file would lose that error.
pub(super) fn close(file: File) -> io::Result<()> {
    // SAFETY: nothing else owns the descriptor.
    if unsafe { libc::close(file.into_raw_fd()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Past the limit on a file's size, a write should fail like any other and not kill the process.
pub(super) fn fail_past_size_limit() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("held", MemfdFlags::CLOEXEC)?.into())
}

fn create_in(folder: &Path, mode: Mode) -> io::Result<(File, Option<Temporary>)> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(mode.permissions());
    match options.clone().custom_flags(libc::O_TMPFILE).open(folder) {
        Ok(file) => Ok((file, None)),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(error),
        Err(_) => {
            let create = |name: &Path| options.create_new(true).open(name);
            let (file, name) = Temporary::create(folder, Cleanup::OnSignal, create)?;
            Ok((file, Some(name)))
        }
    }
}

/// Gives whether both could be copied. Only root can give a file away, and some file systems have no permissions.
fn copy_owner_and_permissions(old: &fs::Metadata, new: &File) -> bool {
    let has_owner = fchown(new, Some(old.uid()), Some(old.gid())).is_ok();
    let has_permissions = new.set_permissions(old.permissions()).is_ok();
    has_owner && has_permissions
}

fn give_temporary_name(mut file: &File, folder: &Path, cleanup: Cleanup) -> io::Result<Temporary> {
    // The first way needs Linux 6.10 or privileges, the second needs /proc.
    let link = |name: &Path| {
        let by_proc = format!("/proc/self/fd/{}", file.as_raw_fd());
        rustix::fs::linkat(file, "", CWD, name, AtFlags::EMPTY_PATH)
            .or_else(|_| rustix::fs::linkat(CWD, by_proc, CWD, name, AtFlags::SYMLINK_FOLLOW))
            .map_err(io::Error::from)
    };
    if let Ok(((), name)) = Temporary::create(folder, cleanup, link) {
        return Ok(name);
    }
    let permissions: Permissions = file.metadata()?.permissions();
    let (mut copy, name) = Temporary::create(folder, cleanup, |name| File::create_new(name))?;
    copy.set_permissions(permissions)?;
    io::copy(&mut file, &mut copy)?;
    close(copy)?;
    Ok(name)
}
