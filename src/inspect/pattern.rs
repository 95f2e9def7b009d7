//! Finds symbols by the names that people know them by.

use crate::base::glob::Glob;
use crate::base::text::BStr;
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
        let by_glob = |name: &[u8]| self.globs.iter().any(|glob| glob.matches(name));
        let by_source_name = |name: String| {
            let mut rests = self.texts.iter().filter_map(|text| name.as_bytes().strip_prefix(&***text));
            rests.any(|rest| rest.is_empty() || rest.starts_with(b"(") || rest.starts_with(b"[abi:"))
                || by_glob(name.as_bytes())
        };
        !name.is_empty()
            && (by_glob(name)
                || self.demangles
                    && (by_source_name(demangle(name)) || demangle_name(name).is_some_and(by_source_name)))
    }
}
