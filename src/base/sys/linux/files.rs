//! What the standard library does not offer of files on every host.

use std::ffi::c_int;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::fd::{AsFd, AsRawFd, IntoRawFd};
use std::os::unix::fs::{self as unix, DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FallocateFlags, MemfdFlags, RenameFlags};
use rustix::io::Errno;

/// How many symbolic links the host follows in one path.
pub const MOST_SYMLINKS: usize = 40;

/// Tells a file from all others, whatever its names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(file: &Metadata) -> Self {
        Self { device: file.dev(), inode: file.ino() }
    }

    /// Follows symbolic links. `None` if `path` leads nowhere.
    pub fn at(path: &Path) -> Option<Self> {
        Some(Self::of(&path.metadata().ok()?))
    }
}

/// Whether the file has more than one name.
pub fn has_hard_links(file: &Metadata) -> bool {
    file.nlink() > 1
}

/// Whether the file is a device that keeps nothing, such as a terminal or `/dev/null`.
pub fn is_character_device(file: &Metadata) -> bool {
    file.file_type().is_char_device()
}

/// Whether the symbolic link `path`, which lies in `folder`, stands for a file that a process has open.
///
/// `/dev/stdout` leads to such a link, also where `/proc` is not mounted.
pub fn is_link_to_open_file(path: &Path, folder: &Path) -> bool {
    if path.starts_with("/proc/self/fd") {
        return true;
    }
    rustix::fs::statfs(folder).is_ok_and(|file_system| file_system.f_type == rustix::fs::PROC_SUPER_MAGIC)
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
    [(file.mode() & libc::S_IFMT).into(), file.rdev()]
}

/// `permissions` are Unix's bits, and the umask does not apply.
pub fn set_permissions(path: &Path, permissions: u32) -> io::Result<()> {
    std::fs::set_permissions(path, unix::PermissionsExt::from_mode(permissions))
}

/// `permissions` are Unix's bits, before the umask.
pub fn create_folder(path: &Path, permissions: u32) -> io::Result<()> {
    DirBuilder::new().mode(permissions).create(path)
}

/// The host's own error for a folder that should be empty.
pub fn folder_not_empty() -> io::Error {
    Errno::NOTEMPTY.into()
}

/// For a symbolic link, it sets the link's own time.
pub fn set_time_of_last_change(path: &Path, seconds: i64) -> io::Result<()> {
    let time = rustix::fs::Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = rustix::fs::Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(rustix::fs::CWD, path, &times, rustix::fs::AtFlags::SYMLINK_NOFOLLOW)?)
}

pub fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    unix::symlink(original, link)
}

/// A file that lies in no folder, and ends with the process.
pub fn create_in_memory() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("held", MemfdFlags::CLOEXEC)?.into())
}

/// A file on the file system of `folder` that has no name until [`give_name`]. It may fail as unsupported.
pub fn create_unnamed(folder: &Path, options: &OpenOptions) -> io::Result<File> {
    options.clone().custom_flags(libc::O_TMPFILE).open(folder)
}

/// Names a file from [`create_unnamed`]. It may fail as unsupported.
pub fn give_name(file: &File, name: &Path) -> io::Result<()> {
    // The first way needs Linux 6.10 or privileges, and the second needs `/proc`.
    if rustix::fs::linkat(file, "", CWD, name, AtFlags::EMPTY_PATH).is_ok() {
        return Ok(());
    }
    let link_to_file = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(rustix::fs::linkat(CWD, link_to_file, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

/// Gives each of two files the other's name, in one step. It may fail as unsupported, as it does on NFS.
pub fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

/// Sets the size of a new file, and claims its space where the file system can.
pub fn allocate(file: &File, size: u64) -> io::Result<()> {
    match rustix::fs::fallocate(file, FallocateFlags::empty(), 0, size) {
        Ok(()) => Ok(()),
        Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL) => file.set_len(size),
        Err(error) => Err(error.into()),
    }
}

/// Several threads may write at once. The position from which `file` is read stays where it is.
pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Gives `new` the owner and the group of `old`. Only root can give a file away.
pub fn copy_owner(old: &Metadata, new: &File) -> io::Result<()> {
    unix::fchown(new, Some(old.uid()), Some(old.gid()))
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
