//! Runs a user's build, whose messages the user sees, and ends whatever it leaves running.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use super::host;
use super::host::clock::ShiftedClock;
use super::paths::Shown;
use super::signals::{self, Delay};
use crate::base::diag::{Error, Result};

pub struct Launch<'a> {
    pub command: &'a [OsString],
    pub folder: &'a Path,
    /// Its whole environment. Of two variables with one name, the later counts.
    pub variables: Vec<(OsString, OsString)>,
    pub umask: u32,
    /// How many of held's cores it may use.
    pub cores: usize,
    pub clock_shift: Option<ClockShift>,
}

/// Sets the clock back for all the programs of a build, except for those that have connected to a server.
#[derive(Clone, Copy)]
pub struct ClockShift {
    pub seconds: i64,
    /// A program that starts with this variable keeps the real clock.
    #[allow(dead_code, reason = "a host that cannot set a clock back does not read it")]
    pub sparing_variable: &'static str,
}

pub struct Ending {
    /// `None` after a signal.
    pub code: Option<i32>,
    /// The programs that got the real clock by connecting to a server. The error says why others had it all along.
    pub connected: io::Result<BTreeSet<String>>,
}

/// All that it prints goes to standard error, since standard output is for held's answer.
pub fn run_to_end(launch: &Launch) -> Result<Ending> {
    run(launch).map_err(Error::io("run", launch.command[0].shown()))
}

fn run(launch: &Launch) -> io::Result<Ending> {
    let mut command = Command::new(&launch.command[0]);
    command.args(&launch.command[1..]).current_dir(launch.folder);
    command.env_clear().envs(launch.variables.iter().cloned()).env("PWD", launch.folder);
    command.stdin(Stdio::null()).stdout(io::stderr());
    host::process::restrict(&mut command, launch.umask, launch.cores)?;

    let delay = Delay::start_watching()?;
    let (clock, child) = match launch.clock_shift.map(|shift| ShiftedClock::spawn(&mut command, shift)) {
        Some(Ok((clock, child))) => (Ok(Some(clock)), child),
        Some(Err(reason)) => (Err(reason), command.spawn()),
        None => (Ok(None), command.spawn()),
    };
    drop(delay);
    let status = child?.wait()?;
    signals::end_if_signalled();
    // A server would keep its memory through the next build, and write into a folder that is being removed.
    signals::end_programs();
    let connected = clock.and_then(|clock| clock.map_or(Ok(BTreeSet::new()), ShiftedClock::finish));
    Ok(Ending { code: status.code(), connected })
}

/// No link may ask for this.
pub fn environment() -> Vec<(OsString, OsString)> {
    std::env::vars_os().collect()
}

pub fn core_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// No link may ask for this.
pub fn seconds_since_1970() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
}
