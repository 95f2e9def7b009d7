//! Unpacks the archives that toolchains come in.

mod tree;
mod twins;

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use crate::base::sys::paths::Shown;
use crate::input::Compression;
pub use tree::Tree;
pub use twins::Twins;

type Entry<'a, 'r> = tar::Entry<'a, &'r mut dyn Read>;

/// Unpacks into `folder` of `tree`. The ending of `name` tells the format. `is_wanted` gets paths that start from the
/// tree's top.
pub fn unpack(
    name: &str,
    bytes: &[u8],
    tree: &mut Tree,
    twins: &mut Twins,
    folder: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> io::Result<()> {
    // A tar has a file's bytes only under its first name. Where that name is not wanted and later ones are, a second
    // pass fetches the bytes.
    let mut later_names: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for_each_entry(name, bytes, |entry| {
        let path = place(folder, &entry.path()?)?;
        if !is_wanted(&path) {
            return Ok(());
        }
        let path = twins.place(&path);
        if !entry.header().entry_type().is_hard_link() {
            return write_entry(entry, tree, &path);
        }
        let first = place(folder, &link_name(entry)?)?;
        if is_wanted(&first) {
            return hard_link(tree, &twins.place(&first), &path);
        }
        later_names.entry(first).or_default().push(path);
        Ok(())
    })?;
    if later_names.is_empty() {
        return Ok(());
    }
    for_each_entry(name, bytes, |entry| {
        let Some(names) = later_names.remove(&place(folder, &entry.path()?)?) else { return Ok(()) };
        write_entry(entry, tree, &names[0])?;
        for name in &names[1..] {
            hard_link(tree, &names[0], name)?;
        }
        Ok(())
    })?;
    match later_names.keys().next() {
        Some(first) => {
            Err(io::Error::other(format!("it has a hard link to {}, which it lacks", first.shown())))
        }
        None => Ok(()),
    }
}

/// Visits every entry but the folders. A folder is made when a file needs it, so that its own mode cannot forbid that.
fn for_each_entry(
    name: &str,
    bytes: &[u8],
    mut visit: impl FnMut(&mut Entry) -> io::Result<()>,
) -> io::Result<()> {
    let mut untar = |tar: &mut dyn Read| {
        for entry in tar::Archive::new(tar).entries()? {
            let mut entry = entry?;
            let kind = entry.header().entry_type();
            let is_folder = kind.is_dir() || entry.path_bytes().ends_with(b"/");
            if !is_folder && !kind.is_pax_global_extensions() {
                refuse_pax_sparse_file(&mut entry)?;
                visit(&mut entry)?;
            }
        }
        Ok(())
    };
    let path = name.split(['?', '#']).next().unwrap_or(name);
    match path.rsplit('.').next() {
        Some("tar") => untar(&mut &*bytes),
        Some("gz" | "tgz") => untar(&mut Compression::Gzip.reader(bytes)?),
        Some("bz2") => untar(&mut Compression::Bzip2.reader(bytes)?),
        Some("xz") => untar(&mut Compression::Xz.reader(bytes)?),
        Some("zst") => untar(&mut Compression::Zstd.reader(bytes)?),
        // A zip of two tars: `pkg-` has the files, and `info-` the recipe.
        Some("conda") => {
            let mut zip = zip::ZipArchive::new(Cursor::new(bytes))?;
            let files = zip.file_names().find(|name| name.starts_with("pkg-")).map(String::from);
            let files = files.ok_or_else(|| io::Error::other("it has no pkg-*.tar.zst"))?;
            untar(&mut Compression::Zstd.reader(zip.by_name(&files)?)?)
        }
        _ => {
            Err(io::Error::other("its name must end in .conda, .tar, .tar.gz, .tar.bz2, .tar.xz or .tar.zst"))
        }
    }
}

/// The `tar` crate would give a sparse file another name, and a map of its holes in place of its bytes.
fn refuse_pax_sparse_file(entry: &mut Entry) -> io::Result<()> {
    let mut records = entry.pax_extensions()?.into_iter().flatten().flatten();
    if records.any(|record| record.key_bytes().starts_with(b"GNU.sparse.")) {
        let name = entry.path()?.shown().into_owned();
        let cure = "pack it with --format=gnu, or without holes";
        return Err(io::Error::other(format!("{name} is a sparse file of the pax format; {cure}")));
    }
    Ok(())
}

/// Where the member `name` goes. As tar does, this drops a leading `/` and refuses a `..`.
fn place(folder: &Path, name: &Path) -> io::Result<PathBuf> {
    let mut path = PathBuf::new();
    for step in folder.components().chain(name.components()) {
        match step {
            Component::Normal(step) => path.push(step),
            Component::ParentDir => return Err(io::Error::other(format!("{} has a `..`", name.shown()))),
            _ => {}
        }
    }
    Ok(path)
}

fn link_name(entry: &Entry) -> io::Result<PathBuf> {
    Ok(entry.link_name()?.ok_or_else(|| io::Error::other("one of its links leads nowhere"))?.into_owned())
}

fn write_entry(entry: &mut Entry, tree: &mut Tree, name: &Path) -> io::Result<()> {
    let kind = entry.header().entry_type();
    if kind.is_hard_link() {
        return Err(io::Error::other(format!("{} is a hard link to a hard link", name.shown())));
    }
    if kind.is_symlink() {
        return tree.symlink(&link_name(entry)?, name);
    }
    let permissions = entry.header().mode()? & 0o777;
    // Clang compares the times of headers with those that a precompiled one records.
    let modified = Duration::from_secs(entry.header().mtime()?);
    if tree.write_from(name, &mut *entry, permissions, Some(modified))? < entry.size() {
        return Err(io::Error::other(format!("it ends in the middle of {}", name.shown())));
    }
    Ok(())
}

fn hard_link(tree: &mut Tree, first: &Path, name: &Path) -> io::Result<()> {
    // GNU tar stores a file that is named twice as a link to itself.
    if first == name {
        return Ok(());
    }
    tree.hard_link(first, name)
}
