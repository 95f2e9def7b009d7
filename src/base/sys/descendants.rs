//! Ends the programs that this process has started, and those that they have started in turn.
//!
//! They stay in held's own process group, so that a terminal or a build tool reaches them as it reaches held. So they
//! have to be found one by one, in `/proc`.

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

use crate::base::text::ByteSlice;

/// How long a program has to remove its own temporary files.
const GRACE: Duration = Duration::from_secs(1);
/// Not even SIGKILL ends a process that waits for a dead file server.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Descendants {
    /// Those of a shell that became held by `exec`, such as the reader of `2> >(tee log)`.
    inherited: BTreeSet<i32>,
}

impl Descendants {
    pub fn from_now_on() -> Self {
        // A process whose parent has ended then becomes a child of this one, and can still be found.
        let _ = process::set_child_subreaper(Some(process::getpid()));
        let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let mut descendants = Self { inherited: BTreeSet::new() };
        if process::waitid(WaitId::All, only_look).is_ok() {
            descendants.inherited.extend(descendants.running());
        }
        descendants
    }

    pub fn end(&self) {
        let start = Instant::now();
        let mut asked = BTreeSet::new();
        while start.elapsed() < PATIENCE {
            let running = self.running();
            if running.is_empty() {
                return;
            }
            for pid in running.into_iter().filter_map(Pid::from_raw) {
                if start.elapsed() > GRACE {
                    let _ = process::kill_process(pid, Signal::KILL);
                } else if asked.insert(pid.as_raw_nonzero()) {
                    let _ = process::kill_process(pid, Signal::TERM);
                }
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// A parent comes before its children.
    fn running(&self) -> Vec<i32> {
        let own = process::getpid().as_raw_nonzero().get();
        // The `/proc` of another PID namespace has other processes under the same numbers.
        if fs::read_link("/proc/self").ok() != Some(own.to_string().into()) {
            return Vec::new();
        }
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let parents: Vec<(i32, i32)> = pids.filter_map(|pid| Some((pid, parent_if_running(pid)?))).collect();
        let mut family = vec![own];
        let mut next = 0;
        while let Some(&member) = family.get(next) {
            for &(pid, parent) in &parents {
                if parent == member && !self.inherited.contains(&pid) && !family.contains(&pid) {
                    family.push(pid);
                }
            }
            next += 1;
        }
        family.split_off(1)
    }
}

fn parent_if_running(pid: i32) -> Option<i32> {
    // The line reads `PID (NAME) STATE PARENT ...`, and the name may hold any character.
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = line.rsplit_once_str(")")?.1.to_str().ok()?.split_whitespace();
    if fields.next()? == "Z" {
        return None;
    }
    fields.next()?.parse().ok()
}
