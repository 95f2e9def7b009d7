//! Folders that appear whole or not at all.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path};

/// Makes a folder of `files`, each with its relative path. Only an empty folder may be in the way.
pub fn write_folder<'a>(path: &str, files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> io::Result<()> {
    let path = path::absolute(path)?;
    let parent = path.parent().unwrap_or(Path::new("/"));
    fs::create_dir_all(parent)?;
    let mut builder = tempfile::Builder::new();
    let staging = builder.prefix(".held").permissions(Permissions::from_mode(0o777)).tempdir_in(parent)?;
    for (name, bytes) in files {
        let file = staging.path().join(name);
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(file, bytes)?;
    }
    fs::rename(staging.path(), path)
}
