//! Finds symbols by the names that people know them by.

use crate::base::glob::Glob;
use crate::base::text::{BStr, ByteSlice};
use crate::demangle::{demangle, demangle_name};

/// Names or globs, mangled or not.
pub struct Pattern<'a> {
    texts: &'a [&'a BStr],
    globs: Vec<Glob>,
    /// Demangling is slow, and of no use if every text is mangled.
    demangles: bool,
}

impl<'a> Pattern<'a> {
    pub fn new(texts: &'a [&'a BStr]) -> Self {
        let demangles = !texts.iter().all(|text| text.starts_with(b"_Z") || text.starts_with(b"_R"));
        Self { texts, globs: texts.iter().map(Glob::new).collect(), demangles }
    }

    /// `operator[]` and `f(char*)` are also taken as they stand, and parameters may be left out.
    pub fn matches(&self, name: &[u8]) -> bool {
        if name.is_empty() {
            return false;
        }
        if self.matches_glob(name) {
            return true;
        }
        if !self.demangles {
            return false;
        }
        self.matches_source_name(&demangle(name))
            || demangle_name(name).is_some_and(|name| self.matches_source_name(&name))
    }

    fn matches_glob(&self, name: &[u8]) -> bool {
        self.globs.iter().any(|glob| glob.matches(name))
    }

    fn matches_source_name(&self, name: &str) -> bool {
        for text in self.texts {
            if let Some(rest) = name.as_bytes().strip_prefix(text.as_bytes())
                && (rest.is_empty() || rest.starts_with(b"(") || rest.starts_with(b"[abi:"))
            {
                return true;
            }
        }
        self.matches_glob(name.as_bytes())
    }
}
