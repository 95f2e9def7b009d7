//! What the standard library does not offer of files on every host.

use std::ffi::c_int;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::fd::{AsFd, AsRawFd, IntoRawFd};
use std::os::unix::fs::{self as unix, DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags};

pub use super::system::files::{allocate, create_in_memory, create_unnamed, give_name, is_of_an_open_file};
use crate::base::sys::status::{FileId, FileKind, Status};

pub fn open(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Opens a device or a pipe for writing.
pub fn open_stream(path: &Path) -> io::Result<File> {
    File::options().write(true).truncate(true).open(path)
}

pub fn status(file: &File) -> io::Result<Status> {
    file.metadata().map(status_from)
}

/// Follows symbolic links.
pub fn status_at(path: &Path) -> io::Result<Status> {
    path.metadata().map(status_from)
}

/// For a symbolic link, it describes the link.
pub fn status_of_link(path: &Path) -> io::Result<Status> {
    path.symlink_metadata().map(status_from)
}

fn status_from(file: Metadata) -> Status {
    let kind = if file.is_file() {
        FileKind::Regular
    } else if file.is_dir() {
        FileKind::Folder
    } else if file.file_type().is_char_device() {
        FileKind::CharacterDevice
    } else {
        FileKind::Other
    };
    Status {
        id: FileId { volume: file.dev(), number: [file.ino(), 0] },
        kind,
        size: file.len(),
        modified: file.modified().ok(),
        has_hard_links: file.nlink() > 1,
    }
}

/// A second handle on standard output or error, which can be closed without closing the stream.
pub fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// The number by which a C library in this process can read `file`.
pub fn descriptor(file: &File) -> c_int {
    file.as_raw_fd()
}

/// Options under which a new file gets `permissions`: Unix's bits, before the umask.
pub fn options_with_permissions(permissions: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(permissions);
    options
}

/// Unix's bits, without those of the file's type.
pub fn permissions(file: &Metadata) -> u32 {
    file.mode() & 0o7777
}

/// What tells one pipe, socket or device from another.
pub fn type_and_device(file: &Metadata) -> [u64; 2] {
    [(file.mode() & !0o7777).into(), file.rdev()]
}

/// `permissions` are Unix's bits, and the umask does not apply.
pub fn set_permissions(path: &Path, permissions: u32) -> io::Result<()> {
    fs::set_permissions(path, unix::PermissionsExt::from_mode(permissions))
}

/// `permissions` are Unix's bits, before the umask.
pub fn create_folder(path: &Path, permissions: u32) -> io::Result<()> {
    DirBuilder::new().mode(permissions).create(path)
}

/// For a symbolic link, it sets the link's own time.
pub fn set_time_of_last_change(path: &Path, seconds: i64) -> io::Result<()> {
    let time = rustix::fs::Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = rustix::fs::Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(CWD, path, &times, rustix::fs::AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Whether every user may make a symbolic link.
pub const ANYONE_MAKES_SYMLINKS: bool = true;

pub fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    unix::symlink(original, link)
}

/// Gives each of two files the other's name, in one step. It may fail as unsupported, as it does on NFS.
pub fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

/// Takes the place of any file at `to`. It may be denied if that file is in use, which can then still be renamed itself.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Removes a file if it can. One that is in use may stay, under a name by which [`remove_retired`] knows it.
pub fn discard(path: &Path) {
    let _ = fs::remove_file(path);
}

/// On Unix a file in use can be removed, so [`discard`] leaves none.
pub fn remove_retired(_folder: &Path) {}

/// Several threads may write at once. It may move the position from which `file` is read.
pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Gives whether both could be copied. Only root can give a file away, and some file systems have no permissions.
pub fn copy_owner_and_permissions(old: &Path, new: &File) -> bool {
    let Ok(old) = old.metadata() else { return false };
    let has_owner = unix::fchown(new, Some(old.uid()), Some(old.gid())).is_ok();
    let has_permissions = new.set_permissions(old.permissions()).is_ok();
    has_owner && has_permissions
}

/// NFS and FUSE may report a full disk only when a file is closed, and dropping the file would lose that error.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: nothing else owns the descriptor.
    if unsafe { libc::close(file.into_raw_fd()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Makes a write past the limit on a file's size fail like any other, instead of killing the process.
pub fn fail_past_size_limit() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}
