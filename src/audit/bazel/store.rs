//! Finds the bytes of a file that a log has only the digest of.
//!
//! A file counts only if it has that digest. So it does not matter which build a folder is from, or how stale it is.

use std::path::{Path, PathBuf};

use super::log::{Content, Logs, Word};
use crate::audit::digests::HashFunction;
use crate::base::sys::{self, Contents};

pub struct Store<'l> {
    logs: &'l Logs,
    hash_function: Option<HashFunction>,
    /// The folders that may be an execution root, or a part of one.
    trees: Vec<PathBuf>,
    /// The folders that have each file as `HA/HASH`.
    caches: Vec<PathBuf>,
}

impl<'l> Store<'l> {
    /// Each place is a disk cache, an output base, a workspace, or a copy of `bazel-out` or `bazel-bin`.
    pub fn new(logs: &'l Logs, places: &[PathBuf]) -> Self {
        let hash_function = HashFunction::named(&logs.sides[0].hash_function);
        let mut store = Self { logs, hash_function, trees: Vec::new(), caches: Vec::new() };
        for place in places {
            let caches = ["cas", "sha1/cas", "blake3/cas"].map(|name| place.join(name));
            store.caches.extend(caches.into_iter().filter(|cache| sys::is_folder(cache)));
            store.trees.extend(execution_root(place));
            store.trees.push(place.clone());
        }
        store
    }

    pub fn find(&self, path: Word, content: Content) -> Option<Contents> {
        let (hash, size) = match content {
            Content::Empty => return Some(Vec::new().into()),
            Content::Link(_) => return None,
            Content::Digest { hash, size } => (&self.logs.words[hash], size),
        };
        let hash_function = self.hash_function?;
        let read = |candidate: PathBuf| {
            if sys::size_of_regular_file(&candidate) != Some(size) {
                return None;
            }
            sys::peek(&candidate).ok()?.filter(|bytes| hash_function.hash(bytes) == hash)
        };
        let path = &self.logs.words[path];
        let mut spellings = vec![path];
        if let Some(in_bazel_out) = path.strip_prefix("bazel-out/") {
            spellings.push(in_bazel_out);
            spellings.extend(in_bazel_out.splitn(3, '/').nth(2));
        }
        let in_trees =
            self.trees.iter().flat_map(|tree| spellings.iter().map(|spelling| tree.join(spelling)));
        let in_caches = self.caches.iter().filter_map(|cache| Some(cache.join(hash.get(..2)?).join(hash)));
        in_caches.chain(in_trees).find_map(read)
    }
}

/// The folder in which the actions of an output base, or of a workspace, have run.
pub fn execution_root(place: &Path) -> Option<PathBuf> {
    let roots = place.join("execroot");
    for name in sys::list_folder(&roots) {
        if sys::is_folder(roots.join(&name).join("bazel-out")) {
            return Some(roots.join(name));
        }
    }
    let outputs = sys::real_path(&place.join("bazel-out"))?;
    Some(outputs.parent()?.to_owned()).filter(|root| !sys::is_same_folder(root, place))
}
