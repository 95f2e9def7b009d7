//! Files without names, and the files behind descriptors.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FallocateFlags, MemfdFlags};
use rustix::io::Errno;

/// Whether `path`, which lies in `folder`, stands for a file that a process has open.
///
/// `/dev/stdout` leads to such a path, also where `/proc` is not mounted.
pub fn is_of_an_open_file(path: &Path, folder: &Path, is_in_chain_of_links: bool) -> bool {
    if !is_in_chain_of_links {
        return false;
    }
    if path.starts_with("/proc/self/fd") {
        return true;
    }
    rustix::fs::statfs(folder).is_ok_and(|file_system| file_system.f_type == rustix::fs::PROC_SUPER_MAGIC)
}

/// A file that lies in no folder, and ends with the process. It may fail as unsupported.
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

/// Sets the size of a new file, and claims its space where the file system can.
pub fn allocate(file: &File, size: u64) -> io::Result<()> {
    match rustix::fs::fallocate(file, FallocateFlags::empty(), 0, size) {
        Ok(()) => Ok(()),
        Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL) => file.set_len(size),
        Err(error) => Err(error.into()),
    }
}
