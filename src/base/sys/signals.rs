//! What happens between a signal that asks the process to end, and its end.
//!
//! A plain link has nothing to clean up, so it has no handler until it names its files. Whatever starts a program or
//! makes a temporary file first starts a thread that waits for such a signal, since a handler itself may do next to
//! nothing. That thread ends the programs and removes the files, and the process then dies of the same signal.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::fs;
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use super::descendants::Descendants;

const ENDING_SIGNALS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// The signal that has arrived, or zero.
static CAUGHT: AtomicI32 = AtomicI32::new(0);
/// The number of [`Delay`]s.
static DELAYS: AtomicUsize = AtomicUsize::new(0);
/// The pipe that wakes the waiting thread, or -1 while there is none.
static WAKE_UP: AtomicI32 = AtomicI32::new(-1);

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
        INSTALL.call_once(install_handlers);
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
            WAKE_UP.store(writer.into_raw_fd(), SeqCst);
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
    die_of(signal);
}

/// For an exit that runs no destructors.
pub fn remove_temporaries() {
    for leftover in std::mem::take(&mut leftovers().paths).values().rev() {
        leftover.remove();
    }
}

fn install_handlers() {
    for signal in ENDING_SIGNALS {
        // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature for one without SA_SIGINFO.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            // `nohup` and a shell's `&` ask that a signal be ignored.
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = on_signal as *const () as usize;
                action.sa_flags = libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

extern "C" fn on_signal(signal: c_int) {
    if CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst).is_err() {
        return;
    }
    let pipe = WAKE_UP.load(SeqCst);
    if pipe >= 0 {
        // SAFETY: the pipe is never closed, and `write` is allowed in a signal handler.
        unsafe { libc::write(pipe, [0u8].as_ptr().cast(), 1) };
    } else if DELAYS.load(SeqCst) == 0 {
        die_of(signal);
    }
}

fn die_of(signal: c_int) -> ! {
    // SAFETY: all zeros is an empty set, and every call here is allowed in a signal handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
        libc::raise(signal);
        // The first process of a container does not die of its own signal.
        libc::_exit(128 + signal)
    }
}

pub(super) fn remove(path: &Path) {
    /// Another thread may still be adding files to a folder.
    const ATTEMPTS: usize = 100;
    for _ in 0..ATTEMPTS {
        match fs::remove_dir_all(path).map_err(|error| error.kind()) {
            Err(io::ErrorKind::DirectoryNotEmpty) => {}
            Err(io::ErrorKind::NotADirectory) => return drop(fs::remove_file(path)),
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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cleanup {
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
    /// Has `make` create it in `folder`, under a random name.
    pub fn create<T>(
        folder: &Path,
        cleanup: Cleanup,
        make: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let _delay = if cleanup == Cleanup::OnSignal { Delay::start_watching()? } else { Delay::start() };
        let path = folder.join(format!(".held{}", hex::encode(&super::random_bytes()?[..8])));
        let made = make(&path)?;
        Ok((made, Self::register(Leftover { path, only_if_empty: false })))
    }

    /// Makes the folder `path`, which is removed only if it is empty.
    pub fn parent_folder(path: &Path) -> io::Result<Self> {
        let _delay = Delay::start_watching()?;
        fs::create_dir(path)?;
        Ok(Self::register(Leftover { path: path.to_owned(), only_if_empty: true }))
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
