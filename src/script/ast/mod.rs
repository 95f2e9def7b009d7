//! A linker script as written, with `INCLUDE`, `OVERLAY` and compound assignments spelled out.

mod expr;

pub use expr::{Binary, Expr, Query, Unary, round_up};

use std::fmt::Display;

use crate::base::diag::Error;
use crate::base::glob::Glob;
use crate::base::text::Text;

pub type Name<'a> = Text<'a>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location<'a> {
    pub file: Text<'a>,
    pub line: usize,
}

impl Location<'_> {
    pub fn error(self, cause: impl Display) -> Error {
        Error::bad_line(self.file, self.line, cause)
    }
}

/// What may stand at the top of a script.
#[derive(Clone, Debug, PartialEq)]
pub enum Command<'a> {
    Input(Vec<InputFile<'a>>),
    Group(Vec<InputFile<'a>>),
    Startup(InputFile<'a>),
    SearchDir(Name<'a>),
    Output(Name<'a>),
    /// The default format, or the little-endian one if three are given.
    OutputFormat(Name<'a>, Location<'a>),
    OutputArch(Name<'a>, Location<'a>),
    Target(Name<'a>, Location<'a>),
    /// Also stands for an `ENTRY` inside `SECTIONS`.
    Entry(Name<'a>),
    Extern(Vec<Name<'a>>),
    Version(Vec<VersionNode<'a>>),
    Memory(Vec<Region<'a>>),
    RegionAlias {
        alias: Name<'a>,
        region: Name<'a>,
        at: Location<'a>,
    },
    NoCrossReferences(NoCrossReferences<'a>),
    Phdrs(Vec<ProgramHeader<'a>>),
    Sections(Sections<'a>),
    Assign(Assignment<'a>),
    Assert(Assertion<'a>),
}

/// Output sections that must not refer to each other. There is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct NoCrossReferences<'a> {
    pub sections: Vec<Name<'a>>,
    /// `NOCROSSREFS_TO`: only references to the first are forbidden.
    pub guards_first_only: bool,
}

/// `NAME { global: ...; local: ...; } PARENT;`
#[derive(Clone, Debug, PartialEq)]
pub struct VersionNode<'a> {
    /// An anonymous node only says what is exported.
    pub name: Option<Name<'a>>,
    pub parents: Vec<Name<'a>>,
    pub globals: Vec<SymbolPattern>,
    pub locals: Vec<SymbolPattern>,
    pub at: Location<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SymbolPattern {
    pub glob: Glob,
    /// The pattern is matched against demangled names.
    pub is_cpp: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InputFile<'a> {
    /// A path, or what follows `-l`.
    pub name: Name<'a>,
    pub is_library: bool,
    pub as_needed: bool,
    pub at: Location<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Region<'a> {
    pub name: Name<'a>,
    /// Letters of `rwxail` in lower case, and `!`, which inverts those after it.
    pub attributes: String,
    pub origin: Expr<'a>,
    pub length: Expr<'a>,
    pub at: Location<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProgramHeader<'a> {
    pub name: Name<'a>,
    /// A name such as `PT_LOAD`, or a number.
    pub kind: Constant<'a>,
    pub has_file_header: bool,
    pub has_program_headers: bool,
    pub load_address: Option<Expr<'a>>,
    pub flags: Option<Expr<'a>>,
    pub at: Location<'a>,
}

/// A constant of the output format, whose names this module does not know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Named(Name<'a>),
    Number(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sections<'a> {
    pub statements: Vec<Statement<'a>>,
    pub insert: Option<Insert<'a>>,
    pub at: Location<'a>,
}

/// Where statements go in the default layout, by the name of an output section.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Insert<'a> {
    After(Name<'a>),
    Before(Name<'a>),
}

/// What may stand in `SECTIONS`.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement<'a> {
    Assign(Assignment<'a>),
    Assert(Assertion<'a>),
    Section(Box<OutputSection<'a>>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment<'a> {
    /// `.` is the location counter.
    pub symbol: Name<'a>,
    pub value: Expr<'a>,
    /// The assignment takes effect only if something refers to the symbol and nothing defines it.
    pub provide: bool,
    pub hidden: bool,
    pub at: Location<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assertion<'a> {
    pub condition: Expr<'a>,
    pub message: Name<'a>,
    pub at: Location<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OutputSection<'a> {
    /// May be `/DISCARD/`.
    pub name: Name<'a>,
    pub address: Option<Expr<'a>>,
    pub kind: Option<SectionKind<'a>>,
    pub load_address: Option<Expr<'a>>,
    pub align: Option<Expr<'a>>,
    /// `ALIGN_WITH_INPUT`: the load address skips as many bytes as the address does for its alignment.
    pub aligns_with_input: bool,
    pub subalign: Option<Expr<'a>>,
    pub constraint: Option<Constraint>,
    pub contents: Vec<Content<'a>>,
    pub region: Option<Name<'a>>,
    pub load_region: Option<Name<'a>>,
    pub program_headers: Vec<Name<'a>>,
    pub fill: Option<Fill<'a>>,
    /// It shares its addresses with its neighbours on purpose.
    pub in_overlay: bool,
    pub at: Location<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SectionKind<'a> {
    NoLoad,
    /// `COPY`, `INFO`, `DSECT` or `OVERLAY`.
    NotAllocated,
    ReadOnly,
    Type(Constant<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constraint {
    OnlyIfReadOnly,
    OnlyIfWritable,
}

/// What may stand in an output section.
#[derive(Clone, Debug, PartialEq)]
pub enum Content<'a> {
    Assign(Assignment<'a>),
    Assert(Assertion<'a>),
    Inputs(InputSections<'a>),
    /// `BYTE`, `SHORT`, `LONG`, `QUAD` or `SQUAD`.
    Data {
        size: u8,
        value: Expr<'a>,
        at: Location<'a>,
    },
    Fill(Fill<'a>, Location<'a>),
}

/// What goes in the gaps of an output section.
#[derive(Clone, Debug, PartialEq)]
pub enum Fill<'a> {
    /// A bare hexadecimal number stands for as many bytes as it spells.
    Pattern(Vec<u8>),
    /// Four bytes, most significant first.
    Value(Expr<'a>),
}

impl<'a> Fill<'a> {
    pub fn expression(&self) -> Option<&Expr<'a>> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

/// An input section description, such as `KEEP(*(.init))`.
#[derive(Clone, Debug, PartialEq)]
pub struct InputSections<'a> {
    pub file: FilePattern,
    /// `SORT(*)(.text)`: files go by name.
    pub sort_files: bool,
    pub patterns: Vec<SectionPattern>,
    pub keep: bool,
    pub with_flags: Vec<Constant<'a>>,
    pub without_flags: Vec<Constant<'a>>,
    pub at: Location<'a>,
}

/// A run of section names that share their exclusions and are sorted together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SectionPattern {
    pub names: Vec<Glob>,
    pub excluded_files: Vec<FilePattern>,
    /// GNU ld applies this many of the exclusions, those among the section names, only to the first name.
    pub inner_exclusions: usize,
    /// At most two keys, the outer one first.
    pub sort: Vec<Sort>,
    pub reverse: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Name,
    /// The strictest first.
    Alignment,
    InitPriority,
    /// `SORT_NONE`: not even `--sort-section` applies.
    Never,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FilePattern {
    /// A file or a member.
    Any(Glob),
    /// `archive:member`.
    Member { archive: Glob, member: Glob },
    /// `:file`, which is in no archive.
    Loose(Glob),
}

impl SectionPattern {
    /// As in GNU ld, an exclusion can also name a whole archive, but then only where GNU ld applies it.
    pub fn excludes(&self, archive: Option<&[u8]>, file: &[u8], section: &[u8]) -> bool {
        for (index, excluded) in self.excluded_files.iter().enumerate() {
            if excluded.matches(archive, file) {
                return true;
            }
            if let (FilePattern::Any(glob), Some(path)) = (excluded, archive)
                && glob.matches(path)
            {
                let is_inner = index < self.inner_exclusions;
                if !is_inner || self.names[0].matches(section) {
                    return true;
                }
            }
        }
        false
    }
}

impl FilePattern {
    /// `name` is a file's path, or a member's name if there is an `archive`.
    pub fn matches(&self, archive: Option<&[u8]>, name: &[u8]) -> bool {
        match self {
            // GNU ld knows a member by its own name, and lld as `archive:member`.
            Self::Any(glob) => {
                glob.matches(name) || archive.is_some_and(|path| glob.matches(&[path, b":", name].concat()))
            }
            Self::Member { archive: glob, member } => {
                archive.is_some_and(|path| glob.matches(path)) && member.matches(name)
            }
            Self::Loose(glob) => archive.is_none() && glob.matches(name),
        }
    }
}
