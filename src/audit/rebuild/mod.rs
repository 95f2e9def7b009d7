//! Runs a user's build twice, from nothing and each in its own copy of the project, and compares the two.

mod bazel;
mod buck2;
mod checkout;
mod command;
mod git;
mod variation;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::checkout::Checkout;
use self::command::Command;
use self::variation::Variation;
use super::findings::{Audit, ZONE_UNSEEN};
use super::log_file::{BuildSystem, LogFile};
use crate::analysis::wording;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Ability, ClockShift, Ending, Launch, ScratchFolder};

/// New files have the real time in both builds. A zip records that in steps of two seconds, so the builds lie at least
/// that far apart.
const PAUSE: Duration = Duration::from_secs(2);

const UNSEEN: &str = "so a date in UTC may have gone unseen";

/// With `keeps_builds`, the folder that holds both stays, also after a failure.
pub fn build_twice(words: &[OsString], keeps_builds: bool) -> Result<Audit> {
    sys::require(Ability::BuildingTwice)?;
    let system = Command::parse(words)?.system;
    let folder = sys::working_directory().map_err(Error::io("find", "the working directory"))?;
    let project = match system {
        BuildSystem::Bazel => bazel::workspace(&folder)?,
        BuildSystem::Buck2 => buck2::project(&folder)?,
    };
    if project.parent().is_none() {
        return Err(Error::Usage(
            "held builds in copies of the project, which therefore cannot be all of /".into(),
        ));
    }
    let scratch = ScratchFolder::for_builds()?;
    let _daemon_files = if system == BuildSystem::Buck2 { buck2::daemon_files(scratch.path()) } else { None };
    let variations = variation::choose();
    let checkouts = variations.each_ref().map(|variation| Checkout::new(project, &scratch, variation));
    let builds =
        Builds { words, system, folder: &folder, scratch: &scratch, variations: &variations, checkouts };
    let outcome = builds.run_and_compare();
    if keeps_builds {
        sys::eprint(&format!("held: the builds and their logs are in {}\n", scratch.keep().shown()));
    } else {
        sys::eprint("held: removing the builds\n");
    }
    outcome
}

struct Builds<'a> {
    words: &'a [OsString],
    system: BuildSystem,
    /// Where the user has run held.
    folder: &'a Path,
    scratch: &'a ScratchFolder,
    variations: &'a [Variation; 2],
    checkouts: [Checkout<'a>; 2],
}

