//! Whose each byte of an output is. `held report` adds these up.

use std::borrow::Cow;

pub struct Sizes<'a> {
    /// The names of the output's sections, and last a name for what is in none.
    pub sections: Vec<String>,
    pub sources: Vec<Source>,
    /// Their sizes add up to the file's.
    pub contributions: Vec<Contribution<'a>>,
}

/// An input file, or a member of one.
pub struct Source {
    pub path: String,
    /// With the member's name.
    pub name: String,
    pub kind: SourceKind,
    /// It gave the program code or data, or as a library, a symbol.
    pub is_used: bool,
    pub collected: u64,
    pub folded: u64,
}

pub enum SourceKind {
    Object,
    Archive,
    SharedLibrary,
}

/// A symbol, or in parentheses what no symbol covers. The numbers are places in the lists of [`Sizes`].
#[derive(Default)]
pub struct Contribution<'a> {
    pub name: Cow<'a, [u8]>,
    /// `None` for the linker.
    pub source: Option<usize>,
    pub section: usize,
    /// In the file: zero for what was folded, and for `.bss`.
    pub size: u64,
    pub kept_by: Option<usize>,
    pub root: Option<&'static str>,
    pub folded_into: Option<usize>,
}
