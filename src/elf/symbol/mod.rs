//! Every symbol of every linked file, and the definition that each one means.

mod build;
mod computed;
mod lists;
mod markers;
mod nature;
mod policy;
mod versioned;

use bitflags::bitflags;
use index_vec::IndexVec;
use object::elf;

use super::arch::TargetInfo;
use super::file::FileList;
use super::model::format::Sym;
use super::options::Config;
use super::placement::Placement;
use super::resolve::{Resolution, split_version};
use super::scripts::Scripts;
use super::section::Sections;
use crate::base::ids::{Spans, define_id};
use crate::base::par::{Map, Set};
use crate::base::sys::Bytes;
use crate::passes::graph::{FileId, SectionId};
use crate::script::ast::Name;

pub use build::build;
pub use computed::Computed;
pub use lists::SymbolLists;
pub use markers::Marker;
pub use nature::{ExpressionContext, Nature, nature_of};
pub use policy::Policy;

define_id! {
    /// An entry of some file's symbol table.
    SymbolId
}

/// In an object, a mention has a copy of its definition's record. In a library, it has only `definition`.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, packed(4))]
pub struct Symbol {
    /// For a name that nothing defines, its first mention.
    pub definition: SymbolId,
    pub flags: SymbolFlags,
    /// Means nothing if `flags` has any of [`SymbolFlags::NO_SECTION`].
    pub section: SectionId,
    /// With [`SymbolFlags::COMPUTED`], an index into [`Symbols::computed`]: see [`Self::computed_index`]. Else
    /// with [`SymbolFlags::ABSOLUTE`], the value itself. Else the offset in `section`, or zero without one.
    pub value: u64,
}

// Each relocation reads one of these records, and a large link has millions.
const _: () = assert!(size_of::<Symbol>() == 20);

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq, bytemuck::Zeroable)]
    #[repr(transparent)]
    pub struct SymbolFlags: u32 {
        const UNDEFINED = 1;
        /// A shared library defines it.
        const SHARED = 1 << 1;
        /// Its value is no address in the output.
        const ABSOLUTE = 1 << 2;
        /// The linker or a script gives it a value.
        const COMPUTED = 1 << 3;
        /// Its section is not linked.
        const DISCARDED = 1 << 4;
        /// Its section is made of pieces.
        const MERGED = 1 << 5;
        const IFUNC = 1 << 6;
        /// The loader decides what it means.
        const PREEMPTIBLE = 1 << 7;
        const THREAD_LOCAL = 1 << 8;
        /// It stands for its section.
        const SECTION = 1 << 9;
        const EXPORTED = 1 << 10;
        /// It is global in its object, but local in the output.
        const LOCALIZED = 1 << 11;
        const HIDDEN = 1 << 12;
        const PROTECTED = 1 << 13;
        const IN_OBJECT = 1 << 14;
        const IN_LIBRARY = 1 << 15;
        /// An object refers to it, and not weakly.
        const REQUIRED = 1 << 16;
        /// It is in an `.eh_frame`, whose records are rearranged.
        const IN_EH_FRAME = 1 << 17;
        /// It asks for a version that no input has. An import must name the library with the version.
        const UNKNOWN_VERSION = 1 << 18;
        /// A flag or a script asks for it.
        const DEMANDED = 1 << 19;
        /// An object asks for this very version of a library's symbol.
        const VERSION_IS_SPELLED = 1 << 20;
        /// Its C++ spelling is past the demangler's limits, and a pattern might have matched that.
        const UNDECIDED_EXPORT = 1 << 21;

        const NO_SECTION = Self::UNDEFINED.bits() | Self::SHARED.bits() | Self::ABSOLUTE.bits()
            | Self::COMPUTED.bits() | Self::DISCARDED.bits();
        /// Without these, a symbol's address is its section's plus its value.
        const NOT_PLAIN_ADDRESS = Self::NO_SECTION.bits() | Self::MERGED.bits() | Self::IFUNC.bits() | Self::PREEMPTIBLE.bits()
            | Self::IN_EH_FRAME.bits();
    }
}

