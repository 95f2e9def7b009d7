//! What is particular to building twice with Buck2.
//!
//! Buck2 has no output base. Its outputs lie in the project, so each copy of that has its own, and its own daemon.

use std::ffi::OsString;
use std::path::Path;

use super::checkout::{Checkout, below_top};
use super::command::{Command, flag_with_path};
use crate::audit::buck2;
use crate::audit::findings::Audit;
use crate::audit::log_file::LogFile;
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Entry, EntryKind, OwnedPath};

/// Buck2 chooses a log's format by its name.
pub const LOG_ENDING: &str = "pb.zst";

/// The highest folder that has a `.buckconfig`, up to one with a `.buckroot`. The one in a user's home does not count.
pub fn project(folder: &Path) -> Result<&Path> {
    let mut root = None;
    for candidate in folder.ancestors() {
        if sys::is_file(candidate.join(".buckconfig")) {
            if sys::home_folder().is_some_and(|home| home == candidate) {
                break;
            }
            root = Some(candidate);
        }
        if sys::is_file(candidate.join(".buckroot")) {
            break;
        }
    }
    root.ok_or_else(|| {
        Error::Usage("run held audit in a Buck2 project: no folder here or above has a .buckconfig".into())
    })
}

/// What Buck2 keeps in the user's home for the daemons of the copies under `scratch`.
pub fn daemon_files(scratch: &Path) -> Option<OwnedPath> {
    let below_root = below_top(&sys::real_path(scratch)?);
    Some(OwnedPath::new(sys::home_folder()?.join(".buck/buckd").join(below_root)))
}

/// Gives the words of the build.
pub fn prepare(command: Command, checkout: &Checkout, log: &Path) -> Result<Vec<OsString>> {
    // Buck2 would take a folder above the copy for the project, if that had a `.buckconfig`.
    let has_outer_project =
        checkout.project.ancestors().skip(1).any(|folder| sys::is_file(folder.join(".buckconfig")));
    if has_outer_project && !sys::is_file(checkout.project.join(".buckroot")) {
        let mark = Entry { path: ".buckroot".into(), kind: EntryKind::Link(".buckconfig".into()), mode: 0 };
        sys::copy_entry(&mark, &checkout.project, &checkout.project)?;
    }
    let Command { program, startup_options, verb, mut options, rest, .. } = command;
    if !options.iter().any(|option| option == "--no-remote-cache") {
        options.push(OsString::from("--no-remote-cache"));
    }
    options.push(flag_with_path("--event-log", log));
    Ok([program, startup_options, vec![verb], options, rest].concat())
}

pub fn compare(files: [LogFile; 2], checkouts: &[Checkout; 2]) -> Result<Audit> {
    let copies = checkouts.each_ref().map(|checkout| checkout.project.clone());
    let mut logs = buck2::read_both(files)?;
    for (actions, copy) in logs.iter_mut().zip(&copies) {
        buck2::add_unhashed_traits(actions, copy)?;
    }
    buck2::compare(&logs, &copies, true)
}
