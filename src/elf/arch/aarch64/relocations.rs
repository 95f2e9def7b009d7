//! The relocation types of AArch64, with the formulas of its psABI. `arch/relocation.rs` has the letters.
//!
//! Two things that the psABI says in prose are in the formulas here: a branch may go through the PLT (`L`),
//! and an absolute `LO12` type keeps only the offset in a page.

use object::elf::*;

use crate::elf::arch::Field::{self, Instruction as In, Short, Signed32, Word};
use crate::elf::arch::RelocationRow;
use crate::elf::arch::relocation::Signedness::{Either, Signed};
use crate::elf::arch::relocation::relocation_types;
use crate::isa::aarch64::encode::*;

pub const R_AARCH64_PLT32: u32 = 314;
const R_AARCH64_GOTPCREL32: u32 = 315;
const R_AARCH64_AUTH_ABS64: u32 = 580;
const R_AARCH64_AUTH_MOVW_GOTOFF_G0: u32 = 581;
const R_AARCH64_AUTH_MOVW_GOTOFF_G0_NC: u32 = 582;
const R_AARCH64_AUTH_MOVW_GOTOFF_G1: u32 = 583;
const R_AARCH64_AUTH_MOVW_GOTOFF_G1_NC: u32 = 584;
const R_AARCH64_AUTH_MOVW_GOTOFF_G2: u32 = 585;
const R_AARCH64_AUTH_MOVW_GOTOFF_G2_NC: u32 = 586;
const R_AARCH64_AUTH_MOVW_GOTOFF_G3: u32 = 587;
const R_AARCH64_AUTH_GOT_LD_PREL19: u32 = 588;
const R_AARCH64_AUTH_LD64_GOTOFF_LO15: u32 = 589;
const R_AARCH64_AUTH_ADR_GOT_PAGE: u32 = 590;
const R_AARCH64_AUTH_LD64_GOT_LO12_NC: u32 = 591;
const R_AARCH64_AUTH_LD64_GOTPAGE_LO15: u32 = 592;
const R_AARCH64_AUTH_GOT_ADD_LO12_NC: u32 = 593;
const R_AARCH64_AUTH_GOT_ADR_PREL_LO21: u32 = 594;
const R_AARCH64_AUTH_TLSDESC_ADR_PAGE21: u32 = 595;
const R_AARCH64_AUTH_TLSDESC_LD64_LO12: u32 = 596;
const R_AARCH64_AUTH_TLSDESC_ADD_LO12: u32 = 597;