impl SymbolFlags {
    /// The flags of a library's definition whose `st_type` is `kind`.
    fn of_shared(kind: u8) -> Self {
        let mut flags = Self::SHARED | Self::PREEMPTIBLE;
        flags.set(Self::THREAD_LOCAL, kind == elf::STT_TLS);
        flags
    }
}

impl Symbol {
    pub const NONE: Self =
        Self { definition: SymbolId(0), flags: SymbolFlags::ABSOLUTE, section: SectionId(0), value: 0 };

    /// Whether it has any of `flags`.
    #[inline]
    pub fn has_any(&self, flags: SymbolFlags) -> bool {
        // The braces copy the field, since a packed one cannot be borrowed.
        { self.flags }.intersects(flags)
    }

    #[inline]
    pub fn section(&self) -> Option<SectionId> {
        if self.has_any(SymbolFlags::NO_SECTION) { None } else { Some(self.section) }
    }

    pub fn computed_index(&self) -> usize {
        debug_assert!(self.has_any(SymbolFlags::COMPUTED));
        self.value as usize
    }

    /// For a symbol among pieces: the offset that picks the piece, and what is added afterwards.
    #[inline]
    pub fn split_addend(&self, addend: i64) -> (u64, i64) {
        if self.has_any(SymbolFlags::SECTION) {
            (self.value.wrapping_add_signed(addend), 0)
        } else {
            (self.value, addend)
        }
    }
}

pub struct Symbols<'a> {
    pub all: IndexVec<SymbolId, Symbol>,
    pub spans: Spans<FileId, SymbolId>,
    /// The definitions that go in the dynamic symbol table, with their version indices.
    pub exports: Vec<(SymbolId, u16)>,
    /// The symbols that objects mention and the output does not define.
    pub externals: Vec<SymbolId>,
    /// The names that one file has as thread-local, and another not.
    pub partly_thread_local: Vec<SymbolId>,
    pub computed: Vec<Computed>,
    /// The names that scripts give values, with their places in `computed`.
    pub assigned: Map<Name<'a>, usize>,
    /// The names whose `PROVIDE` takes effect.
    pub provided: Set<Name<'a>>,
    /// The versions that the output defines, with their parents. The first has index 2.
    pub versions: Vec<(Name<'a>, Vec<Name<'a>>)>,
}

impl<'a> Symbols<'a> {
    /// The records of one file, which its relocations index.
    #[inline]
    pub fn of(&self, file: FileId) -> &[Symbol] {
        &self.all.raw[self.spans.range(file)]
    }

    pub fn find(&self, resolution: &Resolution, name: &[u8]) -> Option<SymbolId> {
        let winner = resolution.definitions.best(resolution.names.find(name)?)?;
        Some(self.all[self.spans.id(winner.file, winner.symbol)].definition)
    }

    pub fn entry(&self, files: &FileList<'a>, id: SymbolId) -> &'a Sym {
        let (file, index) = self.spans.locate(id);
        &files[file].symbols[index]
    }

    /// The symbol's name with its version, if the object spells one.
    pub fn full_name(&self, files: &FileList<'a>, id: SymbolId) -> Bytes<'a> {
        let (file, index) = self.spans.locate(id);
        files[file].symbol_name(index)
    }

    pub fn name(&self, files: &FileList<'a>, id: SymbolId) -> Bytes<'a> {
        split_version(self.full_name(files, id)).0
    }
}

impl std::ops::Index<SymbolId> for Symbols<'_> {
    type Output = Symbol;

    #[inline]
    fn index(&self, id: SymbolId) -> &Symbol {
        &self.all[id]
    }
}

/// All that symbols are made from.
#[derive(Clone, Copy)]
pub struct SymbolInputs<'b, 'a> {
    pub config: &'b Config<'a>,
    pub machine: &'b TargetInfo,
    pub scripts: &'b Scripts<'a>,
    pub files: &'b FileList<'a>,
    pub resolution: &'b Resolution<'a>,
    pub sections: &'b Sections<'a>,
    pub placement: &'b Placement<'a>,
    pub policy: &'b Policy<'a>,
}
