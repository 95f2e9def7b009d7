//! The two processors of a Mac: their relocations, and the code that the linker writes for them.

mod arm64;
mod x86_64;

use object::macho;

use super::model::relocation::{Fields, Meaning, Relocation};
use super::model::symbol::Target;
use crate::isa::{self, Ending, RelocationError};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Cpu {
    #[default]
    Arm64,
    X86_64,
}

/// Code that the linker writes, and the relocations that complete it.
pub type Template = (Vec<u8>, Vec<Relocation>);

pub struct CpuInfo {
    pub name: &'static str,
    pub kind: u32,
    pub subkind: u32,
    pub page_size: u64,
    pub stub_size: u64,
    pub helper_header_size: u64,
    pub helper_entry_size: u64,
    /// The compact encoding that sends the unwinder to `__eh_frame`.
    pub dwarf_encoding: u32,
}

/// The bits of a compact unwind encoding that say how to read the others.
pub const UNWIND_MODE: u32 = 0x0f00_0000;

impl Cpu {
    pub const ALL: [Self; 2] = [Self::Arm64, Self::X86_64];

    pub fn info(self) -> &'static CpuInfo {
        match self {
            Self::Arm64 => &arm64::INFO,
            Self::X86_64 => &x86_64::INFO,
        }
    }

    /// Whether a file's header is exactly for this processor. The subtype's top byte only has capabilities.
    pub fn is(self, kind: u32, subkind: u32) -> bool {
        kind == self.info().kind && subkind & !macho::CPU_SUBTYPE_MASK == self.info().subkind
    }

    #[inline]
    pub fn meaning(self, fields: Fields) -> Meaning {
        match self {
            Self::Arm64 => arm64::meaning(fields),
            Self::X86_64 => x86_64::meaning(fields),
        }
    }

    /// Whether a branch or a reference to a slot has its addend in its field. A pointer or a difference always has.
    #[inline]
    pub fn has_addends_in_code(self) -> bool {
        self == Self::X86_64
    }

    /// Whether a load from a slot, whose field follows `before`, can be rewritten by [`Self::relax`].
    #[inline]
    pub fn may_relax(self, before: &[u8], addend: i64) -> bool {
        self == Self::Arm64 || (addend == 0 && x86_64::is_load(before))
    }

    /// Turns the load whose field is at `offset` into the computation of an address.
    pub fn relax(
        self,
        relocation: &Relocation,
        code: &mut [u8],
        offset: usize,
    ) -> Result<(), RelocationError> {
        match self {
            Self::Arm64 => arm64::relax(relocation.form, &mut code[offset..]),
            Self::X86_64 => {
                x86_64::relax(&mut code[..offset]);
                Ok(())
            }
        }
    }

    /// A jump through the pointer at `slot`.
    pub fn write_stub(self, out: &mut Vec<u8>, address: u64, slot: u64) -> Result<(), RelocationError> {
        match self {
            Self::Arm64 => arm64::write_stub(out, address, slot),
            Self::X86_64 => x86_64::write_stub(out, address, slot),
        }
    }

    /// Gives dyld the address of `cache`, and jumps to it through `binder_slot`.
    pub fn write_helper_header(
        self,
        out: &mut Vec<u8>,
        address: u64,
        cache: u64,
        binder_slot: u64,
    ) -> Result<(), RelocationError> {
        match self {
            Self::Arm64 => arm64::write_helper_header(out, address, cache, binder_slot),
            Self::X86_64 => x86_64::write_helper_header(out, address, cache, binder_slot),
        }
    }

    /// Gives dyld the offset of one lazy bind, and goes on at `header`.
    pub fn write_helper_entry(
        self,
        out: &mut Vec<u8>,
        address: u64,
        header: u64,
        bind: u32,
    ) -> Result<(), RelocationError> {
        match self {
            Self::Arm64 => arm64::write_helper_entry(out, address, header, bind),
            Self::X86_64 => x86_64::write_helper_entry(out, address, header, bind),
        }
    }

    /// Loads the selector at `reference` as the second argument, and jumps to `send`.
    pub fn selector_stub(self, reference: Target, send: Target, is_small: bool) -> Template {
        match self {
            Self::Arm64 => arm64::selector_stub(reference, send, is_small),
            Self::X86_64 => x86_64::selector_stub(reference, send),
        }
    }

    /// Whether an encoding makes the unwinder read the function's own first instructions, so that it fits no neighbour.
    pub fn unwinder_reads_code(self, encoding: u32) -> bool {
        self == Self::X86_64 && encoding & UNWIND_MODE == x86_64::STACK_SIZE_IN_CODE
    }

    pub fn takes_own_address(self, code: &[u8], relocated: impl Iterator<Item = u64>) -> bool {
        match self {
            Self::Arm64 => isa::aarch64::takes_own_address(code, relocated.collect()),
            Self::X86_64 => isa::x86_64::takes_own_address(code, relocated.collect()),
        }
    }

    pub fn ending(self, code: &[u8]) -> Ending {
        match self {
            Self::Arm64 => isa::aarch64::ending(code),
            Self::X86_64 => isa::x86_64::ending(code),
        }
    }

    /// Whether a branch may be too short for a large image.
    pub fn has_thunks(self) -> bool {
        self == Self::Arm64
    }
}

pub use arm64::{BRANCH_REACH, THUNK_SIZE, encode_instruction, write_thunk};
