//! The lock file. It is JSON, which Bazel and Buck2 can both read. `docs/pinned.md` is its reference.

use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::host::{Cpu, Host};
use crate::base::diag::{Error, Result};
use crate::provenance;

/// Format 2 added the keys `include` and `libraries`. Format 3 has `hosts`, where the others have one host's keys.
pub const FORMAT: u32 = 3;

/// Stands in `flags` for the folder of the unpacked archives.
pub const PACKAGES: &str = "$PACKAGES";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockFile {
    pub format: u32,
    pub target: Cpu,
    pub hosts: Vec<Pin>,
}

/// The toolchain for one host. Its paths start from the folder of the unpacked archives.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Pin {
    /// Where the programs run.
    pub host: Host,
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
        let lock = if format < 3 { Self::of_one_host(text) } else { serde_json::from_str(text) };
        let lock = lock.map_err(invalid)?;
        lock.check().map_err(|cause| Error::bad_file(path, cause))?;
        Ok(lock)
    }

    /// The earlier formats have one host, which is Linux, and name only its processor.
    fn of_one_host(text: &str) -> serde_json::Result<Self> {
        let mut pin: Map<String, Value> = serde_json::from_str(text)?;
        let mut lock = Map::new();
        for key in ["format", "target"] {
            lock.extend(pin.remove_entry(key));
        }
        if let Some(Value::String(cpu)) = pin.get_mut("host") {
            cpu.push_str("-linux");
        }
        lock.insert("hosts".into(), json!([pin]));
        serde_json::from_value(lock.into())
    }

    /// The toolchain for `host`. Without one, that is this machine's if the lock has it, and else the first.
    pub fn pin(&self, host: Option<Host>) -> Result<&Pin, String> {
        let find = |wanted| self.hosts.iter().find(|pin| Some(pin.host) == wanted);
        match host {
            Some(name) => find(host)
                .ok_or(format!("has no compiler for {name}; write it again with `held lock --host {name}`")),
            None => Ok(find(Host::own()).unwrap_or(&self.hosts[0])),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the keys are strings") + "\n"
    }

    fn check(&self) -> Result<(), String> {
        if self.hosts.is_empty() {
            return Err("`hosts` is empty".into());
        }
        for (index, pin) in self.hosts.iter().enumerate() {
            if self.hosts[..index].iter().any(|earlier| earlier.host == pin.host) {
                return Err(format!("has the host {} twice", pin.host));
            }
            pin.check()?;
        }
        Ok(())
    }
}

impl Pin {
    /// Changes with all that the programs' answers depend on. So it leaves out where the archives come from.
    pub fn digest(&self) -> String {
        let archives = Vec::from_iter(self.archives.iter().map(|archive| [&archive.sha256, &archive.folder]));
        let programs = json!([self.host, self.compiler, self.flags, self.loader, self.library_path]);
        let files = json!([self.libraries, self.exclude, self.include, archives]);
        provenance::sha256(json!([programs, files]).to_string().as_bytes())
    }

    fn check(&self) -> Result<(), String> {
        self.host.check_runs_compilers()?;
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
