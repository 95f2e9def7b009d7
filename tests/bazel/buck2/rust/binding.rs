use std::ffi::{CStr, c_char, c_int};

unsafe extern "C" {
    fn parse_or_zero(text: *const c_char) -> c_int;
}

/// ```
/// assert_eq!(binding::parse(c"none"), 0);
/// ```
pub fn parse(text: &CStr) -> i32 {
    // SAFETY: the text ends in a NUL, and the function lets no exception out.
    unsafe { parse_or_zero(text.as_ptr()) }
}

#[unsafe(no_mangle)]
pub extern "C" fn parse_in_rust() -> c_int {
    parse(c"7")
}
