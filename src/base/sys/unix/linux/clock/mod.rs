//! Sets the clock back for a program and for all that it starts, without any privilege.
//!
//! Linux has no namespace for the date, and a preloaded library would miss static programs, Go, and any program whose
//! environment is cleared. So held has the kernel stop each new program at its first steps, and then changes that
//! program's own copy of the vDSO, from which every language reads the clock.
//!
//! The clock goes back and never forward. A tool that thinks a year has passed empties its user's caches, and a
//! deadline that is a year late hangs a build.

mod listener;
mod supervisor;
mod vdso;

use std::collections::BTreeSet;
use std::io::{self, PipeWriter};
use std::process::{Child, Command};
use std::thread::JoinHandle;

use self::listener::Listener;
use self::supervisor::Supervisor;
use self::vdso::Vdso;
use super::process_table::has_own_proc;
use crate::base::sys::ClockShift;

/// Keeps the clock set back until [`Self::finish`].
pub struct ShiftedClock {
    /// Closing it stops the thread.
    alive: PipeWriter,
    thread: JoinHandle<io::Result<BTreeSet<String>>>,
}

impl ShiftedClock {
    /// The outer error says why this machine cannot set a clock back, and then nothing has been started.
    pub fn spawn(command: &mut Command, shift: ClockShift) -> io::Result<(Self, io::Result<Child>)> {
        if !has_own_proc() {
            return Err(io::Error::other("/proc is that of another PID namespace"));
        }
        let vdso = Vdso::read()?;
        let (stop, alive) = io::pipe()?;
        // A filter stays with its thread for good, so the program is started by one that then ends.
        let mut start = || io::Result::Ok((Listener::install(&supervisor::CALLS)?, command.spawn()));
        let (listener, child) =
            std::thread::scope(|scope| scope.spawn(&mut start).join()).expect("it ran")?;
        let thread = std::thread::spawn(move || Supervisor::new(&listener, &vdso, shift).run(&stop));
        Ok((Self { alive, thread }, child))
    }

    /// Gives the programs that connected to a server. The error says why some other kept the real clock.
    pub fn finish(self) -> io::Result<BTreeSet<String>> {
        drop(self.alive);
        self.thread.join().expect("it ran")
    }
}
