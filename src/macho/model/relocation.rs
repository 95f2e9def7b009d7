//! A relocation of either machine: how it reaches its target, and how the result is stored.
//!
//! In the formulas, `S` is the address that it reaches, `A` the addend and `P` the address of the field.

use object::LittleEndian;

use super::symbol::{SymbolId, Target};

/// As an object has it. Two in a row may make one [`Relocation`], and most addends lie in the field itself.
pub type Record = object::macho::Relocation<LittleEndian>;

#[derive(Clone, Copy)]
pub struct Relocation {
    /// From the start of its atom.
    pub offset: u32,
    pub form: Form,
    pub access: Access,
    pub target: Target,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Form {
    /// `S + A` in 64 bits, which dyld may have to fix up.
    Pointer,
    /// `S + A` in 32 bits.
    Absolute32,
    /// `S + A`, less the address of another target.
    Difference32(Target),
    Difference64(Target),
    /// `S + A - P` in 32 bits, less this many bytes from the field to the end of its instruction.
    Relative(u8),
    /// `S + A` in 32 bits, from the start of the image.
    ImageOffset,
    /// arm64's `b` and `bl`.
    Branch,
    /// arm64's `adrp`.
    Page,
    /// The rest of the address, for the `add`, load or store after an `adrp`.
    PageOffset,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Access {
    Direct,
    /// It may go through a stub.
    Call,
    /// It wants a slot in the GOT, which holds the target's address.
    Slot,
    /// It loads that slot, so it can be rewritten to compute an address that the linker knows.
    Load,
    /// The same, for the descriptor of a thread-local variable.
    ThreadLoad,
}

/// What a relocation's field leads to. Marking and writing both ask [`Access::route`], so they cannot disagree.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Direct,
    Stub(SymbolId),
    Slot,
}

impl Access {
    /// A stub stands for the start of a function alone, so a branch past that goes to the output's own definition.
    #[inline]
    pub fn of_branch(target: Target, addend: i64) -> Self {
        if addend != 0 && matches!(target, Target::Name(_)) { Self::Direct } else { Self::Call }
    }

    #[inline]
    pub fn route(self, target: Target) -> Route {
        match (self, target) {
            (Self::Call, Target::Name(id)) => Route::Stub(id),
            (Self::Direct | Self::Call, _) | (Self::Load | Self::ThreadLoad, Target::Place(_)) => {
                Route::Direct
            }
            _ => Route::Slot,
        }
    }
}

impl Form {
    /// Whether nothing is left of the field's own bytes, as there is of an instruction of arm64.
    pub fn fills_its_field(self) -> bool {
        !matches!(self, Self::Branch | Self::Page | Self::PageOffset)
    }

    #[inline]
    pub fn size(self) -> usize {
        if matches!(self, Self::Pointer | Self::Difference64(_)) { 8 } else { 4 }
    }
}

impl Relocation {
    pub fn direct(offset: u32, form: Form, target: Target) -> Self {
        Self { offset, form, access: Access::Direct, target, addend: 0 }
    }

    #[inline]
    pub fn subtrahend(&self) -> Option<Target> {
        match self.form {
            Form::Difference32(subtrahend) | Form::Difference64(subtrahend) => Some(subtrahend),
            _ => None,
        }
    }
}

/// The fields of a [`Record`].
#[derive(Clone, Copy)]
pub struct Fields {
    /// From the start of its section.
    pub offset: u32,
    /// The index of a symbol if it `is_external`, or else the number of a section.
    pub referent: u32,
    pub is_external: bool,
    pub is_relative: bool,
    pub size: usize,
    pub kind: u8,
}

impl From<&Record> for Fields {
    #[inline]
    fn from(record: &Record) -> Self {
        let word = record.r_word1.get(LittleEndian);
        Self {
            offset: record.r_word0.get(LittleEndian),
            referent: word & 0xff_ffff,
            is_relative: word >> 24 & 1 != 0,
            size: 1 << (word >> 25 & 3),
            is_external: word >> 27 & 1 != 0,
            kind: (word >> 28) as u8,
        }
    }
}

/// What a machine's type of relocation means.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Whole(Form, Access),
    /// It names what the next record, at the same offset, subtracts.
    Subtractor,
    /// It holds the next record's addend.
    Addend,
    Unknown,
}
