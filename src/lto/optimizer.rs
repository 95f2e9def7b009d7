//! What a link and an optimiser tell each other. The numbers are those of `plugin-api.h`.

use crate::base::diag::Result;
use crate::base::reporter::Style;
use crate::base::sys::Bytes;
use crate::base::text::{BStr, BString};
use crate::cli::OutputKind;

/// Dropping one removes its temporary files.
pub trait Optimizer<'a> {
    fn family(&self) -> Family;

    /// `bytes` lie at `offset` in the file at `path`. Gives `None` if they are not for this optimiser.
    fn offer(&self, name: String, path: &BStr, offset: u64, bytes: Bytes<'a>) -> Result<Option<Claim>>;

    /// Puts a claimed file into the link, with a verdict for each of its symbols.
    fn admit(&self, claim: &Claim, resolutions: Vec<SymbolResolution>);

    fn compile(&self) -> Result<Compiled>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Gcc,
    Llvm,
}

pub struct Setup<'a> {
    /// The path of the plugin or the compiler.
    pub path: &'a BStr,
    pub family: Family,
    /// As a plugin takes them.
    pub options: &'a [&'a BStr],
    pub output_path: &'a BStr,
    pub output_kind: OutputKind,
    pub wrapped: &'a [&'a BStr],
    /// The names that the link gives values of its own.
    pub redefined: &'a [&'a BStr],
    pub style: Style,
}

#[derive(Clone)]
pub struct Symbol {
    pub name: Vec<u8>,
    pub kind: SymbolKind,
    /// In the API's order: default, protected, internal, hidden.
    pub visibility: u8,
    pub size: u64,
    /// Only a common symbol in bitcode has one. GCC does not tell it, so there it is 1.
    pub alignment: u64,
    pub is_in_group: bool,
    pub inlining: Inlining,
}

/// Whether GCC would copy a function into its callers although the link has put another in its place.
///
/// It does so even when it is told that the definition has lost. But one that it is told is undefined, it compiles
/// as it stands and calls by name, unless the function is hidden or a flag rules out interposition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inlining {
    /// A variable, a reference, or a symbol of LLVM's, which has its own way to forbid it.
    NoRisk,
    Avoidable,
    Unavoidable,
}

/// A file that the optimiser has taken.
pub struct Claim {
    /// Its index among the files that the optimiser keeps.
    pub(super) place: usize,
    pub symbols: Vec<Symbol>,
}

/// What the optimiser adds to the link.
#[derive(Default)]
pub struct Compiled {
    pub files: Vec<BString>,
    pub libraries: Vec<BString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Defined,
    WeakDefined,
    Undefined,
    WeakUndefined,
    Common,
}

impl SymbolKind {
    pub fn is_reference(self) -> bool {
        matches!(self, Self::Undefined | Self::WeakUndefined)
    }

    pub fn of(number: u8) -> Option<Self> {
        use SymbolKind::*;
        [Defined, WeakDefined, Undefined, WeakUndefined, Common].get(usize::from(number)).copied()
    }
}

/// What the link has made of a symbol of intermediate code.
#[derive(Clone, Copy, PartialEq)]
pub enum SymbolResolution {
    Undefined = 1,
    /// This definition wins, and machine code or the linker needs it.
    Prevails = 2,
    /// It wins, and only intermediate code can see it.
    PrevailsUnseen = 3,
    LosesToMachineCode = 4,
    LosesToIntermediateCode = 5,
    BoundToIntermediateCode = 6,
    BoundToMachineCode = 7,
    BoundToLibrary = 8,
    /// It wins, and apart from intermediate code only the loader can see it.
    PrevailsExported = 9,
}

impl SymbolResolution {
    pub fn prevails(self) -> bool {
        matches!(self, Self::Prevails | Self::PrevailsUnseen | Self::PrevailsExported)
    }
}
