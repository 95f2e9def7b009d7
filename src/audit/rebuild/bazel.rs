//! What is particular to building twice with Bazel: each build gets an output base of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::checkout::Checkout;
use super::command::{Command, flag_with_path};
use super::git;
use super::variation::Variation;
use crate::audit::bazel::{self, Logs, OwnBuilds, execution_root};
use crate::audit::findings::Audit;
use crate::audit::log_file::LogFile;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Entry, EntryKind, Mode, ScratchFolder};

pub const LOG_ENDING: &str = "log";
/// The exit codes of a build that has succeeded, though its tests have failed or there were none.
pub const BUILT: &[i32] = &[0, 3, 4];

const WORKSPACE_MARKS: [&str; 4] = ["MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"];
const RC_FILE: &str = "held.bazelrc";

/// These come last, and so override the user's.
const FORCED_FLAGS: [&str; 7] = [
    "--disk_cache=",
    "--noremote_accept_cached",
    "--noremote_upload_local_results",
    "--remote_download_outputs=all",
    "--experimental_convenience_symlinks=ignore",
    "--execution_log_binary_file=",
    "--execution_log_json_file=",
];

/// These pass the varied time zone and locale on to actions. Tests keep the zone that Bazel promises them.
const WEAK_FLAGS: [&str; 5] = [
    "--action_env=TZ",
    "--action_env=LANG",
    "--host_action_env=TZ",
    "--host_action_env=LANG",
    "--test_env=TZ=UTC",
];

pub fn workspace(folder: &Path) -> Result<&Path> {
    let is_workspace = |folder: &&Path| WORKSPACE_MARKS.iter().any(|mark| sys::is_file(folder.join(mark)));
    folder.ancestors().find(is_workspace).ok_or_else(|| {
        Error::Usage("run held audit in a Bazel workspace: no folder here or above has a MODULE.bazel".into())
    })
}

/// The flag that turns off the cache of fetched repositories, if this Bazel has that, as it does from 8.3 on.
///
/// Both builds would otherwise share the files that a repository's rule has made.
pub fn flag_to_fetch_anew(command: &Command, folder: &Path, scratch: &ScratchFolder) -> Option<OsString> {
    const NAME: &str = "--repo_contents_cache";
    let mut words = [&command.program[..], &command.startup_options].concat();
    words.push(flag_with_path("--output_base", &scratch.path().join("help")));
    words.extend(["--batch", "help", "build", "--short"].map(OsString::from));
    // If Bazel does not start, the build itself will say why.
    let help = sys::ask_in(folder, &words[0], &words[1..], &git::VARIABLES).ok()?.stdout;
    if help.contains(NAME) { Some(format!("{NAME}=").into()) } else { None }
}

/// Bazel's server needs the user's own encoding to open files by their names. No action gets this variable.
pub fn encoding() -> (OsString, OsString) {
    let mut settings = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(sys::variable);
    ("LC_CTYPE".into(), settings.find(|value| !value.is_empty()).unwrap_or("C".into()))
}

/// Gives the words of the build.
pub fn prepare(
    command: Command,
    checkout: &Checkout,
    log: &Path,
    variation: &Variation,
    scratch: &ScratchFolder,
) -> Result<Vec<OsString>> {
    let mut forced = Vec::from_iter(FORCED_FLAGS.map(OsString::from));
    forced.push(flag_with_path("--execution_log_compact_file", log));
    if variation.has_other_jobs {
        forced.push(format!("--jobs={}", other_jobs(&command)).into());
    }
    // The sandbox has its own `/tmp`. For a workspace in `/tmp/A/B`, Bazel adds `/tmp/A` to that, and so its neighbours.
    let surroundings = PathBuf::from_iter(checkout.original.iter().take(3));
    if surroundings.starts_with("/tmp") && !scratch.path().starts_with(&surroundings) {
        forced.push(mount(&surroundings, &surroundings));
    }
    if let Some(zone_file) = &variation.zone_file {
        let copy = copy_of_etc(&scratch.path().join(variation.folder), zone_file)?;
        forced.push(mount(&copy, Path::new("/etc")));
    }

    let Command { program: mut words, startup_options, verb, options, rest, .. } = command;
    let reads_rc_files = !startup_options.iter().any(|option| option == "--ignore_all_rc_files");
    if reads_rc_files {
        // A line that starts with `always` yields to every other, so a zone that the user has fixed stays so.
        let name = Path::new(variation.folder).join(RC_FILE);
        scratch.write(&name, format!("always {}\n", WEAK_FLAGS.join(" ")).as_bytes(), Mode::Data)?;
        words.push(flag_with_path("--bazelrc", &scratch.path().join(name)));
    }
    words.extend(startup_options);
    words.push(flag_with_path("--output_base", &output_base(scratch, variation)));
    // The server then ends by itself even if held is killed.
    words.push("--max_idle_secs=15".into());
    words.push(verb);
    if !reads_rc_files {
        words.extend(WEAK_FLAGS.map(OsString::from));
    }
    Ok([words, options, forced, rest].concat())
}

