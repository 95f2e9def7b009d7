//! Lists of symbols, such as those to export.

use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::glob::Glob;
use crate::base::par::Set;
use crate::base::text::{self, ByteSlice, Text, join};
use crate::input::Files;
use crate::macho::model::names::CLASS_PREFIXES;

#[derive(Default)]
pub struct Patterns<'a> {
    /// An empty list may say something too.
    pub is_given: bool,
    pub names: Set<Text<'a>>,
    globs: Vec<Glob>,
    unread: Vec<Text<'a>>,
}

impl<'a> Patterns<'a> {
    pub fn add(&mut self, pattern: Text<'a>) {
        self.is_given = true;
        if pattern.find_byteset("*?[").is_some() {
            self.globs.push(Glob::new(pattern));
        } else {
            self.names.insert(pattern);
        }
    }

    pub fn add_file(&mut self, path: Text<'a>) {
        self.is_given = true;
        self.unread.push(path);
    }

    pub fn read_files(&mut self, files: &mut Files<'a>, flag: &str) -> Result<()> {
        for path in std::mem::take(&mut self.unread) {
            for (_, line) in lines(files.read_text(path, flag)?) {
                self.add(line);
            }
        }
        Ok(())
    }

    /// Lists from the time of 32-bit Macs name a class as that runtime did. ld64 still reads them.
    pub fn respell_classes(&mut self, arena: &'a Arena) {
        for name in std::mem::take(&mut self.names) {
            if let Some(class) = name.strip_prefix(b".objc_class_name_") {
                self.names.extend(CLASS_PREFIXES.iter().map(|prefix| arena.text(join!(prefix, class))));
            } else if !name.starts_with(b".objc_category_name_") {
                self.names.insert(name);
            }
        }
    }

    pub fn matches(&self, name: Text) -> bool {
        self.is_given && (self.names.contains(name) || self.globs.iter().any(|glob| glob.matches(name)))
    }
}

/// The lines that say something, with their numbers. A `#` starts a comment.
pub fn lines(text: Text<'_>) -> impl Iterator<Item = (usize, Text<'_>)> {
    let without_comments =
        text::lines(text).map(|line| text::trim(&line[..line.find_byte(b'#').unwrap_or(line.len())]));
    (1..).zip(without_comments).filter(|(_, line)| !line.is_empty())
}
