//! Runs one Bazel build in an output base of its own, and leaves the workspace and its server alone.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::command::{Command, flag_with_path};
use super::variation::Variation;
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Ending, Entry, EntryKind, Launch, Mode, ScratchFolder, paths};
use crate::base::text::join;

const WORKSPACE_MARKS: [&str; 4] = ["MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"];
const RC_FILE: &str = "held.bazelrc";
/// The exit codes of a build that has succeeded, though its tests have failed or there were none.
const BUILT: [i32; 3] = [0, 3, 4];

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

pub struct Builder<'a> {
    command: &'a Command,
    scratch: &'a ScratchFolder,
    folder: PathBuf,
    workspace: PathBuf,
    /// Bazel's default would write the lock file. `error` reads it, and `off` does neither.
    lockfile_mode: &'static str,
    flag_to_ignore_links: Option<OsString>,
}

impl<'a> Builder<'a> {
    pub fn new(command: &'a Command, scratch: &'a ScratchFolder, folder: PathBuf) -> Result<Self> {
        let is_workspace =
            |folder: &&Path| WORKSPACE_MARKS.iter().any(|mark| sys::is_file(folder.join(mark)));
        let Some(workspace) = folder.ancestors().find(is_workspace).map(Path::to_owned) else {
            return Err(Error::Usage(
                "run held audit in a Bazel workspace: no folder here or above has a MODULE.bazel".into(),
            ));
        };
        let lockfile_mode = if sys::is_file(workspace.join("MODULE.bazel.lock")) { "error" } else { "off" };
        let flag_to_ignore_links = flag_to_ignore_links(&workspace, scratch)?;
        Ok(Self { command, scratch, folder, workspace, lockfile_mode, flag_to_ignore_links })
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Gives the exit code if the build has failed. `home` gets the output base, as `out`.
    pub fn build(
        &mut self,
        variation: &Variation,
        home: &Path,
        log: &Path,
        is_second: bool,
    ) -> Result<Option<Ending>> {
        let mut forced = Vec::from_iter(FORCED_FLAGS.map(OsString::from));
        forced.push(flag_with_path("--execution_log_compact_file", log));
        if is_second {
            forced.push(format!("--jobs={}", self.other_jobs()).into());
        }
        if let Some(zone_file) = &variation.zone_file {
            let copy = copy_of_etc(home, zone_file)?;
            forced.push(
                format!("--sandbox_add_mount_pair={}:/etc", copy.to_string_lossy().replace(':', "\\:"))
                    .into(),
            );
        }
        loop {
            let words = self.words(home, &forced)?;
            let keeps_messages = self.lockfile_mode == "error";
            let ending =
                sys::run_to_end(&Launch { keeps_messages, ..variation.launch(&words, &self.folder) })?;
            if ending.code.is_some_and(|code| BUILT.contains(&code)) {
                return Ok(None);
            }
            if !keeps_messages || !ending.messages.contains("--lockfile_mode=update") {
                return Ok(Some(ending));
            }
            sys::eprint(
                "held: MODULE.bazel.lock is out of date, so held leaves it alone and builds without it\n",
            );
            self.lockfile_mode = "off";
        }
    }

    /// The first build has as many jobs as the user asks for.
    fn other_jobs(&self) -> usize {
        let asked = self.command.value_of(&["--jobs", "-j"]).and_then(|jobs| jobs.parse().ok());
        match asked.unwrap_or_else(sys::core_count) {
            0 | 1 => 2,
            jobs => jobs - 1,
        }
    }

    fn words(&self, home: &Path, forced: &[OsString]) -> Result<Vec<OsString>> {
        let Command { program, startup_options, verb, options, rest, .. } = self.command;
        let mut weak = WEAK_FLAGS.to_vec();
        // Bazel would otherwise make the file.
        if !sys::is_file(self.workspace.join("MODULE.bazel")) {
            weak.push("--noenable_bzlmod");
        }
        // Bazel does not see the terminal while held reads its messages.
        if sys::stderr_is_terminal() {
            weak.extend(["--color=yes", "--curses=yes"]);
        }

        let mut words = program.clone();
        let reads_rc_files = !startup_options.iter().any(|option| option == "--ignore_all_rc_files");
        if reads_rc_files {
            // A line that starts with `always` yields to every other, so a zone that the user has fixed stays so.
            self.scratch.write(RC_FILE, format!("always {}\n", weak.join(" ")).as_bytes(), Mode::Data)?;
            words.push(flag_with_path("--bazelrc", &self.scratch.path().join(RC_FILE)));
        }
        words.extend_from_slice(startup_options);
        words.push(flag_with_path("--output_base", &home.join("out")));
        // The server then ends by itself even if held is killed.
        words.push("--max_idle_secs=15".into());
        words.push(verb.clone());
        if !reads_rc_files {
            words.extend(weak.iter().map(OsString::from));
        }
        words.extend(self.flag_to_ignore_links.clone());
        words.extend_from_slice(options);
        words.extend_from_slice(forced);
        words.push(format!("--lockfile_mode={}", self.lockfile_mode).into());
        words.extend_from_slice(rest);
        Ok(words)
    }
}

/// Keeps `//...` out of the links to the user's own outputs, as `--symlink_prefix=dist/` makes them.
///
/// Bazel passes over those at the top of the workspace, but over deeper ones only if they lead to its own output base.
/// It takes the first `.bazelignore` on its package path, so this gives it one that has those links too.
fn flag_to_ignore_links(workspace: &Path, scratch: &ScratchFolder) -> Result<Option<OsString>> {
    const DEEPEST: usize = 3;
    let mut ignored = Vec::new();
    // A folder that cannot be listed is for Bazel to complain of, if it is not ignored.
    for entry in sys::walk(workspace, |path| path.iter().count() <= DEEPEST).unwrap_or_default() {
        if let EntryKind::Link(target) = &entry.kind
            && entry.path.iter().count() > 1
            && target.iter().any(|step| step == "execroot")
            && sys::is_folder(target)
        {
            ignored.extend_from_slice(&join!(paths::of_path(&entry.path), "\n"));
        }
    }
    if ignored.is_empty() {
        return Ok(None);
    }
    let own = workspace.join(".bazelignore");
    ignored.extend(
        sys::peek(&own).map_err(Error::io("read", own.display()))?.iter().flat_map(|lines| lines.iter()),
    );
    scratch.write("overlay/.bazelignore", &ignored, Mode::Data)?;
    let mut flag = flag_with_path("--package_path", &scratch.path().join("overlay"));
    flag.push(":%workspace%");
    Ok(Some(flag))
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
