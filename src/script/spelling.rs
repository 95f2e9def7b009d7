//! C++ names as `c++filt` spells them, which is what `extern "C++"` patterns are written against.

use crate::diag::demangle;

/// The demangler has its own notation for tables and thunks, such as `{vtable(A)}`.
pub fn binutils_spelling(name: &[u8]) -> String {
    special(name).unwrap_or_else(|| demangle(name))
}

fn special(name: &[u8]) -> Option<String> {
    let (code, rest) = name.strip_prefix(b"_ZT")?.split_first()?;
    // A thunk's name has offsets before its target, each of which ends in `_`.
    let target_after = |offsets: usize| {
        let target = rest.splitn(offsets + 1, |&byte| byte == b'_').nth(offsets)?;
        Some(demangle(&[b"_Z", target].concat()))
    };
    let class = || Some(demangle(&[b"_ZTI", rest].concat()).strip_prefix("typeinfo for ")?.to_owned());
    let (role, subject) = match code {
        b'V' => ("vtable for", class()?),
        b'T' => ("VTT for", class()?),
        b'h' => ("non-virtual thunk to", target_after(1)?),
        b'v' => ("virtual thunk to", target_after(2)?),
        b'c' => {
            let offsets_at = |field| {
                rest.split(|&byte| byte == b'_')
                    .nth(field)
                    .map(|text| 1 + usize::from(text.starts_with(b"v")))
            };
            let first = offsets_at(0)?;
            ("covariant return thunk to", target_after(first + offsets_at(first)?)?)
        }
        _ => return None,
    };
    Some(format!("{role} {subject}"))
}
