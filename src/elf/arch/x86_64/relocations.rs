//! The relocations of x86-64.

use object::elf::*;

use crate::elf::arch::Field::{self, Short, Signed32, Unsigned32, Word};
use crate::elf::arch::relocation::relocation_types;
use crate::elf::arch::{Base, Expression, RelocationType};

// For instructions with APX's prefixes.
pub const R_X86_64_CODE_4_GOTPCRELX: u32 = 43;
const R_X86_64_CODE_4_GOTTPOFF: u32 = 44;
pub const R_X86_64_CODE_4_GOTPC32_TLSDESC: u32 = 45;
const R_X86_64_CODE_5_GOTPCRELX: u32 = 46;
const R_X86_64_CODE_5_GOTTPOFF: u32 = 47;
const R_X86_64_CODE_6_GOTPCRELX: u32 = 49;
const R_X86_64_CODE_6_GOTTPOFF: u32 = 50;
const R_X86_64_GOTPLT64: u32 = 30;

pub const TYPES: &[(u32, RelocationType)] = relocation_types! {
    R_X86_64_NONE: Nothing from Zero, Field::None;
    R_X86_64_64: Word from Zero, Word;
    R_X86_64_32: Narrow from Zero, Unsigned32;
    R_X86_64_32S: Narrow from Zero, Signed32;
    R_X86_64_16: Narrow from Zero, Short(2, true);
    R_X86_64_8: Narrow from Zero, Short(1, true);
    R_X86_64_PC64: Relative from Place, Word;
    R_X86_64_PC32: Relative from Place, Signed32;
    R_X86_64_PC16: Relative from Place, Short(2, true);
    R_X86_64_PC8: Relative from Place, Short(1, false);
    R_X86_64_GOTOFF64: Relative from Got, Word;
    R_X86_64_PLT32: Call from Place, Signed32;
    R_X86_64_PLTOFF64: Call from Got, Word;
    R_X86_64_SIZE32: Size from Zero, Unsigned32;
    R_X86_64_SIZE64: Size from Zero, Word;

    R_X86_64_GOTPC32: GotBase from Place, Signed32;
    R_X86_64_GOTPC64: GotBase from Place, Word;
    R_X86_64_GOT32: GotSlot from Got, Signed32;
    R_X86_64_GOT64: GotSlot from Got, Word;
    R_X86_64_GOTPLT64: GotSlot from Got, Word;
    R_X86_64_GOTPCREL: GotSlot from Place, Signed32;
    R_X86_64_GOTPCREL64: GotSlot from Place, Word;
    R_X86_64_GOTPCRELX: GotSlot from Place, Signed32, relaxable;
    R_X86_64_REX_GOTPCRELX: GotSlot from Place, Signed32, relaxable;
    R_X86_64_CODE_4_GOTPCRELX: GotSlot from Place, Signed32, relaxable;
    R_X86_64_CODE_5_GOTPCRELX: GotSlot from Place, Signed32;
    R_X86_64_CODE_6_GOTPCRELX: GotSlot from Place, Signed32;

    R_X86_64_TLSGD: GeneralDynamic from Place, Signed32, relaxable;
    R_X86_64_TLSLD: LocalDynamic from Place, Signed32, relaxable;
    R_X86_64_DTPOFF32: ModuleOffset from Zero, Signed32;
    R_X86_64_DTPOFF64: ModuleOffset from Zero, Word;
    R_X86_64_GOTPC32_TLSDESC: Descriptor from Place, Signed32, relaxable;
    R_X86_64_CODE_4_GOTPC32_TLSDESC: Descriptor from Place, Signed32, relaxable;
    R_X86_64_TLSDESC_CALL: Descriptor from Zero, Field::None, relaxable;
    R_X86_64_GOTTPOFF: InitialExec from Place, Signed32, relaxable;
    R_X86_64_CODE_4_GOTTPOFF: InitialExec from Place, Signed32;
    R_X86_64_CODE_5_GOTTPOFF: InitialExec from Place, Signed32;
    R_X86_64_CODE_6_GOTTPOFF: InitialExec from Place, Signed32;
    R_X86_64_TPOFF32: LocalExec from Zero, Signed32;
    R_X86_64_TPOFF64: LocalExec from Zero, Word;
};
