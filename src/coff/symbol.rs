//! Names, and what each stands for.

use crate::base::ids::define_id;
use crate::passes::graph::SectionId;
use crate::passes::names::GrowingNames;

define_id! {
    /// An external name, or a place that the linker's own sections refer to. Ids follow the first mention.
    SymbolId
}

define_id! {
    /// An import from a DLL, in the order of loading.
    ImportId
}

impl SymbolId {
    /// In a file's table of ids, this marks the symbols that are not external.
    pub const LOCAL: Self = Self(0);
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Location {
    pub section: SectionId,
    pub offset: u32,
}

impl Location {
    pub fn start_of(section: SectionId) -> Self {
        Self { section, offset: 0 }
    }
    pub fn plus(self, distance: u32) -> Self {
        Self { offset: self.offset.wrapping_add(distance), ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Definition {
    Section(Location),
    /// An address that does not move with the image.
    Absolute(u32),
    ImageBase,
    /// A slot of the IAT. This and the next two become locations once the synthetic sections exist.
    ImportAddress(ImportId),
    ImportThunk(ImportId),
    /// A name that the linker defines.
    Reserved(SymbolId),
    /// A DLL's variable that is used as if it were the image's own. The id is that of its slot in the IAT.
    AutoImport(SymbolId),
    Undefined(SymbolId),
    /// It is in a section that is not linked, or its object is damaged.
    Discarded,
}

impl Definition {
    #[inline]
    pub fn location(self) -> Option<Location> {
        if let Self::Section(location) = self { Some(location) } else { None }
    }
}

pub type Names<'a> = GrowingNames<'a, SymbolId>;