pub fn compare(
    files: [LogFile; 2],
    checkouts: &[Checkout; 2],
    variations: &[Variation; 2],
    scratch: &ScratchFolder,
) -> Result<Audit> {
    let output_bases = variations.each_ref().map(|variation| output_base(scratch, variation));
    let [Some(first), Some(second)] = output_bases.each_ref().map(|base| execution_root(base)) else {
        return Err(Error::Usage("the build made nothing, so there is nothing to compare".into()));
    };
    let [old, new] = variations.each_ref().map(Variation::variables);
    let varied =
        old.into_iter().zip(new).map(|(old, new)| [old, new].map(|(name, value)| format!("{name}={value}")));
    let own = OwnBuilds {
        checkouts: checkouts.each_ref().map(|checkout| checkout.copy.clone()),
        execution_roots: [first, second],
        varied: varied.collect(),
        has_zoned_sandbox: variations.iter().all(|variation| variation.zone_file.is_some()),
    };
    let places = [output_bases, checkouts.each_ref().map(|checkout| checkout.project.clone())].concat();
    bazel::compare(&Logs::read(files)?, &places, Some(&own))
}

fn output_base(scratch: &ScratchFolder, variation: &Variation) -> PathBuf {
    scratch.path().join(variation.folder).join("out")
}

/// The first build has as many jobs as the user asks for.
fn other_jobs(command: &Command) -> usize {
    let asked = command.value_of(&["--jobs", "-j"]).and_then(|jobs| jobs.parse().ok());
    match asked.unwrap_or_else(sys::core_count) {
        0 | 1 => 2,
        jobs => jobs - 1,
    }
}

fn mount(folder: &Path, place: &Path) -> OsString {
    let [folder, place] = [folder, place].map(|path| path.shown().replace(':', "\\:"));
    format!("--sandbox_add_mount_pair={folder}:{place}").into()
}

/// An action that gets no `TZ` takes the zone from `/etc`, so the sandbox shows it a copy that has another.
///
/// Mounting one file would not do: `/etc/localtime` is a link, and the mount would land on the file of the real zone.
fn copy_of_etc(home: &Path, zone_file: &Path) -> Result<PathBuf> {
    const OWNER_CAN_WRITE: u32 = 0o700;
    let etc = Path::new("/etc");
    let copy = home.join("etc");
    let folder = |path: PathBuf| Entry { path, kind: EntryKind::Folder, mode: 0o755 };
    sys::copy_entry(&folder("etc".into()), etc, home)?;
    // No secret is copied.
    let is_wanted = |path: &Path| {
        !["localtime", "timezone"].iter().any(|name| path == *name) && sys::is_public(&etc.join(path))
    };
    for mut entry in sys::walk(etc, is_wanted)? {
        if entry.kind == EntryKind::Folder {
            entry.mode |= OWNER_CAN_WRITE;
        }
        sys::copy_entry(&entry, etc, &copy)?;
    }
    let link = Entry { path: "localtime".into(), kind: EntryKind::Link(zone_file.to_owned()), mode: 0 };
    sys::copy_entry(&link, etc, &copy)?;
    Ok(copy)
}
