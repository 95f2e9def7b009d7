//! The names that a report shows.

use serde::{Deserialize, Serialize};

use crate::base::par;
use crate::base::text::ByteSlice;
use crate::demangle::demangle;

#[derive(Clone, Serialize, Deserialize)]
pub struct Name {
    pub name: String,
    /// The mangled name, if it differs from `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    mangled: Option<String>,
}

impl Name {
    pub fn new(mangled: &[u8]) -> Self {
        let name = readable(mangled);
        let mangled = String::from_utf8_lossy(mangled);
        let mangled = if mangled == name { None } else { Some(mangled.into()) };
        Self { name, mangled }
    }

    pub fn mangled(&self) -> &str {
        self.mangled.as_ref().unwrap_or(&self.name)
    }

    /// Whether it stands for bytes that no symbol covers.
    pub fn is_unnamed(&self) -> bool {
        self.mangled().starts_with('(')
    }
}

/// Makes `libz.a(util.o) #2` of the second `libz.a(util.o)`.
pub fn number_repeats<'a>(names: impl Iterator<Item = &'a mut String>) {
    let mut counts = par::Map::<String, usize>::default();
    for name in names {
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            *name = format!("{name} #{count}");
        }
    }
}

/// Also demangles the names that hold a mangled one: that of a versioned symbol, and that of a function's own section.
fn readable(name: &[u8]) -> String {
    if let Some(section) = name.strip_prefix(b"(").and_then(|rest| rest.strip_suffix(b")"))
        && let Some(start) = [&b"._Z"[..], b"._R"].iter().find_map(|mark| section.find(mark))
    {
        let kind = &section[..start];
        let symbol = &section[start + 1..];
        let demangled = demangle(symbol);
        if demangled.as_bytes() != symbol {
            return format!("({} of {demangled})", kind.as_bstr());
        }
    }
    if name.starts_with(b"_")
        && let Some(at) = name.find_byte(b'@')
    {
        return format!("{}{}", demangle(&name[..at]), name[at..].as_bstr());
    }
    demangle(name)
}
