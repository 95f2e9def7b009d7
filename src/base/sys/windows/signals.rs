//! Ctrl-C and its kind. Windows calls their handler on a thread of its own.

use std::io::{self, PipeWriter, Write};
use std::os::windows::io::AsRawHandle;
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};
use windows_sys::core::BOOL;

pub fn catch_requests_to_end(handler: fn(i32)) {
    static HANDLER: OnceLock<fn(i32)> = OnceLock::new();

    unsafe extern "system" fn on_event(_event: u32) -> BOOL {
        if let Some(handler) = HANDLER.get() {
            handler(STATUS_CONTROL_C_EXIT);
        }
        // When a console closes, the process ends as soon as this returns.
        wait_forever()
    }

    if HANDLER.set(handler).is_ok() {
        // SAFETY: a function lasts as long as the process.
        unsafe { SetConsoleCtrlHandler(Some(on_event), 1) };
    }
}

/// Windows lets no program shorten a file that is mapped.
pub fn catch_missing_pages(_handler: fn(usize)) {}

/// On Windows, the number of a request is the status with which it ends a process.
pub fn die_of(request: i32) -> ! {
    terminate(request as u32)
}

/// Ends the process, and runs no exit handler.
pub(super) fn terminate(status: u32) -> ! {
    // SAFETY: it only ends the process.
    unsafe { TerminateProcess(GetCurrentProcess(), status) };
    wait_forever()
}

pub fn wake(mut pipe: &PipeWriter) {
    let _ = pipe.write_all(&[0]);
}

pub fn eprint_unbuffered(message: &str) {
    let stream = io::stderr().as_raw_handle();
    let mut written = 0;
    // SAFETY: it reads only `message`, and writes only `written`.
    unsafe { WriteFile(stream, message.as_ptr(), message.len() as u32, &mut written, std::ptr::null_mut()) };
}

pub fn wait_forever() -> ! {
    loop {
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
}
