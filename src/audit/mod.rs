//! Compares two whole builds, and names each cause of a difference once.
//!
//! An *action* is one command of a build. A *root* is an action whose inputs and command were the same in both builds,
//! and whose outputs were not. The actions that differ only because they read a root's outputs are *tainted* by it. A
//! *change* is a difference in what went in: a source, a command or an environment.

mod bazel;
mod buck2;
mod digests;
mod findings;
mod hints;
mod known;
mod log_file;
mod rebuild;
mod settings;
mod taint;

use std::path::{Path, PathBuf};

pub use self::findings::{Audit, Finding, Unit};
pub use self::known::KnownRoots;
pub use self::rebuild::build_twice;

use self::log_file::{BuildSystem, LogFile};
use crate::analysis::{diff, wording};
use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::sys::paths::Shown;

/// Compares two folders or two logs. The bytes of a log's files are looked for in `places`.
pub fn compare(a: &Path, b: &Path, places: &[PathBuf]) -> Result<Audit> {
    for place in places {
        if !sys::is_folder(place) {
            return Err(Error::bad_file(place.shown(), "not a folder"));
        }
    }
    let mut audit = match (sys::is_folder(a), sys::is_folder(b)) {
        (true, true) => compare_folders(a, b)?,
        (false, false) => compare_logs(a, b, places)?,
        (is_a_folder, _) => {
            let [folder, other] = if is_a_folder { [a, b] } else { [b, a] };
            sys::open(other).map_err(Error::io("read", other.shown()))?;
            return Err(Error::bad_file(other.shown(), format!("not a folder, as {} is", folder.shown())));
        }
    };
    if sys::is_same_folder(a, b) {
        audit.notes.push("A and B are one and the same, so this proves nothing".into());
    }
    Ok(audit)
}

/// Whether `held audit` would take the file for a build's log.
pub fn is_log(path: &Path) -> bool {
    sys::size_of_regular_file(path).is_some() && LogFile::open(path).is_ok()
}

/// A folder tells of no actions, so each file that differs counts as a root.
fn compare_folders(a: &Path, b: &Path) -> Result<Audit> {
    let comparison = diff::compare_folders(a, b)?;
    if comparison.compared == 0 && comparison.differences.is_empty() {
        return Err(Error::Usage(format!("{} and {} hold no files", a.shown(), b.shown())));
    }
    let mut audit = Audit::new(Unit::File, comparison.compared);
    for (path, causes) in comparison.differences {
        audit.roots.push(Finding::of_file(path, causes));
    }
    if comparison.other_permissions > 0 {
        let count = wording::count(comparison.other_permissions, "name");
        audit.notes.push(format!(
            "the umask is not compared: for {count}, only the rights that a umask takes away differ"
        ));
    }
    Ok(audit)
}

fn compare_logs(a: &Path, b: &Path, places: &[PathBuf]) -> Result<Audit> {
    let files = [LogFile::open(a)?, LogFile::open(b)?];
    let [system, other_system] = files.each_ref().map(|file| file.system);
    if system != other_system {
        let cause = format!("a log of {other_system:?}'s, and {} is one of {system:?}'s", a.shown());
        return Err(Error::bad_file(b.shown(), cause));
    }
    let mut places = places.to_vec();
    let beside_logs = [a, b].map(|log| log.with_file_name("."));
    for folder in std::iter::once(PathBuf::from(".")).chain(beside_logs) {
        let has_outputs = sys::is_folder(folder.join(system.output_folder()));
        if has_outputs && !places.iter().any(|place| sys::is_same_folder(place, &folder)) {
            places.push(folder);
        }
    }
    match system {
        BuildSystem::Bazel => bazel::compare(&bazel::Logs::read(files)?, &places, None),
        BuildSystem::Buck2 => buck2::compare(&buck2::read_both(files)?, &places, false),
    }
}
