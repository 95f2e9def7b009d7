//! The digest of an output. That of a folder is the digest of its listing, in the form of the Remote Execution API.

use std::path::Path;

use prost::Message;

use crate::audit::digests::HashFunction;
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, EntryKind};

#[derive(Message)]
struct Digest {
    #[prost(string, tag = "1")]
    hash: String,
    #[prost(uint64, tag = "2")]
    size_bytes: u64,
}

#[derive(Message)]
struct Directory {
    #[prost(message, repeated, tag = "1")]
    files: Vec<Node>,
    #[prost(message, repeated, tag = "2")]
    directories: Vec<Node>,
    #[prost(message, repeated, tag = "3")]
    symlinks: Vec<SymlinkNode>,
}

#[derive(Message)]
struct Node {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "2")]
    digest: Option<Digest>,
    #[prost(bool, tag = "4")]
    is_executable: bool,
}

#[derive(Message)]
struct SymlinkNode {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    target: String,
}

/// The hash of a file or a folder, if it can be read.
pub fn hash(path: &Path, function: HashFunction) -> Option<String> {
    Some(digest(path, function)?.hash)
}

fn digest(path: &Path, function: HashFunction) -> Option<Digest> {
    let of_bytes = |bytes: &[u8]| Digest { hash: function.hash(bytes), size_bytes: bytes.len() as u64 };
    if let Some(bytes) = sys::peek(path).ok()? {
        return Some(of_bytes(&bytes));
    }
    let mut listing = Directory::default();
    for entry in sys::walk(path, |inner| inner.iter().count() == 1).ok()? {
        let name = entry.path.shown().into_owned();
        let inner = || digest(&path.join(&entry.path), function);
        match &entry.kind {
            EntryKind::File => {
                listing.files.push(Node { name, digest: inner(), is_executable: entry.is_executable() })
            }
            EntryKind::Folder => {
                listing.directories.push(Node { name, digest: inner(), is_executable: false })
            }
            EntryKind::Link(target) => {
                listing.symlinks.push(SymlinkNode { name, target: target.shown().into() })
            }
            EntryKind::Special(_) => return None,
        }
    }
    Some(of_bytes(&listing.encode_to_vec()))
}
