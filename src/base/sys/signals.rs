//! What happens between a signal that asks the process to end, and its end.
//!
//! A plain link has nothing to clean up, so it has no handler until it names its files. Whatever starts a program or
//! makes a temporary file first starts a thread that waits for such a signal, since a handler itself may do next to
//! nothing. That thread ends the programs and removes the files, and the process then dies of the same signal.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, PipeWriter, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

use super::host;
use super::host::descendants::Descendants;

/// The signal that has arrived, or zero.
static CAUGHT: AtomicI32 = AtomicI32::new(0);
/// The number of [`Delay`]s.
static DELAYS: AtomicUsize = AtomicUsize::new(0);
/// The pipe that wakes the waiting thread, once there is one.
static WAKE_UP: OnceLock<PipeWriter> = OnceLock::new();

/// What a signal must clean up.
///
/// The thread that cleans up keeps the lock until the process ends, which stops any other that would add to them.
struct Leftovers {
    /// By the order in which they were made.
    paths: BTreeMap<usize, Leftover>,
    /// `None` until the waiting thread has started.
    programs: Option<Descendants>,
}

fn leftovers() -> MutexGuard<'static, Leftovers> {
    static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers { paths: BTreeMap::new(), programs: None });
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While one exists, a signal waits. Nothing that can block for long may be done meanwhile.
pub(super) struct Delay(());

impl Delay {
    pub fn start() -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| host::signals::catch_requests_to_end(on_signal));
        let leftovers = leftovers();
        if DELAYS.fetch_add(1, SeqCst) == 0 {
            end_if_caught(leftovers);
        }
        Self(())
    }

    /// As [`Self::start`], for one who is about to make something that a signal must clean up.
    pub fn start_watching() -> io::Result<Self> {
        let delay = Self::start();
        let mut leftovers = leftovers();
        if leftovers.programs.is_none() {
            let (mut reader, writer) = io::pipe()?;
            std::thread::Builder::new().spawn(move || {
                while reader.read_exact(&mut [0]).is_ok() {
                    end_if_signalled();
                }
            })?;
            leftovers.programs = Some(Descendants::from_now_on());
            WAKE_UP.get_or_init(|| writer);
        }
        Ok(delay)
    }
}

impl Drop for Delay {
    fn drop(&mut self) {
        DELAYS.fetch_sub(1, SeqCst);
        end_if_signalled();
    }
}

/// Does not return after a signal. A program that the signal has ended is then not reported as having failed.
pub fn end_if_signalled() {
    let leftovers = leftovers();
    if DELAYS.load(SeqCst) == 0 {
        end_if_caught(leftovers);
    }
}

fn end_if_caught(leftovers: MutexGuard<Leftovers>) {
    let signal = CAUGHT.load(SeqCst);
    if signal == 0 {
        return;
    }
    // The programs come first, since they write into the folders.
    if let Some(programs) = &leftovers.programs {
        programs.end();
    }
    for leftover in leftovers.paths.values().rev() {
        leftover.remove();
    }
    host::signals::die_of(signal);
}

/// Ends the programs that held has started, and those that they have left running.
pub(super) fn end_programs() {
    if let Some(programs) = &leftovers().programs {
        programs.end();
    }
}

/// Removes every [`Temporary`], for an exit that runs no destructors.
pub fn remove_temporaries() {
    for leftover in std::mem::take(&mut leftovers().paths).values().rev() {
        leftover.remove();
    }
}

/// Runs as a signal handler, so it may neither allocate nor lock.
fn on_signal(signal: i32) {
    let is_first = CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst).is_ok();
    if !is_first {
        return;
    }
    if let Some(pipe) = WAKE_UP.get() {
        host::signals::wake(pipe);
    } else if DELAYS.load(SeqCst) == 0 {
        host::signals::die_of(signal);
    }
}

/// Removes a file, or a folder with all that it holds, if it can.
pub(super) fn remove(path: &Path) {
    /// Another thread may still be adding files to a folder.
    const ATTEMPTS: usize = 100;
    if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return host::files::discard(path);
    }
    let mut has_opened = false;
    for _ in 0..ATTEMPTS {
        match fs::remove_dir_all(path).map_err(|error| error.kind()) {
            Err(ErrorKind::DirectoryNotEmpty) => {}
            Err(ErrorKind::PermissionDenied) if !has_opened => {
                super::tree::open_folders(path);
                has_opened = true;
            }
            _ => return,
        }
    }
}

struct Leftover {
    path: PathBuf,
    /// For a folder in which others may have put files meanwhile.
    only_if_empty: bool,
}

impl Leftover {
    fn remove(&self) {
        if self.only_if_empty {
            let _ = fs::remove_dir(&self.path);
        } else {
            remove(&self.path);
        }
    }
}

/// For temporary names, and for `--build-id=uuid`, the one output that is meant to vary.
pub fn random_bytes() -> io::Result<[u8; 16]> {
    let mut bytes = [0; 16];
    host::process::fill_at_random(&mut bytes)?;
    Ok(bytes)
}

/// How a [`Temporary`] is kept from outliving a signal.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cleanup {
    /// The waiting thread removes it.
    OnSignal,
    /// It lasts no longer than a [`Delay`] of the caller's, so it needs no waiting thread.
    Delayed,
}

/// A file or a folder that is removed when this is dropped, or when a signal ends the process.
pub(super) struct Temporary {
    key: usize,
    path: PathBuf,
}

impl Temporary {
    /// Has `make` create a file or a folder in `folder`, under a random name.
    pub fn create<T>(
        folder: &Path,
        cleanup: Cleanup,
        make: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let _delay = if cleanup == Cleanup::OnSignal { Delay::start_watching()? } else { Delay::start() };
        let path = folder.join(format!(".held{}", hex::encode(&random_bytes()?[..8])));
        let made = make(&path)?;
        Ok((made, Self::register(Leftover { path, only_if_empty: false })))
    }

    /// Makes the folder `path`, which is removed only if it is empty.
    pub fn parent_folder(path: &Path) -> io::Result<Self> {
        let _delay = Delay::start_watching()?;
        fs::create_dir(path)?;
        Ok(Self::register(Leftover { path: path.to_owned(), only_if_empty: true }))
    }

    /// Takes charge of a path at which another program is yet to make something.
    pub fn adopt(path: PathBuf) -> Self {
        Self::register(Leftover { path, only_if_empty: false })
    }

    fn register(leftover: Leftover) -> Self {
        static NEXT_KEY: AtomicUsize = AtomicUsize::new(0);
        let temporary = Self { key: NEXT_KEY.fetch_add(1, SeqCst), path: leftover.path.clone() };
        leftovers().paths.insert(temporary.key, leftover);
        temporary
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes nothing, and gives the path.
    pub fn keep(mut self) -> PathBuf {
        leftovers().paths.remove(&self.key);
        std::mem::take(&mut self.path)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _delay = Delay::start();
        let leftover = leftovers().paths.remove(&self.key);
        if let Some(leftover) = leftover {
            leftover.remove();
        }
    }
}
