//! ThinLTO's cache. LLVM's key for an object leaves out its own options and a context-sensitive profile, so links that
//! differ in those would get each other's code. Each way to compile therefore has a folder of its own in the cache.

use xxhash_rust::xxh3::Xxh3;

use crate::base::diag::Result;
use crate::base::par::Set;
use crate::base::sys::{self, Bytes, paths};
use crate::base::text::{BStr, BString};

const FOLDER: &[u8] = b"cache-dir=";
/// These change no object.
const INCIDENTAL: [&[u8]; 3] = [FOLDER, b"cache-policy=", b"jobs="];

/// `options` are as LLVM's plugin takes them. `files` are the optimiser's own, and the profiles.
pub fn separate(options: &mut [BString], files: &[Bytes]) {
    let names_folder = |option: &BString| option.starts_with(FOLDER) && option.len() > FOLDER.len();
    if !options.iter().any(names_folder) {
        return;
    }
    let decisive = options.iter().filter(|option| !INCIDENTAL.iter().any(|start| option.starts_with(start)));
    let mut digest = Xxh3::new();
    for part in decisive.map(|option| option.as_slice()).chain(files.iter().copied()) {
        digest.update(&(part.len() as u64).to_le_bytes());
        digest.update(part);
    }
    for option in options.iter_mut().filter(|option| names_folder(option)) {
        *option = paths::in_folder(&*option, format!("{:032x}", digest.digest128()));
    }
}

/// LLVM stores an object even if assembling it has failed, and a second link would take that without a word.
/// So if `compile` fails, each entry that has appeared meanwhile is removed.
pub fn keeping_only_success<T>(options: &[&BStr], compile: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(folder) = options.iter().rev().find_map(|option| option.strip_prefix(FOLDER)) else {
        return compile();
    };
    let folder = paths::as_path(folder);
    let before = Set::from_iter(sys::list_folder(folder));
    let compiled = compile();
    if compiled.is_err() {
        for name in sys::list_folder(folder) {
            if name.as_encoded_bytes().starts_with(b"llvmcache-") && !before.contains(&name) {
                sys::evict(&folder.join(name));
            }
        }
    }
    compiled
}
