//! What macOS tells a process of itself.

use std::ffi::c_void;
use std::io;

pub use crate::base::sys::elsewhere::{load_function, path_of_invocation, restrict};

pub fn fill_at_random(bytes: &mut [u8; 16]) -> io::Result<()> {
    // SAFETY: it writes only those bytes.
    unsafe { libc::arc4random_buf(bytes.as_mut_ptr().cast(), bytes.len()) };
    Ok(())
}

/// The UUID of held's own executable. It is read from memory, since a link opens no file but its inputs.
pub fn own_build_id() -> Option<&'static [u8]> {
    const LC_UUID: u32 = 0x1b;
    const HEADER_WORDS: usize = 8;
    const WORD_OF_COUNT: usize = 4;
    unsafe extern "C" {
        fn _NSGetMachExecuteHeader() -> *const c_void;
    }
    // SAFETY: the header and its load commands stay mapped, and each command starts with its kind and its size.
    unsafe {
        let header = _NSGetMachExecuteHeader().cast::<u32>();
        let mut command = header.add(HEADER_WORDS);
        for _ in 0..*header.add(WORD_OF_COUNT) {
            if *command == LC_UUID {
                return Some(std::slice::from_raw_parts(command.add(2).cast(), 16));
            }
            command = command.byte_add(*command.add(1) as usize);
        }
    }
    None
}
