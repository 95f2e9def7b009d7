//! Ends the programs that this process has started, and those that they have started in turn.
//!
//! They stay in held's own process group, so that a terminal or a build tool reaches them as it reaches held. So they
//! have to be found one by one, in the system's table of processes.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

use super::system::process_table::{adopt_orphans, running_processes};

/// How long a program has to remove its own temporary files.
const GRACE: Duration = Duration::from_secs(1);
/// Not even SIGKILL ends a process that waits for a dead file server.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Descendants {
    /// The children of a shell that became held by `exec`, such as the reader of `2> >(tee log)`.
    inherited: BTreeSet<i32>,
}

impl Descendants {
    /// Takes note of the children that are not held's to end.
    pub fn from_now_on() -> Self {
        adopt_orphans();
        let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let mut descendants = Self { inherited: BTreeSet::new() };
        let has_children = process::waitid(WaitId::All, only_look).is_ok();
        if has_children {
            descendants.inherited.extend(descendants.running());
        }
        descendants
    }

    /// Asks each to end, kills those that take too long, and waits for them.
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

    /// The ids of the descendants that have not ended. A parent comes before its children.
    fn running(&self) -> Vec<i32> {
        let own = process::getpid().as_raw_nonzero().get();
        let processes = running_processes();
        let mut family = vec![own];
        let mut next = 0;
        while let Some(&member) = family.get(next) {
            for &(pid, parent) in &processes {
                if parent == member && !self.inherited.contains(&pid) && !family.contains(&pid) {
                    family.push(pid);
                }
            }
            next += 1;
        }
        family.split_off(1)
    }
}