pub const TYPES: &[RelocationRow] = relocation_types! {
    R_AARCH64_NONE: "none", Field::None;
    R_AARCH64_ABS64: "S + A", Word;
    R_AARCH64_ABS32: "S + A", Short(4, Either);
    R_AARCH64_ABS16: "S + A", Short(2, Either);
    R_AARCH64_PREL64: "S + A - P", Word;
    R_AARCH64_PREL32: "S + A - P", Signed32;
    R_AARCH64_PREL16: "S + A - P", Short(2, Signed);
    R_AARCH64_GOTREL64: "S + A - GOT", Word;
    R_AARCH64_GOTREL32: "S + A - GOT", Signed32;

    R_AARCH64_MOVW_UABS_G0: "S + A", In(top_group::<0>);
    R_AARCH64_MOVW_UABS_G1: "S + A", In(top_group::<1>);
    R_AARCH64_MOVW_UABS_G2: "S + A", In(top_group::<2>);
    R_AARCH64_MOVW_UABS_G0_NC: "S + A", In(group::<0>);
    R_AARCH64_MOVW_UABS_G1_NC: "S + A", In(group::<1>);
    R_AARCH64_MOVW_UABS_G2_NC: "S + A", In(group::<2>);
    R_AARCH64_MOVW_UABS_G3: "S + A", In(group::<3>);
    R_AARCH64_MOVW_SABS_G0: "S + A", In(signed_group::<0>);
    R_AARCH64_MOVW_SABS_G1: "S + A", In(signed_group::<1>);
    R_AARCH64_MOVW_SABS_G2: "S + A", In(signed_group::<2>);
    R_AARCH64_MOVW_PREL_G0: "S + A - P", In(signed_group::<0>);
    R_AARCH64_MOVW_PREL_G1: "S + A - P", In(signed_group::<1>);
    R_AARCH64_MOVW_PREL_G2: "S + A - P", In(signed_group::<2>);
    R_AARCH64_MOVW_PREL_G3: "S + A - P", In(signed_group::<3>);
    R_AARCH64_MOVW_PREL_G0_NC: "S + A - P", In(group::<0>);
    R_AARCH64_MOVW_PREL_G1_NC: "S + A - P", In(group::<1>);
    R_AARCH64_MOVW_PREL_G2_NC: "S + A - P", In(group::<2>);

    R_AARCH64_LD_PREL_LO19: "S + A - P", In(words::<19, 5>);
    R_AARCH64_ADR_PREL_LO21: "S + A - P", In(adr);
    R_AARCH64_ADR_PREL_PG_HI21: "Page(S + A) - Page(P)", In(adrp);
    R_AARCH64_ADR_PREL_PG_HI21_NC: "Page(S + A) - Page(P)", In(adrp_unchecked);
    R_AARCH64_ADD_ABS_LO12_NC: "(S + A) & 0xfff", In(low::<0>);
    R_AARCH64_LDST8_ABS_LO12_NC: "(S + A) & 0xfff", In(low::<0>);
    R_AARCH64_LDST16_ABS_LO12_NC: "(S + A) & 0xfff", In(low::<1>);
    R_AARCH64_LDST32_ABS_LO12_NC: "(S + A) & 0xfff", In(low::<2>);
    R_AARCH64_LDST64_ABS_LO12_NC: "(S + A) & 0xfff", In(low::<3>);
    R_AARCH64_LDST128_ABS_LO12_NC: "(S + A) & 0xfff", In(low::<4>);

    R_AARCH64_TSTBR14: "L + A - P", In(words::<14, 5>);
    R_AARCH64_CONDBR19: "L + A - P", In(words::<19, 5>);
    R_AARCH64_JUMP26: "L + A - P", In(words::<26, 0>);
    R_AARCH64_CALL26: "L + A - P", In(words::<26, 0>);
    R_AARCH64_PLT32: "L + A - P", Signed32;

    R_AARCH64_GOT_LD_PREL19: "G(GDAT(S)) - P", In(words::<19, 5>);
    R_AARCH64_ADR_GOT_PAGE: "Page(G(GDAT(S))) - Page(P)", In(adrp);
    R_AARCH64_LD64_GOT_LO12_NC: "G(GDAT(S))", In(low::<3>);
    R_AARCH64_LD64_GOTOFF_LO15: "G(GDAT(S)) - GOT", In(small_got);
    R_AARCH64_LD64_GOTPAGE_LO15: "G(GDAT(S)) - Page(GOT)", In(small_got);
    R_AARCH64_GOTPCREL32: "G(GDAT(S)) + A - P", Signed32;

    R_AARCH64_TLSGD_ADR_PREL21: "G(GTLSIDX(S)) - P", In(adr);
    R_AARCH64_TLSGD_ADR_PAGE21: "Page(G(GTLSIDX(S))) - Page(P)", In(adrp);
    R_AARCH64_TLSGD_ADD_LO12_NC: "G(GTLSIDX(S))", In(low::<0>);
    R_AARCH64_TLSLD_ADR_PREL21: "G(GLDM(S)) - P", In(adr);
    R_AARCH64_TLSLD_ADR_PAGE21: "Page(G(GLDM(S))) - Page(P)", In(adrp);
    R_AARCH64_TLSLD_ADD_LO12_NC: "G(GLDM(S))", In(low::<0>);
    R_AARCH64_TLSLD_ADD_DTPREL_HI12: "DTPREL(S + A)", In(high);
    R_AARCH64_TLSLD_ADD_DTPREL_LO12: "DTPREL(S + A)", In(only_low::<0>);
    R_AARCH64_TLSLD_ADD_DTPREL_LO12_NC: "DTPREL(S + A)", In(low::<0>);
    R_AARCH64_TLS_DTPREL: "DTPREL(S + A)", Word;

    R_AARCH64_TLSDESC_ADR_PAGE21: "Page(G(GTLSDESC(S))) - Page(P)", In(adrp), relaxable;
    R_AARCH64_TLSDESC_LD64_LO12: "G(GTLSDESC(S))", In(low::<3>), relaxable;
    R_AARCH64_TLSDESC_ADD_LO12: "G(GTLSDESC(S))", In(low::<0>), relaxable;
    R_AARCH64_TLSDESC_CALL: "G(GTLSDESC(S))", Field::None, relaxable;

    R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21: "Page(G(GTPREL(S))) - Page(P)", In(adrp), relaxable;
    R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC: "G(GTPREL(S))", In(low::<3>), relaxable;
    R_AARCH64_TLSIE_LD_GOTTPREL_PREL19: "G(GTPREL(S)) - P", In(words::<19, 5>);

    R_AARCH64_TLSLE_MOVW_TPREL_G0: "TPREL(S + A)", In(signed_group::<0>);
    R_AARCH64_TLSLE_MOVW_TPREL_G1: "TPREL(S + A)", In(signed_group::<1>);
    R_AARCH64_TLSLE_MOVW_TPREL_G2: "TPREL(S + A)", In(signed_group::<2>);
    R_AARCH64_TLSLE_MOVW_TPREL_G0_NC: "TPREL(S + A)", In(group::<0>);
    R_AARCH64_TLSLE_MOVW_TPREL_G1_NC: "TPREL(S + A)", In(group::<1>);
    R_AARCH64_TLSLE_ADD_TPREL_HI12: "TPREL(S + A)", In(high);
    R_AARCH64_TLSLE_ADD_TPREL_LO12: "TPREL(S + A)", In(only_low::<0>);
    R_AARCH64_TLSLE_ADD_TPREL_LO12_NC: "TPREL(S + A)", In(low::<0>);
    R_AARCH64_TLSLE_LDST8_TPREL_LO12: "TPREL(S + A)", In(only_low::<0>);
    R_AARCH64_TLSLE_LDST16_TPREL_LO12: "TPREL(S + A)", In(only_low::<1>);
    R_AARCH64_TLSLE_LDST32_TPREL_LO12: "TPREL(S + A)", In(only_low::<2>);
    R_AARCH64_TLSLE_LDST64_TPREL_LO12: "TPREL(S + A)", In(only_low::<3>);
    R_AARCH64_TLSLE_LDST128_TPREL_LO12: "TPREL(S + A)", In(only_low::<4>);
    R_AARCH64_TLSLE_LDST8_TPREL_LO12_NC: "TPREL(S + A)", In(low::<0>);
    R_AARCH64_TLSLE_LDST16_TPREL_LO12_NC: "TPREL(S + A)", In(low::<1>);
    R_AARCH64_TLSLE_LDST32_TPREL_LO12_NC: "TPREL(S + A)", In(low::<2>);
    R_AARCH64_TLSLE_LDST64_TPREL_LO12_NC: "TPREL(S + A)", In(low::<3>);
    R_AARCH64_TLSLE_LDST128_TPREL_LO12_NC: "TPREL(S + A)", In(low::<4>);

    // These have the loader sign pointers, for the PAuth ABI. They are here so that a refusal can name them.
    R_AARCH64_AUTH_ABS64: "unsupported", Field::None;
    R_AARCH64_AUTH_MOVW_GOTOFF_G0: "unsupported", Field::None;
    R_AARCH64_AUTH_MOVW_GOTOFF_G0_NC: "unsupported", Field::None;
    R_AARCH64_AUTH_MOVW_GOTOFF_G1: "unsupported", Field::None;
    R_AARCH64_AUTH_MOVW_GOTOFF_G1_NC: "unsupported", Field::None;
    R_AARCH64_AUTH_MOVW_GOTOFF_G2: "unsupported", Field::None;
    R_AARCH64_AUTH_MOVW_GOTOFF_G2_NC: "unsupported", Field::None;
    R_AARCH64_AUTH_MOVW_GOTOFF_G3: "unsupported", Field::None;
    R_AARCH64_AUTH_GOT_LD_PREL19: "unsupported", Field::None;
    R_AARCH64_AUTH_LD64_GOTOFF_LO15: "unsupported", Field::None;
    R_AARCH64_AUTH_ADR_GOT_PAGE: "unsupported", Field::None;
    R_AARCH64_AUTH_LD64_GOT_LO12_NC: "unsupported", Field::None;
    R_AARCH64_AUTH_LD64_GOTPAGE_LO15: "unsupported", Field::None;
    R_AARCH64_AUTH_GOT_ADD_LO12_NC: "unsupported", Field::None;
    R_AARCH64_AUTH_GOT_ADR_PREL_LO21: "unsupported", Field::None;
    R_AARCH64_AUTH_TLSDESC_ADR_PAGE21: "unsupported", Field::None;
    R_AARCH64_AUTH_TLSDESC_LD64_LO12: "unsupported", Field::None;
    R_AARCH64_AUTH_TLSDESC_ADD_LO12: "unsupported", Field::None;
};
