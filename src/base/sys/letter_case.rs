//! On macOS and Windows, `A.o` opens `a.o`. A link that counts on that fails on Linux, or finds another file there.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::sync::{Mutex, PoisonError};

use super::host::paths::MAY_IGNORE_CASE;
use super::paths::{self, as_path};
use super::read::list_folder;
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
/// The folders of an absolute path are one machine's own in any case, so only its last name counts.
#[inline]
pub fn in_stored_case(path: &[u8]) -> Option<BString> {
    if !MAY_IGNORE_CASE {
        return None;
    }
    let start = if paths::is_absolute(path) { path.len() - paths::file_name(path).len() } else { 0 };
    let mut stored = BString::from(&path[..start]);
    for (index, name) in path[start..].split_str("/").enumerate() {
        if index > 0 {
            stored.push(b'/');
        }
        stored = join!(stored, stored_name(&stored, name));
    }
    if stored == path { None } else { Some(stored) }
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
