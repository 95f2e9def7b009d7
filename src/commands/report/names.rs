//! Demangles the names that hold a mangled one: that of a versioned symbol, and that of a function's own section.

use crate::base::diag::demangle;
use crate::base::text::ByteSlice;

pub fn readable(name: &[u8]) -> String {
    if let Some(section) = name.strip_prefix(b"(").and_then(|rest| rest.strip_suffix(b")"))
        && let Some(start) = [&b"._Z"[..], b"._R"].iter().find_map(|mark| section.find(mark))
    {
        let (kind, symbol) = (&section[..start], &section[start + 1..]);
        let demangled = demangle(symbol);
        if demangled.as_bytes() != symbol {
            return format!("({} of {demangled})", kind.as_bstr());
        }
    }
    match name.find_byte(b'@').filter(|_| name.starts_with(b"_")) {
        Some(at) => format!("{}{}", demangle(&name[..at]), name[at..].as_bstr()),
        None => demangle(name),
    }
}
