//! macOS has no files without names, so every new file has a temporary one.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;

/// `/dev/stdout` leads into this folder, whose entries are no links.
pub fn is_of_an_open_file(_path: &Path, folder: &Path, _is_in_chain_of_links: bool) -> bool {
    folder == Path::new("/dev/fd")
}

pub fn create_in_memory() -> io::Result<File> {
    Err(ErrorKind::Unsupported.into())
}

pub fn create_unnamed(_folder: &Path, _options: &OpenOptions) -> io::Result<File> {
    Err(ErrorKind::Unsupported.into())
}

pub fn give_name(_file: &File, _name: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn allocate(file: &File, size: u64) -> io::Result<()> {
    file.set_len(size)
}
