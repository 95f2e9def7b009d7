//! A linker script as written, with `INCLUDE`, `OVERLAY` and compound assignments spelled out.

use std::fmt::Display;

use super::version::VersionNode;
use crate::base::diag::Error;
use crate::base::glob::Glob;
use crate::base::text::Text;

pub type Name = Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    pub file: Text,
    pub line: usize,
}

impl Location {
    pub fn error(self, cause: impl Display) -> Error {
        Error::bad_line(self.file, self.line, cause)
    }
}

/// What may stand at the top of a script.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Input(Vec<InputFile>),
    Group(Vec<InputFile>),
    Startup(InputFile),
    SearchDir(Name),
    Output(Name),
    /// The default format, or the little-endian one if three are given.
    OutputFormat(Name, Location),
    OutputArch(Name, Location),
    Target(Name, Location),
    /// Also stands for an `ENTRY` inside `SECTIONS`.
    Entry(Name),
    Extern(Vec<Name>),
    Version(Vec<VersionNode>),
    Memory(Vec<Region>),
    RegionAlias {
        alias: Name,
        region: Name,
        at: Location,
    },
    Phdrs(Vec<ProgramHeader>),
    Sections(Sections),
    Assign(Assignment),
    Assert(Assertion),
}

#[derive(Clone, Debug, PartialEq)]
pub struct InputFile {
    /// A path, or what follows `-l`.
    pub name: Name,
    pub is_library: bool,
    pub as_needed: bool,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub name: Name,
    /// Letters of `rwxail` in lower case, and `!`, which inverts those after it.
    pub attributes: String,
    pub origin: Expr,
    pub length: Expr,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProgramHeader {
    pub name: Name,
    /// A name such as `PT_LOAD`, or a number.
    pub kind: Constant,
    pub has_file_header: bool,
    pub has_program_headers: bool,
    pub load_address: Option<Expr>,
    pub flags: Option<Expr>,
    pub at: Location,
}

/// A constant of the output format, whose names this module does not know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Named(Name),
    Number(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sections {
    pub statements: Vec<Statement>,
    pub insert: Option<Insert>,
    pub at: Location,
}

/// Where statements go in the default layout, by the name of an output section.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Insert {
    After(Name),
    Before(Name),
}

/// What may stand in `SECTIONS`.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Assign(Assignment),
    Assert(Assertion),
    Section(Box<OutputSection>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// `.` is the location counter.
    pub symbol: Name,
    pub value: Expr,
    /// Only if something refers to the symbol and nothing defines it.
    pub provide: bool,
    pub hidden: bool,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assertion {
    pub condition: Expr,
    pub message: Name,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OutputSection {
    /// May be `/DISCARD/`.
    pub name: Name,
    pub address: Option<Expr>,
    pub kind: Option<SectionKind>,
    pub load_address: Option<Expr>,
    pub align: Option<Expr>,
    pub subalign: Option<Expr>,
    pub constraint: Option<Constraint>,
    pub contents: Vec<Content>,
    pub region: Option<Name>,
    pub load_region: Option<Name>,
    pub program_headers: Vec<Name>,
    pub fill: Option<Fill>,
    /// It shares its addresses with its neighbours on purpose.
    pub in_overlay: bool,
    pub at: Location,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SectionKind {
    NoLoad,
    /// `COPY`, `INFO`, `DSECT` or `OVERLAY`.
    NotAllocated,
    ReadOnly,
    Type(Constant),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constraint {
    OnlyIfReadOnly,
    OnlyIfWritable,
}

/// What may stand in an output section.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Assign(Assignment),
    Assert(Assertion),
    Inputs(InputSections),
    /// `BYTE`, `SHORT`, `LONG`, `QUAD` or `SQUAD`.
    Data {
        size: u8,
        value: Expr,
        at: Location,
    },
    Fill(Fill, Location),
}

/// What goes in the gaps of an output section.
#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    /// A bare hexadecimal number stands for as many bytes as it spells.
    Pattern(Vec<u8>),
    /// Four bytes, most significant first.
    Value(Expr),
}

impl Fill {
    pub fn expression(&self) -> Option<&Expr> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

/// An input section description, such as `KEEP(*(.init))`.
#[derive(Clone, Debug, PartialEq)]
pub struct InputSections {
    pub file: FilePattern,
    /// `SORT(*)(.text)`: files go by name.
    pub sort_files: bool,
    pub patterns: Vec<SectionPattern>,
    pub keep: bool,
    pub with_flags: Vec<Constant>,
    pub without_flags: Vec<Constant>,
    pub at: Location,
}

/// A run of section names that share their exclusions and are sorted together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SectionPattern {
    pub names: Vec<Glob>,
    pub excluded_files: Vec<FilePattern>,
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
    /// A file, a member, or every member of an archive.
    Any(Glob),
    /// `archive:member`.
    Member { archive: Glob, member: Glob },
    /// `:file`, which is in no archive.
    Loose(Glob),
}

impl FilePattern {
    /// `name` is a file's path, or a member's name if there is an `archive`.
    pub fn matches(&self, archive: Option<&[u8]>, name: &[u8]) -> bool {
        match self {
            Self::Any(glob) => glob.matches(name) || archive.is_some_and(|path| glob.matches(path)),
            Self::Member { archive: glob, member } => {
                archive.is_some_and(|path| glob.matches(path)) && member.matches(name)
            }
            Self::Loose(glob) => archive.is_none() && glob.matches(name),
        }
    }
}

/// The parser bounds the depth of an expression, so it is safe to walk by recursion.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number(u64),
    /// The location counter.
    Dot,
    Symbol(Name),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// A condition, and the values if it holds and if not.
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// A question about a named section, region or symbol.
    Query(Query, Name),
    SizeOfHeaders,
    MaxPageSize,
    CommonPageSize,
    /// `SEGMENT_START(segment, default)`.
    SegmentStart(Name, Box<Expr>),
    Assert(Box<Assertion>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Negate,
    Not,
    Complement,
    Absolute,
    Log2Ceil,
    DataSegmentEnd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Min,
    Max,
    /// `ALIGN(value, alignment)`. `ALIGN(n)`, `BLOCK(n)` and `NEXT(n)` align `.`.
    Align,
    /// `DATA_SEGMENT_ALIGN(max_page_size, common_page_size)`.
    DataSegmentAlign,
    /// `DATA_SEGMENT_RELRO_END(offset, value)`.
    DataSegmentRelroEnd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Query {
    Address,
    LoadAddress,
    Size,
    Alignment,
    Origin,
    Length,
    Defined,
}

impl Binary {
    /// Whether the result is 0 or 1.
    pub fn gives_truth(self) -> bool {
        use Binary::*;
        matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual | And | Or)
    }
}

impl Expr {
    pub fn binary(operator: Binary, left: Expr, right: Expr) -> Expr {
        Expr::Binary(operator, Box::new(left), Box::new(right))
    }

    /// Calls `visit` with each symbol whose value this may need.
    pub fn each_symbol(&self, visit: &mut impl FnMut(Name)) {
        match self {
            Expr::Symbol(name) => visit(name),
            Expr::Unary(_, operand) | Expr::SegmentStart(_, operand) => operand.each_symbol(visit),
            Expr::Binary(_, left, right) => [left, right].iter().for_each(|side| side.each_symbol(visit)),
            Expr::Conditional(test, yes, no) => {
                [test, yes, no].iter().for_each(|part| part.each_symbol(visit))
            }
            Expr::Assert(assertion) => assertion.condition.each_symbol(visit),
            Expr::Number(_) | Expr::Dot | Expr::Query(..) => {}
            Expr::SizeOfHeaders | Expr::MaxPageSize | Expr::CommonPageSize => {}
        }
    }
}
