//! The choices that flags make.

use crate::base::text::Text;
use crate::input::InputState;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Machine {
    X86_64,
    AArch64,
}

#[derive(Clone, Copy)]
pub struct InputSpec<'a> {
    pub source: Source<'a>,
    pub state: InputState,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source<'a> {
    Path(Text<'a>),
    /// What follows `-l`.
    Library(Text<'a>),
    Script(Text<'a>),
    /// What follows `--defsym`. It keeps its place among the scripts.
    Assignment(Text<'a>),
}

/// Which definitions in a shared library bind to the library itself.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Symbolic {
    #[default]
    None,
    NonWeakFunctions,
    Functions,
    NonWeak,
    All,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Paging {
    #[default]
    Demand,
    /// `-n`: segments are not aligned to pages.
    None,
    /// `-N`: as `-n`, and text is writable.
    NoneAndWritable,
}

/// Which segments get pages of the file to themselves.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Separation {
    #[default]
    None,
    Code,
    All,
}

/// Whether code may run on the stack.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stack {
    /// It may not, and an object that asks for it is an error.
    #[default]
    Unspecified,
    Executable,
    NotExecutable,
    AsObjectsAsk,
}

/// What to say about a section that a script does not place.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Orphans {
    #[default]
    Place,
    Discard,
    Report(Severity),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SortSections {
    Name,
    Alignment,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum HashStyle {
    Sysv,
    Gnu,
    #[default]
    Both,
}

/// Which local symbols stay out of the symbol table.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Discard {
    None,
    /// The `.L` labels that an assembler keeps only for the sake of merged sections.
    #[default]
    MergeLabels,
    Labels,
    All,
}

/// A format and its level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Zlib(u8),
    Zstd(u8),
}

impl Compression {
    pub const ZLIB: Self = Self::Zlib(2);
    pub const ZSTD: Self = Self::Zstd(3);
}
