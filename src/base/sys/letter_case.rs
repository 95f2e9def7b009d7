//! On macOS and Windows, `A.o` opens `a.o`. A link that counts on that fails on Linux, or finds another file there.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::host::paths::MAY_IGNORE_CASE;
use super::paths::{self, as_path};
use super::read::{list_folder, working_directory};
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

/// If `path` differs in letter case from the names in its folders, the path with those names.
///
/// The folders of an absolute path are one machine's own in any case, so they count only below the working directory.
#[inline]
pub fn in_stored_case(path: &[u8]) -> Option<BString> {
    if !MAY_IGNORE_CASE {
        return None;
    }
    let stored = respelled_from(machines_own_length(path), path);
    if stored == path { None } else { Some(stored) }
}

/// The one spelling of an absolute path, by which two can be compared.
pub fn wholly_in_stored_case(path: PathBuf) -> PathBuf {
    if !MAY_IGNORE_CASE {
        return path;
    }
    let path = paths::of_path(&path);
    let root_length = path.find_byte(b'/').map_or(0, |slash| slash + 1);
    let mut stored = respelled_from(root_length, path);
    // The root may have a drive's letter.
    stored[..root_length].make_ascii_uppercase();
    as_path(&stored).into()
}

fn machines_own_length(path: &[u8]) -> usize {
    static WORKING_DIRECTORY: OnceLock<BString> = OnceLock::new();
    if !paths::is_absolute(path) {
        return 0;
    }
    let top = WORKING_DIRECTORY
        .get_or_init(|| join!(paths::of_path(&working_directory().unwrap_or_default()), "/"));
    match path.get(..top.len()) {
        Some(start) if start.eq_ignore_ascii_case(top) => top.len(),
        _ => path.len() - paths::file_name(path).len(),
    }
}

/// `start` is 0, or follows a separator.
fn respelled_from(start: usize, path: &[u8]) -> BString {
    let mut stored = BString::from(&path[..start]);
    for (index, name) in path[start..].split_str("/").enumerate() {
        if index > 0 {
            stored.push(b'/');
        }
        stored = join!(stored, stored_name(&stored, name));
    }
    stored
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
