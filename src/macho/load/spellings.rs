//! A set of files, in which a relative and an absolute path may name the same one.
//!
//! Two paths that only a link makes equal stay apart, since a remote worker may have a copy at each.

use std::path::PathBuf;

use crate::base::par::Map;
use crate::base::sys::{self, paths::as_path};
use crate::base::text::Text;
use crate::input::Files;

#[derive(Default)]
pub struct Spellings<'a>(Map<PathBuf, Vec<Text<'a>>>);

impl<'a> Spellings<'a> {
    pub fn contains(&self, files: &Files, path: Text) -> bool {
        // After a symbolic link, `..` leads elsewhere than the text says.
        let is_same = |&other: &Text| other == path || sys::is_same_file(as_path(other), as_path(path));
        self.0.get(&files.absolute(path)).is_some_and(|others| others.iter().any(is_same))
    }

    /// Gives whether the file is new.
    pub fn insert(&mut self, files: &Files, path: Text<'a>) -> bool {
        let is_new = !self.contains(files, path);
        if is_new {
            self.0.entry(files.absolute(path)).or_default().push(path);
        }
        is_new
    }
}
