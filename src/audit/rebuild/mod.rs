//! Runs a user's build twice, from nothing, and compares the two.

mod bazel;
mod buck2;
mod command;
mod variation;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::command::Command;
use self::variation::Variation;
use super::bazel::{Logs, OwnBuilds, execution_root};
use super::findings::Audit;
use super::log_file::{BuildSystem, LogFile};
use super::today::Today;
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Ending, ScratchFolder};

/// A zip records times in steps of two seconds, so the builds lie at least that far apart.
const PAUSE: Duration = Duration::from_secs(2);

/// With `keeps_builds`, the folder that holds both stays, also after a failure.
pub fn build_twice(words: &[OsString], keeps_builds: bool) -> Result<Audit> {
    let command = Command::parse(words)?;
    let folder = sys::working_directory().map_err(Error::io("find", "the working directory"))?;
    let scratch = ScratchFolder::for_builds()?;
    let builds = Builds { variations: variation::choose(), scratch: &scratch };
    let outcome = match command.system {
        BuildSystem::Bazel => builds.with_bazel(&command, folder),
        BuildSystem::Buck2 => builds.with_buck2(&command, folder),
    };
    let has_language = !builds.variations[1].locale.starts_with("C.");
    if keeps_builds {
        sys::eprint(&format!("held: the builds and their logs are in {}\n", scratch.keep().display()));
    } else {
        sys::eprint("held: removing the builds\n");
    }
    let mut audit = outcome?;
    if !has_language {
        let note =
            "no locale with a language is installed, so only the encoding was varied, not the order of words";
        audit.notes.push(note.into());
    }
    Ok(audit)
}

struct Builds<'a> {
    variations: [Variation; 2],
    scratch: &'a ScratchFolder,
}

impl Builds<'_> {
    fn homes(&self) -> [PathBuf; 2] {
        self.variations.each_ref().map(|variation| self.scratch.path().join(variation.folder))
    }

    /// `build` gets the index of a build and the path for its log, and gives its ending if it has failed.
    fn run(
        &self,
        log_names: [&str; 2],
        mut build: impl FnMut(usize, &Path) -> Result<Option<Ending>>,
    ) -> Result<([LogFile; 2], Today)> {
        let logs = log_names.map(|name| self.scratch.path().join(name));
        let start = sys::seconds_since_1970();
        for (index, side) in ["A", "B"].into_iter().enumerate() {
            if index > 0 {
                std::thread::sleep(PAUSE);
            }
            sys::eprint(&format!(
                "held: build {} of 2 ({side}), with {}\n",
                index + 1,
                self.variations[index].describe()
            ));
            if let Some(ending) = build(index, &logs[index])? {
                let how = ending.code.map_or("by a signal".into(), |code| format!("with exit code {code}"));
                let hint = if index > 0 {
                    ", though the first passed; its locale or its time zone may be why"
                } else {
                    ""
                };
                return Err(Error::Usage(format!("build {} of 2 failed {how}{hint}", index + 1)));
            }
        }
        sys::eprint("held: comparing\n");
        let today = Today::new(start, sys::seconds_since_1970());
        Ok(([LogFile::open(&logs[0])?, LogFile::open(&logs[1])?], today))
    }

    fn with_bazel(&self, command: &Command, folder: PathBuf) -> Result<Audit> {
        let homes = self.homes();
        let mut builder = bazel::Builder::new(command, self.scratch, folder)?;
        let (files, today) = self.run(["first.log", "second.log"], |index, log| {
            builder.build(&self.variations[index], &homes[index], log, index > 0)
        })?;
        let output_bases = homes.map(|home| home.join("out"));
        let [Some(first), Some(second)] = output_bases.each_ref().map(|base| execution_root(base)) else {
            return Err(Error::Usage("the build made nothing, so there is nothing to compare".into()));
        };
        let [old, new] = self.variations.each_ref().map(Variation::variables);
        let varied = old
            .into_iter()
            .zip(new)
            .map(|(old, new)| [old, new].map(|(name, value)| format!("{name}={value}")));
        let own = OwnBuilds {
            workspace: builder.workspace().to_owned(),
            execution_roots: [first, second],
            varied: varied.collect(),
            has_zoned_sandbox: self.variations.iter().all(|variation| variation.zone_file.is_some()),
            today,
        };
        let places = [&output_bases[..], &[builder.workspace().to_owned()]].concat();
        super::bazel::compare(&Logs::read(files)?, &places, Some(&own))
    }

    fn with_buck2(&self, command: &Command, folder: PathBuf) -> Result<Audit> {
        let copies = self.homes();
        let builder = buck2::Builder::new(command, self.scratch.path(), folder)?;
        // Buck2 chooses a log's format by its name.
        let (files, today) = self.run(["first.pb.zst", "second.pb.zst"], |index, log| {
            builder.build(&self.variations[index], &copies[index], log, self.scratch.path())
        })?;
        let mut logs = super::buck2::read_both(files)?;
        for (actions, copy) in logs.iter_mut().zip(&copies) {
            super::buck2::add_unhashed_traits(actions, copy)?;
        }
        super::buck2::compare(&logs, &copies, Some(&today))
    }
}
