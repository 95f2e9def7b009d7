//! An input section, and the atoms that it is cut into.

use std::ops::Range;

use bitflags::bitflags;

use crate::base::sys::Bytes;
use crate::macho::model::names::SectionName;
use crate::macho::model::relocation::{Record, Relocation};
use crate::passes::graph::FileId;

pub struct InputSection<'a> {
    pub name: SectionName<'a>,
    /// Its type and attributes.
    pub flags: u32,
    pub content: Content,
    /// Each section of an object has an address, in terms of which the object's symbols and addends are given.
    pub address: u64,
    pub size: u32,
    pub body: Body<'a>,
    /// The ids of its atoms.
    pub atoms: Range<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Code,
    Data,
    /// Strings of C. Each is an atom, and equal ones are merged.
    Strings,
    /// Constants or records of this size, which are merged likewise.
    Literals(u8),
    /// The descriptors of thread-local variables. Each ends in the offset of its initial value.
    ThreadVariables,
    /// Those initial values.
    ThreadData,
    /// The linker reads it or passes over it, and copies none of it.
    Dropped,
}

pub enum Body<'a> {
    /// The records are by falling offset.
    Stored {
        data: Bytes<'a>,
        records: &'a [Record],
    },
    Zeros,
    /// The linker has made it, as a single atom.
    Made {
        data: Bytes<'a>,
        relocations: Vec<Relocation>,
    },
}

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct AtomFlags: u8 {
        const CODE = 1;
        /// `-dead_strip` keeps it.
        const RETAINED = 1 << 1;
        /// Even without `-dead_strip`, it is kept only if something refers to it. So is a weak definition that has lost.
        const ON_DEMAND = 1 << 2;
        /// It is kept if anything that it refers to is.
        const LIVE_SUPPORT = 1 << 3;
        /// A symbol lies past its start.
        const HAS_INNER_SYMBOLS = 1 << 4;
        const HAS_EXTERNAL_SYMBOL = 1 << 5;
        const HAS_UNWIND_INFO = 1 << 6;
        /// Equal ones are merged.
        const LITERAL = 1 << 7;
    }
}

#[derive(Clone, Default)]
pub struct Atom {
    pub file: FileId,
    /// An index among the file's sections.
    pub section: u32,
    /// Where it starts in the section that it was cut from.
    pub start: u32,
    pub size: u32,
    /// Its part of the section's records.
    pub records: Range<u32>,
    /// An index among the file's functions, if it has unwind info.
    pub first_function: u32,
    /// Its address is to be this far past a multiple of its alignment.
    pub skew: u16,
    pub alignment_log2: u8,
    pub flags: AtomFlags,
}

impl Atom {
    #[inline]
    pub fn has(&self, flags: AtomFlags) -> bool {
        self.flags.contains(flags)
    }

    /// How well the byte at `offset` is aligned, wherever the atom goes.
    pub fn alignment_log2_at(&self, offset: u32) -> u8 {
        self.alignment_log2.min(offset.wrapping_add(self.skew.into()).trailing_zeros() as u8)
    }

    /// The first address from `address` on at which it may lie.
    #[inline]
    pub fn align(&self, address: u64) -> u64 {
        address + (u64::from(self.skew).wrapping_sub(address) & ((1 << self.alignment_log2) - 1))
    }
}

impl<'a> InputSection<'a> {
    #[inline]
    pub fn data_of(&self, atom: &Atom) -> Bytes<'a> {
        match self.body {
            Body::Stored { data, .. } => &data[atom.start as usize..][..atom.size as usize],
            Body::Zeros => &[],
            Body::Made { data, .. } => data,
        }
    }
}
