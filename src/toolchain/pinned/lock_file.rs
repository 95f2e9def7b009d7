//! The lock file. It is JSON, which Bazel and Buck2 can both read. `docs/pinned.md` is its reference.

use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use crate::base::diag::{Error, Result};

/// Format 2 added the keys `include` and `libraries`.
pub const FORMAT: u32 = 2;

/// Stands in `flags` for the folder of the unpacked archives.
pub const PACKAGES: &str = "$PACKAGES";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Cpu {
    #[serde(rename = "x86_64")]
    #[value(name = "x86_64")]
    X86_64,
    #[serde(rename = "aarch64")]
    Aarch64,
}

/// Its paths start from the folder of the unpacked archives.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LockFile {
    pub format: u32,
    /// Where the programs run.
    pub host: Cpu,
    pub target: Cpu,
    pub compiler: String,
    #[serde(default)]
    pub flags: Vec<String>,
    /// Without one, a dynamically linked program takes the machine's.
    #[serde(default)]
    pub loader: Option<String>,
    /// Where the loader finds the programs' libraries.
    #[serde(default)]
    pub library_path: Vec<String>,
    /// A folder whose `include` and `lib` have further libraries for the target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub libraries: Option<String>,
    /// Patterns of the files that are not unpacked.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// Patterns of the files that are unpacked in spite of `exclude`.
    #[serde(default)]
    pub include: Vec<String>,
    pub archives: Vec<Archive>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    pub url: String,
    pub sha256: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub folder: String,
}

/// Read first and alone, since a newer format's keys would otherwise be reported as mistakes.
#[derive(Deserialize)]
struct Version {
    format: u32,
}

impl LockFile {
    pub fn parse(path: &str, text: &str) -> Result<Self> {
        let invalid = |error| Error::bad_file(path, format!("not a lock file: {error}"));
        let Version { format } = serde_json::from_str(text).map_err(invalid)?;
        if !(1..=FORMAT).contains(&format) {
            let version = env!("CARGO_PKG_VERSION");
            return Err(Error::bad_file(
                path,
                format!("has format {format}, but held {version} reads formats 1 to {FORMAT}"),
            ));
        }
        let lock: Self = serde_json::from_str(text).map_err(invalid)?;
        lock.check().map_err(|cause| Error::bad_file(path, cause))?;
        Ok(lock)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the keys are strings") + "\n"
    }

    fn check(&self) -> Result<(), String> {
        const SHA256_SIZE: usize = 32;
        let is_digest = |text: &str| hex::decode(text).is_ok_and(|bytes| bytes.len() == SHA256_SIZE);
        if let Some(archive) = self.archives.iter().find(|archive| !is_digest(&archive.sha256)) {
            return Err(format!("the sha256 of {} is not 64 hexadecimal digits", archive.url));
        }
        let folders = self.archives.iter().map(|archive| &archive.folder);
        let folders = folders.chain(&self.library_path).chain(&self.libraries);
        let mut paths = folders.chain([&self.compiler]).chain(&self.loader);
        match paths.find(|path| !stays_inside(path)) {
            Some(path) => Err(format!("{path} must be a relative path without `..`")),
            None => Ok(()),
        }
    }
}

fn stays_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
