//! The relocations of AArch64.

use object::elf::*;

use super::encode::*;
use crate::elf::arch::Field::{self, Instruction as In, Short, Signed32, Word};
use crate::elf::arch::relocation::relocation_types;
use crate::elf::arch::{Base, Expression, RelocationType};

pub const R_AARCH64_PLT32: u32 = 314;
const R_AARCH64_GOTPCREL32: u32 = 315;

pub const TYPES: &[(u32, RelocationType)] = relocation_types! {
    R_AARCH64_NONE: Nothing from Zero, Field::None;
    R_AARCH64_ABS64: Word from Zero, Word;
    R_AARCH64_ABS32: Narrow from Zero, Short(4, true);
    R_AARCH64_ABS16: Narrow from Zero, Short(2, true);
    R_AARCH64_PREL64: Relative from Place, Word;
    R_AARCH64_PREL32: Relative from Place, Signed32;
    R_AARCH64_PREL16: Relative from Place, Short(2, false);
    R_AARCH64_GOTREL64: Relative from Got, Word;
    R_AARCH64_GOTREL32: Relative from Got, Signed32;

    R_AARCH64_MOVW_UABS_G0: Narrow from Zero, In(top_group::<0>);
    R_AARCH64_MOVW_UABS_G1: Narrow from Zero, In(top_group::<1>);
    R_AARCH64_MOVW_UABS_G2: Narrow from Zero, In(top_group::<2>);
    R_AARCH64_MOVW_UABS_G0_NC: Narrow from Zero, In(group::<0>);
    R_AARCH64_MOVW_UABS_G1_NC: Narrow from Zero, In(group::<1>);
    R_AARCH64_MOVW_UABS_G2_NC: Narrow from Zero, In(group::<2>);
    R_AARCH64_MOVW_UABS_G3: Narrow from Zero, In(group::<3>);
    R_AARCH64_MOVW_SABS_G0: Narrow from Zero, In(signed_group::<0>);
    R_AARCH64_MOVW_SABS_G1: Narrow from Zero, In(signed_group::<1>);
    R_AARCH64_MOVW_SABS_G2: Narrow from Zero, In(signed_group::<2>);
    R_AARCH64_MOVW_PREL_G0: Relative from Place, In(signed_group::<0>);
    R_AARCH64_MOVW_PREL_G1: Relative from Place, In(signed_group::<1>);
    R_AARCH64_MOVW_PREL_G2: Relative from Place, In(signed_group::<2>);
    R_AARCH64_MOVW_PREL_G3: Relative from Place, In(signed_group::<3>);
    R_AARCH64_MOVW_PREL_G0_NC: Relative from Place, In(group::<0>);
    R_AARCH64_MOVW_PREL_G1_NC: Relative from Place, In(group::<1>);
    R_AARCH64_MOVW_PREL_G2_NC: Relative from Place, In(group::<2>);

    R_AARCH64_LD_PREL_LO19: Relative from Place, In(words::<19, 5>);
    R_AARCH64_ADR_PREL_LO21: Relative from Place, In(adr);
    R_AARCH64_ADR_PREL_PG_HI21: Relative from Page, In(adrp);
    R_AARCH64_ADR_PREL_PG_HI21_NC: Relative from Page, In(adrp_unchecked);
    R_AARCH64_ADD_ABS_LO12_NC: Relative from Zero, In(low::<0>);
    R_AARCH64_LDST8_ABS_LO12_NC: Relative from Zero, In(low::<0>);
    R_AARCH64_LDST16_ABS_LO12_NC: Relative from Zero, In(low::<1>);
    R_AARCH64_LDST32_ABS_LO12_NC: Relative from Zero, In(low::<2>);
    R_AARCH64_LDST64_ABS_LO12_NC: Relative from Zero, In(low::<3>);
    R_AARCH64_LDST128_ABS_LO12_NC: Relative from Zero, In(low::<4>);

    R_AARCH64_TSTBR14: Call from Place, In(words::<14, 5>);
    R_AARCH64_CONDBR19: Call from Place, In(words::<19, 5>);
    R_AARCH64_JUMP26: Call from Place, In(words::<26, 0>);
    R_AARCH64_CALL26: Call from Place, In(words::<26, 0>);
    R_AARCH64_PLT32: Call from Place, Signed32;

    R_AARCH64_GOT_LD_PREL19: GotSlot from Place, In(words::<19, 5>);
    R_AARCH64_ADR_GOT_PAGE: GotSlot from Page, In(adrp);
    R_AARCH64_LD64_GOT_LO12_NC: GotSlot from Zero, In(low::<3>);
    R_AARCH64_LD64_GOTOFF_LO15: GotSlot from Got, In(small_got);
    R_AARCH64_LD64_GOTPAGE_LO15: GotSlot from GotPage, In(small_got);
    R_AARCH64_GOTPCREL32: GotSlot from Place, Signed32;

    R_AARCH64_TLSGD_ADR_PREL21: GeneralDynamic from Place, In(adr);
    R_AARCH64_TLSGD_ADR_PAGE21: GeneralDynamic from Page, In(adrp);
    R_AARCH64_TLSGD_ADD_LO12_NC: GeneralDynamic from Zero, In(low::<0>);
    R_AARCH64_TLSLD_ADR_PREL21: LocalDynamic from Place, In(adr);
    R_AARCH64_TLSLD_ADR_PAGE21: LocalDynamic from Page, In(adrp);
    R_AARCH64_TLSLD_ADD_LO12_NC: LocalDynamic from Zero, In(low::<0>);
    R_AARCH64_TLSLD_ADD_DTPREL_HI12: ModuleOffset from Zero, In(high);
    R_AARCH64_TLSLD_ADD_DTPREL_LO12: ModuleOffset from Zero, In(only_low::<0>);
    R_AARCH64_TLSLD_ADD_DTPREL_LO12_NC: ModuleOffset from Zero, In(low::<0>);
    R_AARCH64_TLS_DTPREL: ModuleOffset from Zero, Word;

    R_AARCH64_TLSDESC_ADR_PAGE21: Descriptor from Page, In(adrp), relaxable;
    R_AARCH64_TLSDESC_LD64_LO12: Descriptor from Zero, In(low::<3>), relaxable;
    R_AARCH64_TLSDESC_ADD_LO12: Descriptor from Zero, In(low::<0>), relaxable;
    R_AARCH64_TLSDESC_CALL: Descriptor from Zero, Field::None, relaxable;

    R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21: InitialExec from Page, In(adrp), relaxable;
    R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC: InitialExec from Zero, In(low::<3>), relaxable;
    R_AARCH64_TLSIE_LD_GOTTPREL_PREL19: InitialExec from Place, In(words::<19, 5>);

    R_AARCH64_TLSLE_MOVW_TPREL_G0: LocalExec from Zero, In(signed_group::<0>);
    R_AARCH64_TLSLE_MOVW_TPREL_G1: LocalExec from Zero, In(signed_group::<1>);
    R_AARCH64_TLSLE_MOVW_TPREL_G2: LocalExec from Zero, In(signed_group::<2>);
    R_AARCH64_TLSLE_MOVW_TPREL_G0_NC: LocalExec from Zero, In(group::<0>);
    R_AARCH64_TLSLE_MOVW_TPREL_G1_NC: LocalExec from Zero, In(group::<1>);
    R_AARCH64_TLSLE_ADD_TPREL_HI12: LocalExec from Zero, In(high);
    R_AARCH64_TLSLE_ADD_TPREL_LO12: LocalExec from Zero, In(only_low::<0>);
    R_AARCH64_TLSLE_ADD_TPREL_LO12_NC: LocalExec from Zero, In(low::<0>);
    R_AARCH64_TLSLE_LDST8_TPREL_LO12: LocalExec from Zero, In(only_low::<0>);
    R_AARCH64_TLSLE_LDST16_TPREL_LO12: LocalExec from Zero, In(only_low::<1>);
    R_AARCH64_TLSLE_LDST32_TPREL_LO12: LocalExec from Zero, In(only_low::<2>);
    R_AARCH64_TLSLE_LDST64_TPREL_LO12: LocalExec from Zero, In(only_low::<3>);
    R_AARCH64_TLSLE_LDST128_TPREL_LO12: LocalExec from Zero, In(only_low::<4>);
    R_AARCH64_TLSLE_LDST8_TPREL_LO12_NC: LocalExec from Zero, In(low::<0>);
    R_AARCH64_TLSLE_LDST16_TPREL_LO12_NC: LocalExec from Zero, In(low::<1>);
    R_AARCH64_TLSLE_LDST32_TPREL_LO12_NC: LocalExec from Zero, In(low::<2>);
    R_AARCH64_TLSLE_LDST64_TPREL_LO12_NC: LocalExec from Zero, In(low::<3>);
    R_AARCH64_TLSLE_LDST128_TPREL_LO12_NC: LocalExec from Zero, In(low::<4>);
};
