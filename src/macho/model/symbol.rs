//! Names, and what they stand for.

use bitflags::bitflags;

use crate::base::ids::define_id;
use crate::passes::graph::{FileId, SectionId};

define_id! {
    /// An external name. Ids follow the first mentions.
    SymbolId
}

define_id! {
    /// A dylib that the output may import from. Ids follow the command line.
    DylibId
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Location {
    pub atom: SectionId,
    pub offset: u32,
}

impl Location {
    pub fn start_of(atom: SectionId) -> Self {
        Self { atom, offset: 0 }
    }
}

/// What a relocation leads to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Target {
    Place(Location),
    /// A name that dyld binds, or that nothing defines.
    Name(SymbolId),
    /// The bytes of a number. They need no alignment, which keeps a target small.
    Absolute([u8; 8]),
    /// It lies in a section that is not linked, such as debug info.
    Dropped,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    Undefined,
    Place(Location),
    Absolute([u8; 8]),
    Import(DylibId),
    /// dyld is to look for it in every image.
    Lookup,
}

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct SymbolFlags: u16 {
        /// Another definition may take its place, in this link or when dyld loads the output.
        const WEAK = 1;
        /// A "private extern": other objects see it, and other images do not.
        const HIDDEN = 1 << 1;
        /// It is hidden only because nothing compares its address, so a list may still export it.
        const AUTO_HIDDEN = 1 << 2;
        const NO_DEAD_STRIP = 1 << 3;
        const REFERENCED_DYNAMICALLY = 1 << 4;
        /// A dylib says that it is a thread-local variable.
        const THREAD_LOCAL = 1 << 5;
        const WEAKLY_WANTED = 1 << 6;
        const STRONGLY_WANTED = 1 << 7;
        const IN_A_DYLIB = 1 << 8;
        const WEAK_IN_A_DYLIB = 1 << 9;
        const EXPORTED = 1 << 10;
        /// dyld decides its address.
        const BOUND = 1 << 11;
        /// A dylib takes it from whichever image has it first, which may be the output.
        const LOOKED_UP = 1 << 12;
    }
}

#[derive(Clone, Copy, Default)]
pub struct Symbol {
    pub definition: Definition,
    pub flags: SymbolFlags,
    /// The file that defines it, or else the first that wants it.
    pub file: FileId,
    /// Its index among the symbols of the file that defines it.
    pub index: u32,
}

impl Symbol {
    #[inline]
    pub fn has(&self, flags: SymbolFlags) -> bool {
        self.flags.contains(flags)
    }

    #[inline]
    pub fn location(&self) -> Option<Location> {
        match self.definition {
            Definition::Place(location) => Some(location),
            _ => None,
        }
    }

    pub fn is_imported(&self) -> bool {
        matches!(self.definition, Definition::Import(_) | Definition::Lookup)
    }

    /// Whether dyld chooses among the weak definitions that all images have of it.
    pub fn is_coalesced(&self) -> bool {
        self.has(SymbolFlags::WEAK | SymbolFlags::BOUND)
    }

    /// Whether dyld may give this definition to a dylib of the link, although nothing in the output uses it.
    pub fn serves_a_dylib(&self) -> bool {
        self.has(SymbolFlags::EXPORTED)
            && self.flags.intersects(SymbolFlags::WEAK_IN_A_DYLIB | SymbolFlags::LOOKED_UP)
            && !self.is_imported()
    }

    /// Whether it is to win over a dylib's weak definition, as a program's own `operator new` does.
    pub fn overrides_weak(&self) -> bool {
        self.has(SymbolFlags::EXPORTED | SymbolFlags::WEAK_IN_A_DYLIB)
            && !self.has(SymbolFlags::WEAK)
            && !self.is_imported()
    }
}
