//! Signals. A handler interrupts a thread anywhere, so it may neither allocate nor lock.

use std::ffi::{c_int, c_void};
use std::io::PipeWriter;
use std::os::fd::AsRawFd;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// From now on, each request to end the process calls `handler` with a number that is not zero.
///
/// Only the first call has an effect.
pub fn catch_requests_to_end(handler: fn(i32)) {
    const ENDING_SIGNALS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
    static HANDLER: OnceLock<fn(i32)> = OnceLock::new();

    extern "C" fn on_signal(signal: c_int) {
        if let Some(handler) = HANDLER.get() {
            handler(signal);
        }
    }

    if HANDLER.set(handler).is_err() {
        return;
    }
    for signal in ENDING_SIGNALS {
        // SAFETY: all zeros is a valid `sigaction`, and `on_signal` has the signature for one without SA_SIGINFO.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, null(), &mut action);
            // `nohup` and a shell's `&` ask that a signal be ignored.
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = on_signal as *const () as usize;
                action.sa_flags = libc::SA_RESTART;
                libc::sigaction(signal, &action, null_mut());
            }
        }
    }
}

/// From now on, reading a page that a mapped file no longer has calls `handler` with the address.
/// If the handler returns, the process dies of the fault.
///
/// Only the first call has an effect.
pub fn catch_missing_pages(handler: fn(usize)) {
    static HANDLER: OnceLock<fn(usize)> = OnceLock::new();

    extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        if let Some(handler) = HANDLER.get() {
            // SAFETY: the kernel passes a valid `info`.
            handler(unsafe { (*info).si_addr().addr() });
        }
        // SAFETY: both calls are allowed in a signal handler.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }

    if HANDLER.set(handler).is_err() {
        return;
    }
    // SAFETY: all zeros is a valid `sigaction`, and `on_bus_error` has the signature for SA_SIGINFO.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, null_mut());
    }
}

/// Ends the process as `signal` would have without a handler. A handler may call this.
pub fn die_of(signal: i32) -> ! {
    // SAFETY: all zeros is an empty set, and every call here is allowed in a signal handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_SETMASK, &std::mem::zeroed(), null_mut());
        libc::raise(signal);
        // The first process of a container does not die of its own signal.
        libc::_exit(128 + signal)
    }
}

/// Writes one byte, to wake the thread that reads `pipe`. A handler may call this.
pub fn wake(pipe: &PipeWriter) {
    // SAFETY: `write` reads only that byte, and is allowed in a signal handler.
    unsafe { libc::write(pipe.as_raw_fd(), [0u8].as_ptr().cast(), 1) };
}

/// Writes to standard error. A handler may call this.
pub fn eprint_unbuffered(message: &str) {
    // SAFETY: `write` reads only `message`, and is allowed in a signal handler.
    unsafe { libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len()) };
}

/// Stops this thread until another ends the process. A handler may call this.
pub fn wait_forever() -> ! {
    loop {
        // SAFETY: `pause` touches no memory, and is allowed in a signal handler.
        unsafe { libc::pause() };
    }
}
