//! This process: where it came from, its console, and how it ends.

use std::borrow::Cow;
use std::ffi::c_int;
use std::io::{self, IsTerminal};
use std::os::windows::io::AsRawHandle;
use std::process::Command;

use object::{LittleEndian as LE, pe};
use windows_sys::Win32::Security::Authentication::Identity::RtlGenRandom;
use windows_sys::Win32::System::Console::{
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, SetConsoleMode,
};
use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;

use super::signals;
pub use crate::base::sys::elsewhere::{load_function, path_of_invocation, restrict};
use crate::base::text::ByteSlice;

pub const TEMPORARY_FOLDER_VARIABLE: &str = "TMP";

pub fn fill_at_random(bytes: &mut [u8; 16]) -> io::Result<()> {
    // SAFETY: it writes only those bytes.
    if unsafe { RtlGenRandom(bytes.as_mut_ptr().cast(), bytes.len() as u32) } {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// No process can become another, so this one waits for `command`, and ends as that did.
pub fn replace_with(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

pub fn at_exit(handler: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    atexit(handler);
}

pub fn fail_at_once() -> ! {
    signals::terminate(1)
}

/// The main thread has what its linker chose, which is 1 or 2 MiB.
pub fn with_main_stack<R: Send>(main: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| {
        let Ok(thread) = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, main) else {
            signals::eprint_unbuffered("held: error: out of memory\n");
            fail_at_once()
        };
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A console obeys escape sequences once it is told to.
pub fn stderr_is_terminal() -> bool {
    let console = io::stderr().as_raw_handle();
    let mut mode = 0;
    // SAFETY: both calls fail for a handle that is no console's.
    unsafe {
        GetConsoleMode(console, &mut mode) != 0
            && SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0
    }
}

/// A console takes only Unicode.
pub fn printable(text: &[u8]) -> Cow<'_, [u8]> {
    if io::stdout().is_terminal() {
        text.to_str_lossy().into_owned().into_bytes().into()
    } else {
        text.into()
    }
}

/// The GUID in the debug directory of held's own image. It is read from memory, since a link opens no file but its inputs.
pub fn own_build_id() -> Option<&'static [u8]> {
    const SIGNATURE_SIZE: usize = 4;
    const GUID_SIZE: usize = 16;
    // SAFETY: the loader has checked these headers, and keeps the whole image mapped.
    unsafe {
        let image = GetModuleHandleW(std::ptr::null()).cast::<u8>();
        let at = |offset: u32| image.add(offset as usize);
        let dos_header = &*image.cast::<pe::ImageDosHeader>();
        let headers = at(dos_header.e_lfanew.get(LE)).cast::<pe::ImageNtHeaders64>();
        let directory =
            &*headers.add(1).cast::<pe::ImageDataDirectory>().add(pe::IMAGE_DIRECTORY_ENTRY_DEBUG);
        let first = at(directory.virtual_address.get(LE)).cast::<pe::ImageDebugDirectory>();
        let count = directory.size.get(LE) as usize / size_of::<pe::ImageDebugDirectory>();
        for entry in std::slice::from_raw_parts(first, count) {
            if entry.typ.get(LE) == pe::IMAGE_DEBUG_TYPE_CODEVIEW {
                let record = at(entry.address_of_raw_data.get(LE));
                return Some(std::slice::from_raw_parts(record.add(SIGNATURE_SIZE), GUID_SIZE));
            }
        }
    }
    None
}
