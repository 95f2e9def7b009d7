//! The relocation types of x86-64, with the formulas of its psABI. `arch/relocation.rs` has the letters.

use object::elf::*;

use crate::elf::arch::Field::{self, Short, Signed32, Unsigned32, Word};
use crate::elf::arch::RelocationRow;
use crate::elf::arch::relocation::Signedness::{Either, Signed};
use crate::elf::arch::relocation::relocation_types;

// For instructions with APX's prefixes.
pub const R_X86_64_CODE_4_GOTPCRELX: u32 = 43;
const R_X86_64_CODE_4_GOTTPOFF: u32 = 44;
pub const R_X86_64_CODE_4_GOTPC32_TLSDESC: u32 = 45;
const R_X86_64_CODE_5_GOTPCRELX: u32 = 46;
const R_X86_64_CODE_5_GOTTPOFF: u32 = 47;
const R_X86_64_CODE_6_GOTPCRELX: u32 = 49;
const R_X86_64_CODE_6_GOTTPOFF: u32 = 50;

pub const TYPES: &[RelocationRow] = relocation_types! {
    R_X86_64_NONE: "none", Field::None;
    R_X86_64_64: "S + A", Word;
    R_X86_64_32: "S + A", Unsigned32;
    R_X86_64_32S: "S + A", Signed32;
    R_X86_64_16: "S + A", Short(2, Either);
    R_X86_64_8: "S + A", Short(1, Either);
    R_X86_64_PC64: "S + A - P", Word;
    R_X86_64_PC32: "S + A - P", Signed32;
    R_X86_64_PC16: "S + A - P", Short(2, Either);
    R_X86_64_PC8: "S + A - P", Short(1, Signed);
    R_X86_64_GOTOFF64: "S + A - GOT", Word;
    R_X86_64_PLT32: "L + A - P", Signed32;
    R_X86_64_PLTOFF64: "L + A - GOT", Word;
    R_X86_64_SIZE32: "Z + A", Unsigned32;
    R_X86_64_SIZE64: "Z + A", Word;

    R_X86_64_GOTPC32: "GOT + A - P", Signed32;
    R_X86_64_GOTPC64: "GOT + A - P", Word;
    R_X86_64_GOT32: "G + A", Signed32;
    R_X86_64_GOT64: "G + A", Word;
    R_X86_64_GOTPLT64: "G + A", Word;
    R_X86_64_GOTPCREL: "G + GOT + A - P", Signed32;
    R_X86_64_GOTPCREL64: "G + GOT + A - P", Word;
    R_X86_64_GOTPCRELX: "G + GOT + A - P", Signed32, relaxable;
    R_X86_64_REX_GOTPCRELX: "G + GOT + A - P", Signed32, relaxable;
    R_X86_64_CODE_4_GOTPCRELX: "G + GOT + A - P", Signed32, relaxable;
    R_X86_64_CODE_5_GOTPCRELX: "G + GOT + A - P", Signed32;
    R_X86_64_CODE_6_GOTPCRELX: "G + GOT + A - P", Signed32;

    R_X86_64_TLSGD: "G(GTLSIDX(S)) + A - P", Signed32, relaxable;
    R_X86_64_TLSLD: "G(GLDM(S)) + A - P", Signed32, relaxable;
    R_X86_64_DTPOFF32: "DTPREL(S + A)", Signed32;
    R_X86_64_DTPOFF64: "DTPREL(S + A)", Word;
    R_X86_64_GOTPC32_TLSDESC: "G(GTLSDESC(S)) + A - P", Signed32, relaxable;
    R_X86_64_CODE_4_GOTPC32_TLSDESC: "G(GTLSDESC(S)) + A - P", Signed32, relaxable;
    R_X86_64_TLSDESC_CALL: "G(GTLSDESC(S))", Field::None, relaxable;
    R_X86_64_GOTTPOFF: "G(GTPREL(S)) + A - P", Signed32, relaxable;
    R_X86_64_CODE_4_GOTTPOFF: "G(GTPREL(S)) + A - P", Signed32;
    R_X86_64_CODE_5_GOTTPOFF: "G(GTPREL(S)) + A - P", Signed32;
    R_X86_64_CODE_6_GOTTPOFF: "G(GTPREL(S)) + A - P", Signed32;
    R_X86_64_TPOFF32: "TPREL(S + A)", Signed32;
    R_X86_64_TPOFF64: "TPREL(S + A)", Word;
};
