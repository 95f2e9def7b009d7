//! On macOS and Windows, `A.o` opens `a.o`. A link that counts on that fails on Linux, or finds another file there.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::host::paths::{MAY_IGNORE_CASE, RESOLVES_DOTS_AS_TEXT};
use super::paths::{self, as_path};
use super::read::{list_folder, real_path, working_directory};
use crate::base::text::{BString, ByteSlice, join};

/// The names in a folder, by [`folded`].
type Listing = BTreeMap<Vec<u8>, Vec<BString>>;

/// `name` without what this host's file systems may ignore.
pub(super) fn folded(name: &OsStr) -> Vec<u8> {
    let name = name.as_encoded_bytes();
    match str::from_utf8(name) {
        Ok(text) if MAY_IGNORE_CASE => text.to_lowercase().into(),
        _ => name.into(),
    }
}

/// If Linux would not find what this host finds at `path`, the spelling that it needs: each name in its stored case,
/// and no `absent/..` or `link/..`, which Windows takes away without a look.
///
/// The folders of an absolute path are one machine's own in any case, so they count only below the working directory.
#[inline]
pub fn spelling_for_linux(path: &[u8]) -> Option<BString> {
    if !MAY_IGNORE_CASE {
        return None;
    }
    if !paths::is_absolute(path) {
        return Some(respelled_from(0, path)).filter(|stored| stored != path);
    }
    let whole = paths::from_root(as_path(path), top_folder());
    let path = paths::of_path(&whole);
    let top = join!(paths::without_final_separators(paths::of_path(top_folder())), "/");
    let start = match path.get(..top.len()) {
        Some(start) if start.eq_ignore_ascii_case(&top) => top.len(),
        _ => path.len() - paths::file_name(path).len(),
    };
    Some(respelled_from(start, path)).filter(|stored| stored != path)
}

/// Whether the last name of `path` is stored in another letter case.
pub(super) fn has_another_case(path: &Path) -> bool {
    let path = paths::of_path(path);
    spelling_for_linux(path).is_some_and(|stored| paths::file_name(&stored) != paths::file_name(path))
}

/// Gives the folders that are the machine's own their stored case, so that two paths can be compared.
/// The other names are the build's, and stay as they were written, since Linux heeds their case.
pub fn with_machines_case(from_root: PathBuf, was_absolute: bool) -> PathBuf {
    if !MAY_IGNORE_CASE {
        return from_root;
    }
    let stored = wholly_stored(&from_root);
    if was_absolute && !stored.starts_with(top_folder()) {
        return stored;
    }
    let shared = stored.iter().zip(top_folder()).take_while(|(name, other)| name == other).count();
    stored.iter().take(shared).chain(from_root.iter().skip(shared)).collect()
}

/// The working directory, in its stored case.
pub fn top_folder() -> &'static Path {
    static TOP: OnceLock<PathBuf> = OnceLock::new();
    TOP.get_or_init(|| wholly_stored(&working_directory().unwrap_or_default()))
}

fn wholly_stored(from_root: &Path) -> PathBuf {
    if !MAY_IGNORE_CASE {
        return from_root.into();
    }
    let path = paths::of_path(from_root);
    let root_length = path.find_byte(b'/').map_or(0, |slash| slash + 1);
    let mut stored = respelled_from(root_length, path);
    // The root may have a drive's letter.
    stored[..root_length].make_ascii_uppercase();
    as_path(&stored).into()
}

/// `start` is 0, or follows a separator.
fn respelled_from(start: usize, path: &[u8]) -> BString {
    let mut stored = BString::from(&path[..start]);
    for step in path[start..].split_inclusive(|&byte| byte == b'/') {
        let name = paths::without_final_separators(step);
        if RESOLVES_DOTS_AS_TEXT && name == ".." && !is_a_plain_folder(&stored) {
            let before = paths::without_final_separators(&stored);
            stored = before[..before.len() - paths::file_name(before).len()].into();
        } else {
            stored = join!(stored, stored_name(&stored, name), step[name.len()..]);
        }
    }
    stored
}

/// Only from such a folder does `..` lead back to where the path came from.
fn is_a_plain_folder(folder: &[u8]) -> bool {
    let path = as_path(folder);
    if path.file_name().is_none() {
        return true;
    }
    real_path(path).is_some_and(|real| real.parent() == real_path(&path.join("..")).as_deref())
}

/// `folder` is empty, or ends in a separator.
fn stored_name(folder: &[u8], name: &[u8]) -> BString {
    static LISTINGS: Mutex<BTreeMap<BString, Listing>> = Mutex::new(BTreeMap::new());
    if matches!(name, b"" | b"." | b"..") {
        return name.into();
    }
    let mut listings = LISTINGS.lock().unwrap_or_else(PoisonError::into_inner);
    let listing = listings.entry(folder.into()).or_insert_with(|| {
        let mut listing = Listing::new();
        for name in list_folder(as_path(&join!(folder, "."))) {
            listing.entry(folded(&name)).or_default().push(paths::of_os_string(name));
        }
        listing
    });
    match listing.get(&folded(as_path(name).as_os_str())) {
        Some(names) if names.iter().all(|stored| stored != name) => names[0].clone(),
        _ => name.into(),
    }
}