impl Builds<'_> {
    fn run_and_compare(&self) -> Result<Audit> {
        let mut notes = Vec::new();
        // Both copies come first, so that the user may go on editing.
        sys::eprint(&format!("held: making two copies of {}\n", self.checkouts[0].original.shown()));
        for checkout in &self.checkouts {
            checkout.create()?;
        }
        let flag = match self.system {
            BuildSystem::Bazel => bazel::flag_to_fetch_anew(
                &self.command(0)?,
                &self.checkouts[0].place_of(self.folder),
                self.scratch,
            ),
            BuildSystem::Buck2 => None,
        };
        let run = |side, clock_shift| self.run(side, flag.clone(), clock_shift);

        let hint = "; if it passes without held, its locale, its time zone or the longer path of its copy may be why";
        self.check(&run(0, None)?, "build 1 of 2 failed", hint)?;
        std::thread::sleep(PAUSE);
        let mut second = run(1, Some(variation::CLOCK_SHIFT))?;
        notes.extend(note_on_clock(&second));
        if !self.has_built(&second) {
            sys::eprint("held: that failed, and the clock may be why\n");
            self.scratch.remove(self.variations[1].folder);
            self.scratch.remove(self.log(1));
            self.checkouts[1].create()?;
            second = run(1, None)?;
            notes =
                vec![format!("B failed with its clock set back and ran again with the real one, {UNSEEN}")];
        }
        let hint = ", though the first passed; its locale, its time zone or its folder may be why";
        self.check(&second, "build 2 of 2 failed", hint)?;
        if self.system == BuildSystem::Buck2 {
            notes.push(format!("only TZ sets the time zone, {ZONE_UNSEEN}"));
        }
        if self.variations[1].locale.starts_with("C.") {
            let note = "so only the encoding was varied, not the order of words";
            notes.push(format!("no locale with a language is installed, {note}"));
        }

        sys::eprint("held: comparing\n");
        let files = [LogFile::open(&self.log(0))?, LogFile::open(&self.log(1))?];
        let mut audit = match self.system {
            BuildSystem::Bazel => bazel::compare(files, &self.checkouts, self.variations, self.scratch)?,
            BuildSystem::Buck2 => buck2::compare(files, &self.checkouts)?,
        };
        self.blame_name_of_copy(&mut audit);
        audit.notes.extend(notes);
        Ok(audit)
    }

    /// A folder's name alone looks like any other word, but held has chosen B's.
    fn blame_name_of_copy(&self, audit: &mut Audit) {
        let name = self.checkouts[1].copy.file_name().unwrap_or_default().shown();
        for cause in audit.roots.iter_mut().flat_map(|root| &mut root.causes) {
            if cause.is_vague() && cause.message.contains(&*name) {
                cause.kind = "path";
                cause.cure = Some("keep the name of the checkout's folder out of the output");
            }
        }
    }

    fn command(&self, side: usize) -> Result<Command> {
        Command::parse(&Vec::from_iter(self.words.iter().map(|word| self.checkouts[side].translate(word))))
    }

    fn run(&self, side: usize, flag: Option<OsString>, clock_shift: Option<ClockShift>) -> Result<Ending> {
        let variation = &self.variations[side];
        let checkout = &self.checkouts[side];
        let mut command = self.command(side)?;
        command.options.extend(flag);
        let log = self.log(side);
        let words = match self.system {
            BuildSystem::Bazel => bazel::prepare(command, checkout, &log, variation, self.scratch)?,
            BuildSystem::Buck2 => buck2::prepare(command, checkout, &log)?,
        };
        let clock = if clock_shift.is_some() { ", and the clock set back" } else { "" };
        let name = ["A", "B"][side];
        sys::eprint(&format!(
            "held: build {} of 2 ({name}), with {}{clock}\n",
            side + 1,
            variation.describe()
        ));
        let inherited =
            sys::environment().into_iter().map(|(name, value)| (name, checkout.translate(&value)));
        let mut variables = variation.environment(inherited);
        if self.system == BuildSystem::Bazel {
            variables.push(bazel::encoding());
        }
        sys::run_to_end(&Launch {
            command: &words,
            folder: &checkout.place_of(self.folder),
            variables,
            umask: variation.umask,
            cores: variation.cores,
            clock_shift,
        })
    }

    fn log(&self, side: usize) -> PathBuf {
        let ending = match self.system {
            BuildSystem::Bazel => bazel::LOG_ENDING,
            BuildSystem::Buck2 => buck2::LOG_ENDING,
        };
        self.scratch.path().join(["first", "second"][side]).with_extension(ending)
    }

    fn has_built(&self, ending: &Ending) -> bool {
        let codes = match self.system {
            BuildSystem::Bazel => bazel::BUILT,
            BuildSystem::Buck2 => &[0],
        };
        ending.code.is_some_and(|code| codes.contains(&code))
    }

    fn check(&self, ending: &Ending, failure: &str, hint: &str) -> Result<()> {
        if self.has_built(ending) {
            return Ok(());
        }
        let how = ending.code.map_or("by a signal".into(), |code| format!("with exit code {code}"));
        Err(Error::Usage(format!("{failure} {how}{hint}")))
    }
}

fn note_on_clock(ending: &Ending) -> Option<String> {
    let mut programs = match &ending.connected {
        Ok(programs) => Vec::from_iter(programs),
        Err(reason) => {
            return Some(format!("B's clock was not set back for every program, {UNSEEN}: {reason}"));
        }
    };
    // A build tool always talks to its own server.
    programs.retain(|name| command::system_of(name.as_ref()).is_none());
    if programs.is_empty() {
        return None;
    }
    Some(format!(
        "{} connected to a server and had the real clock from then on, {UNSEEN}",
        wording::list(&programs)
    ))
}
