//! ThinLTO's cache. LLVM's key for an object leaves out its own options and a context-sensitive profile, so links that
//! differ in those would get each other's code. Each way to compile therefore has a folder of its own in the cache.

use xxhash_rust::xxh3::Xxh3;

use crate::base::sys::{Bytes, paths};
use crate::base::text::BString;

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
