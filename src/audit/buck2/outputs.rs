//! Finds a target's outputs in `buck-out`.
//!
//! They lie in `buck-out/v2/art/CELL/CONFIGURATION/PACKAGE/__NAME__`. Where a path has the hash of its output instead,
//! it has no configuration.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::digest;
use crate::audit::digests::HashFunction;
use crate::base::diag::Result;
use crate::base::par::{Map, Set};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Entry, EntryKind};

/// The folders of `buck-out/v2` that hold outputs.
const OUTPUT_FOLDERS: [&str; 5] = ["art", "art-anon", "gen", "gen-anon", "gen-bxl"];

/// What lies in the folders of some targets, by their labels.
pub struct Outputs(Map<String, Vec<Found>>);

pub struct Found {
    /// From the project's root.
    pub name: PathBuf,
    pub path: PathBuf,
    pub kind: EntryKind,
    pub is_executable: bool,
    /// By each of [`HashFunction::ALL`], once it is needed.
    hashes: [OnceLock<Option<String>>; 3],
}

impl Found {
    /// A link has none.
    pub fn hash(&self, function: HashFunction) -> Option<&str> {
        if !matches!(self.kind, EntryKind::File | EntryKind::Folder) {
            return None;
        }
        self.hashes[function as usize].get_or_init(|| digest::hash(&self.path, function)).as_deref()
    }
}

/// Whether a step of a path is the hash of a configuration or of an output.
pub fn is_hash(step: &str) -> bool {
    const SHORTEST: usize = 16;
    step.len() >= SHORTEST && step.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// The name of the target whose folder a step of a path is.
pub fn target_name(step: &str) -> Option<&str> {
    step.strip_prefix("__")?.strip_suffix("__")
}

/// The label of the target in whose folder `path` lies.
pub fn owner_of(path: &str) -> Option<String> {
    let (_, in_buck_out) = path.rsplit_once("buck-out/")?;
    let mut steps = in_buck_out.split('/').skip(2).peekable();
    let cell = steps.next()?;
    steps.next_if(|step| is_hash(step));
    let mut package = Vec::new();
    for step in steps {
        match target_name(step) {
            Some(name) => {
                return Some(format!("{cell}//{}:{}", package.join("/"), name.replace("_eqsb_", "=")));
            }
            None => package.push(step),
        }
    }
    None
}

impl Outputs {
    /// Each place is a project, or its `buck-out`.
    pub fn list(places: &[PathBuf], labels: &Set<&str>) -> Result<Self> {
        let mut outputs = Self(Map::default());
        if labels.is_empty() {
            return Ok(outputs);
        }
        let name_of = |path: &Path| Path::new("buck-out").join(path);
        let is_wanted = |path: &Path| {
            let holds_outputs =
                path.iter().nth(1).is_none_or(|step| OUTPUT_FOLDERS.iter().any(|name| step == *name));
            holds_outputs && owner_of(&name_of(path).shown()).is_none_or(|owner| labels.contains(&*owner))
        };
        for place in places {
            let top =
                if sys::is_folder(place.join("buck-out")) { place.join("buck-out") } else { place.clone() };
            for entry in sys::walk(&top, is_wanted)? {
                let is_executable = entry.is_executable();
                let Entry { path, kind, .. } = entry;
                let name = name_of(&path);
                if let Some(owner) = owner_of(&name.shown()) {
                    let found = Found {
                        name,
                        path: top.join(&path),
                        kind,
                        is_executable,
                        hashes: Default::default(),
                    };
                    outputs.0.entry(owner).or_default().push(found);
                }
            }
        }
        Ok(outputs)
    }

    pub fn of_target(&self, label: &str) -> &[Found] {
        self.0.get(label).map_or(&[], Vec::as_slice)
    }

    /// The file or the folder of a target whose hash starts with `digits`. The log does not name the hash function.
    pub fn find(&self, label: &str, digits: &str) -> Option<&Found> {
        for function in HashFunction::ALL {
            for wanted in [EntryKind::File, EntryKind::Folder] {
                for found in self.of_target(label).iter().filter(|found| found.kind == wanted) {
                    if found.hash(function).is_some_and(|hash| hash.starts_with(digits)) {
                        return Some(found);
                    }
                }
            }
        }
        None
    }
}
