//! Runs a user's build, whose messages the user sees, and ends whatever it leaves running.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{ChildStderr, Command, Stdio};
use std::time::SystemTime;

use super::host;
use super::signals::{self, Delay};
use crate::base::diag::{Error, Result};

pub struct Launch<'a> {
    pub command: &'a [OsString],
    pub folder: &'a Path,
    /// These are added to held's own environment.
    pub variables: Vec<(&'a str, &'a str)>,
    /// Chooses the variables of held's own that it does not get.
    pub is_unset: fn(&str) -> bool,
    pub umask: u32,
    /// How many of held's cores it may use.
    pub cores: usize,
    pub keeps_messages: bool,
}

pub struct Ending {
    /// `None` after a signal.
    pub code: Option<i32>,
    /// The end of its standard error, if that was asked for.
    pub messages: String,
}

/// All that it prints goes to standard error, since standard output is for held's answer.
pub fn run_to_end(launch: &Launch) -> Result<Ending> {
    run(launch).map_err(Error::io("run", launch.command[0].display()))
}

fn run(launch: &Launch) -> io::Result<Ending> {
    let mut command = Command::new(&launch.command[0]);
    command.args(&launch.command[1..]).current_dir(launch.folder).env("PWD", launch.folder);
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(launch.is_unset) {
            command.env_remove(name);
        }
    }
    command.envs(launch.variables.iter().copied()).stdin(Stdio::null()).stdout(io::stderr());
    if launch.keeps_messages {
        command.stderr(Stdio::piped());
    }
    host::process::restrict(&mut command, launch.umask, launch.cores)?;

    let delay = Delay::start_watching()?;
    let mut child = command.spawn()?;
    drop(delay);
    let relay = child.stderr.take().map(|messages| std::thread::spawn(|| relay(messages)));
    let status = child.wait()?;
    signals::end_if_signalled();
    // A server would keep its memory through the next build, and write into a folder that is being removed.
    signals::end_programs();
    let messages = relay.and_then(|thread| thread.join().ok()).unwrap_or_default();
    Ok(Ending { code: status.code(), messages })
}

/// Passes the messages on as they come, and gives the last of them.
fn relay(mut messages: ChildStderr) -> String {
    const MOST_KEPT: usize = 1 << 20;
    let mut kept = Vec::new();
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = messages.read(&mut buffer) {
        let _ = io::stderr().write_all(&buffer[..length]);
        kept.extend_from_slice(&buffer[..length]);
        if kept.len() > 2 * MOST_KEPT {
            kept.drain(..MOST_KEPT);
        }
    }
    String::from_utf8_lossy(&kept).into_owned()
}

pub fn core_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// No link may ask for this.
pub fn seconds_since_1970() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
}
