//! Has micromamba choose packages, in a way that owes nothing to the machine or to its user's settings.
//!
//! Those settings still say where the channels' indices come from. But a lock is checked in, so it names each package
//! by its channel's public address, and never by a mirror's, which may hold a user name, a password or a token.

use serde::Deserialize;

use super::lock_file::Archive;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, ScratchFolder};

const CHANNELS: &str = "https://conda.anaconda.org";
const CHANNEL: &str = "conda-forge";
/// The version of Linux in the distribution from which conda-forge's glibc 2.28 comes.
const KERNEL: &str = "4.18";
/// The first macOS that runs on both processors.
const MACOS: &str = "11.0";

/// What the packages have to run on.
pub struct Machine<'a> {
    pub platform: &'a str,
    pub processor: &'a str,
    pub glibc: &'a str,
}

/// What `micromamba create --dry-run --json` prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Solution {
    actions: Option<Actions>,
    solver_problems: Vec<String>,
}

#[derive(Deserialize)]
struct Actions {
    #[serde(rename = "LINK")]
    packages: Vec<Package>,
}

/// What `micromamba search --json` prints.
#[derive(Deserialize)]
struct Search {
    result: Matches,
}

#[derive(Deserialize)]
struct Matches {
    pkgs: Vec<Match>,
}

#[derive(Deserialize)]
struct Match {
    version: String,
}

#[derive(Clone, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// The specs of the packages that it needs.
    #[serde(default)]
    pub depends: Vec<String>,
    url: String,
    sha256: String,
}

impl Package {
    pub fn into_archive(self, folder: &str) -> Archive {
        Archive { url: self.url, sha256: self.sha256, folder: folder.into() }
    }
}

pub fn solve(specs: &[String], machine: &Machine) -> Result<Vec<Package>> {
    if specs.iter().any(|spec| has_credentials(spec)) {
        let cure = "give its address without them, or the name of its channel";
        return Err(Error::Usage(format!(
            "a --package has a user name or a token, which no lock may hold; {cure}"
        )));
    }
    let scratch = ScratchFolder::new()?;
    let mut args = Vec::from(
        ["create", "--dry-run", "--json", "--yes", "--no-pin", "--override-channels"].map(String::from),
    );
    args.push(format!("--channel={CHANNEL}"));
    args.push(format!("--prefix={}", scratch.path().join("unused").shown()));
    args.push(format!("--platform={}", machine.platform));
    args.extend(specs.iter().cloned());
    // The solver would otherwise look at the machine that it runs on.
    let variables = [
        ("CONDA_OVERRIDE_GLIBC", machine.glibc),
        ("CONDA_OVERRIDE_LINUX", KERNEL),
        ("CONDA_OVERRIDE_OSX", if machine.platform.starts_with("osx-") { MACOS } else { "" }),
        ("CONDA_OVERRIDE_ARCHSPEC", machine.processor),
        ("CONDA_OVERRIDE_CUDA", ""),
    ];
    let answer = sys::ask_with("micromamba", &args, &variables)
        .map_err(Error::io("run", "micromamba, which `held lock` needs"))?;
    let solution: Solution = serde_json::from_str(&answer.stdout).unwrap_or_default();
    let mut packages = match solution.actions {
        Some(actions) if answer.succeeded => actions.packages,
        _ => return Err(failure(specs, machine, &solution.solver_problems, &answer.stderr)),
    };
    for package in &mut packages {
        package.url = public_url(&package.url, specs);
    }
    Ok(packages)
}

fn failure(specs: &[String], machine: &Machine, problems: &[String], stderr: &str) -> Error {
    if let Some(absence) = specs.iter().find_map(|spec| describe_absence(spec, machine)) {
        return Error::Usage(absence);
    }
    let messages = format!("{}\n{stderr}", problems.join("; "));
    Error::Usage(format!("micromamba cannot provide {}: {}", specs.join(" "), messages.trim()))
}

/// The versions that match `spec`, oldest first, or nothing if micromamba does not tell.
pub fn versions(spec: &str, machine: &Machine) -> Option<Vec<String>> {
    let channel = format!("--channel={CHANNEL}");
    let platform = format!("--platform={}", machine.platform);
    let args = ["search", "--json", "--override-channels", &channel, &platform, spec];
    let search: Search = serde_json::from_str(&sys::ask("micromamba", &args).ok()?.stdout).ok()?;
    let mut versions = Vec::from_iter(search.result.pkgs.into_iter().map(|found| found.version));
    versions.sort_by_cached_key(|version| {
        let numbers = Vec::from_iter(version.split('.').map(|part| part.parse::<u64>().ok()));
        (numbers, version.clone())
    });
    versions.dedup();
    Some(versions)
}

/// The package that a spec asks for, without its channel and its version.
pub fn name_in(spec: &str) -> &str {
    let spec = spec.rsplit("::").next().unwrap_or(spec).trim_start();
    spec.split([' ', '=', '<', '>', '!', '~', '[']).next().unwrap_or(spec)
}

/// If no package of conda-forge matches `spec`, says which versions there are.
fn describe_absence(spec: &str, machine: &Machine) -> Option<String> {
    let is_from_elsewhere = spec.contains("::") || spec.contains('/');
    if is_from_elsewhere || !versions(spec, machine)?.is_empty() {
        return None;
    }
    let name = name_in(spec);
    let platform = machine.platform;
    let versions = versions(name, machine)?;
    if versions.is_empty() {
        return Some(format!("{CHANNEL} has no package {name} for {platform}"));
    }
    Some(format!(
        "{CHANNEL} has no {spec} for {platform}\n>>> its versions of {name} are {}",
        versions.join(", ")
    ))
}

fn has_credentials(spec: &str) -> bool {
    let Some((_, address)) = spec.split_once("://") else { return false };
    let (host, path) = address.split_once('/').unwrap_or((address, ""));
    // anaconda.org takes a token as `/t/TOKEN/CHANNEL`.
    host.contains('@') || path.starts_with("t/")
}

/// `found` ends in `CHANNEL/PLATFORM/FILE`. A spec may name another channel, as `CHANNEL::NAME`, or an archive's URL.
fn public_url(found: &str, specs: &[String]) -> String {
    let found = found.split(['?', '#']).next().unwrap_or(found);
    let mut steps = found.rsplitn(3, '/');
    let file = steps.next().unwrap_or_default();
    let platform = steps.next().unwrap_or_default();
    let found_channel = steps.next().unwrap_or_default();
    for spec in specs {
        let Some((channel, _)) = spec.split_once("::") else {
            let url = spec.split('#').next().unwrap_or(spec);
            if url.contains("://") && url.ends_with(&format!("/{file}")) {
                return url.into();
            }
            continue;
        };
        let channel = channel.trim_end_matches('/');
        let channel = channel.strip_suffix(&format!("/{platform}")).unwrap_or(channel);
        match channel.split_once("://") {
            Some((_, address)) if found_channel.ends_with(address) => {
                return format!("{channel}/{platform}/{file}");
            }
            None if found_channel.ends_with(&format!("/{channel}")) => {
                return format!("{CHANNELS}/{channel}/{platform}/{file}");
            }
            _ => {}
        }
    }
    format!("{CHANNELS}/{CHANNEL}/{platform}/{file}")
}
