//! Finds a target's outputs in `buck-out`, by their digests.
//!
//! They lie under a folder named `__TARGET__`. The digest of an output that is a folder is that of its listing, in the
//! form of the Remote Execution API.

use std::path::{Path, PathBuf};

use prost::Message;

use crate::audit::digests::HashFunction;
use crate::base::diag::Result;
use crate::base::par::{Map, Set};
use crate::base::sys::{self, Entry, EntryKind};

/// The folders of `buck-out/v2` that hold outputs.
const OUTPUT_FOLDERS: [&str; 5] = ["art", "art-anon", "gen", "gen-anon", "gen-bxl"];
const EXECUTABLE: u32 = 0o100;

/// What lies in the folders of some targets, by the name of such a folder.
pub struct Outputs(Map<String, Vec<Found>>);

pub struct Found {
    /// From the project's root.
    pub name: PathBuf,
    pub path: PathBuf,
    pub kind: EntryKind,
}

/// The name of the folder of the target `label`.
pub fn folder_of(label: &str) -> String {
    format!("__{}__", label.rsplit(':').next().unwrap_or(label))
}

/// The first step of a path that is a target's folder.
pub fn owner_of(path: &str) -> Option<&str> {
    path.split('/').find(|step| step.len() > 4 && step.starts_with("__") && step.ends_with("__"))
}

impl Outputs {
    /// Each place is a project, or its `buck-out`. `folders` are those of the wanted targets.
    pub fn list(places: &[PathBuf], folders: &Set<String>) -> Result<Self> {
        let mut outputs = Self(Map::default());
        let is_wanted = |path: &Path| {
            let holds_outputs =
                path.iter().nth(1).is_none_or(|step| OUTPUT_FOLDERS.iter().any(|name| step == *name));
            holds_outputs && owner_of(&path.to_string_lossy()).is_none_or(|owner| folders.contains(owner))
        };
        for place in places {
            let top =
                if sys::is_folder(place.join("buck-out")) { place.join("buck-out") } else { place.clone() };
            for Entry { path, kind, .. } in sys::walk(&top, is_wanted)? {
                if let Some(owner) = owner_of(&path.to_string_lossy()) {
                    let found =
                        Found { name: Path::new("buck-out").join(&path), path: top.join(&path), kind };
                    outputs.0.entry(owner.into()).or_default().push(found);
                }
            }
        }
        Ok(outputs)
    }

    /// Targets of other packages may have the same name, so their files are among these.
    pub fn of_target(&self, label: &str) -> impl Iterator<Item = &Found> {
        let package = label.split_once("//").and_then(|(_, rest)| rest.split(':').next()).unwrap_or_default();
        let ending = format!("{package}/{}", folder_of(label));
        let all = self.0.get(&folder_of(label)).into_iter().flatten();
        all.filter(move |found| found.name.to_string_lossy().contains(&ending))
    }

    /// The file or the folder of a target whose digest starts with `digits`.
    pub fn find(&self, label: &str, digits: &str) -> Option<&Found> {
        for function in HashFunction::ALL {
            for wanted in [EntryKind::File, EntryKind::Folder] {
                let has_digest = |found: &&Found| {
                    found.kind == wanted
                        && digest(&found.path, function).is_some_and(|digest| digest.hash.starts_with(digits))
                };
                if let Some(found) = self.of_target(label).find(has_digest) {
                    return Some(found);
                }
            }
        }
        None
    }
}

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

/// The digest of a file or a folder.
fn digest(path: &Path, function: HashFunction) -> Option<Digest> {
    let of_bytes = |bytes: &[u8]| Digest { hash: function.hash(bytes), size_bytes: bytes.len() as u64 };
    if let Some(bytes) = sys::peek(path).ok()? {
        return Some(of_bytes(&bytes));
    }
    let mut listing = Directory::default();
    for entry in sys::walk(path, |inner| inner.iter().count() == 1).ok()? {
        let name = entry.path.to_string_lossy().into_owned();
        let inner = || digest(&path.join(&entry.path), function);
        match &entry.kind {
            EntryKind::File => listing.files.push(Node {
                name,
                digest: inner(),
                is_executable: entry.mode & EXECUTABLE != 0,
            }),
            EntryKind::Folder => {
                listing.directories.push(Node { name, digest: inner(), is_executable: false })
            }
            EntryKind::Link(target) => {
                listing.symlinks.push(SymlinkNode { name, target: target.to_string_lossy().into() })
            }
            EntryKind::Special => return None,
        }
    }
    Some(of_bytes(&listing.encode_to_vec()))
}
