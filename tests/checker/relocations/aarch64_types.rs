//! The tables of AAELF64: what each relocation of an instruction computes, and which bits it sets.

use object::elf::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Address,
    Callee,
    GotSlot,
    TpOffset,
    DtpOffset,
    InitialExecSlot,
    GeneralDynamicSlot,
    LocalDynamicSlot,
    DescriptorSlot,
}

/// What is taken from the value.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Zero,
    Place,
    Got,
    GotPage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Adr,
    Adrp,
    /// A count of instructions: its lowest bit, and its width.
    Offset(u32, u32),
    /// Bits 11 to 0, scaled down by this shift.
    Low12(u32),
    /// The whole value in 12 bits, scaled down by this shift.
    Whole12(u32),
    /// Bits 23 to 12.
    High12,
    /// A group of 16 bits for a MOVK, or for an instruction that stays as it is.
    Move(u32),
    /// The same, and no higher bit is set.
    MoveUnsigned(u32),
    /// The same, in a MOVZ or MOVN as the sign needs.
    MoveSigned(u32),
}

pub fn rule(kind: u32) -> Option<(Value, Origin, Field)> {
    use Field::*;
    use Origin::*;
    use Value::*;
    Some(match kind {
        R_AARCH64_MOVW_UABS_G0 => (Address, Zero, MoveUnsigned(0)),
        R_AARCH64_MOVW_UABS_G0_NC => (Address, Zero, Move(0)),
        R_AARCH64_MOVW_UABS_G1 => (Address, Zero, MoveUnsigned(1)),
        R_AARCH64_MOVW_UABS_G1_NC => (Address, Zero, Move(1)),
        R_AARCH64_MOVW_UABS_G2 => (Address, Zero, MoveUnsigned(2)),
        R_AARCH64_MOVW_UABS_G2_NC => (Address, Zero, Move(2)),
        R_AARCH64_MOVW_UABS_G3 => (Address, Zero, Move(3)),
        R_AARCH64_MOVW_SABS_G0 => (Address, Zero, MoveSigned(0)),
        R_AARCH64_MOVW_SABS_G1 => (Address, Zero, MoveSigned(1)),
        R_AARCH64_MOVW_SABS_G2 => (Address, Zero, MoveSigned(2)),
        R_AARCH64_LD_PREL_LO19 => (Address, Place, Offset(5, 19)),
        R_AARCH64_ADR_PREL_LO21 => (Address, Place, Adr),
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_PREL_PG_HI21_NC => (Address, Place, Adrp),
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => (Address, Zero, Low12(0)),
        R_AARCH64_LDST16_ABS_LO12_NC => (Address, Zero, Low12(1)),
        R_AARCH64_LDST32_ABS_LO12_NC => (Address, Zero, Low12(2)),
        R_AARCH64_LDST64_ABS_LO12_NC => (Address, Zero, Low12(3)),
        R_AARCH64_LDST128_ABS_LO12_NC => (Address, Zero, Low12(4)),
        R_AARCH64_TSTBR14 => (Callee, Place, Offset(5, 14)),
        R_AARCH64_CONDBR19 => (Callee, Place, Offset(5, 19)),
        R_AARCH64_JUMP26 | R_AARCH64_CALL26 => (Callee, Place, Offset(0, 26)),
        R_AARCH64_MOVW_PREL_G0 => (Address, Place, MoveSigned(0)),
        R_AARCH64_MOVW_PREL_G0_NC => (Address, Place, Move(0)),
        R_AARCH64_MOVW_PREL_G1 => (Address, Place, MoveSigned(1)),
        R_AARCH64_MOVW_PREL_G1_NC => (Address, Place, Move(1)),
        R_AARCH64_MOVW_PREL_G2 => (Address, Place, MoveSigned(2)),
        R_AARCH64_MOVW_PREL_G2_NC => (Address, Place, Move(2)),
        R_AARCH64_MOVW_PREL_G3 => (Address, Place, MoveSigned(3)),
        R_AARCH64_MOVW_GOTOFF_G0_NC => (GotSlot, Got, Move(0)),
        R_AARCH64_MOVW_GOTOFF_G1 => (GotSlot, Got, MoveSigned(1)),
        R_AARCH64_GOT_LD_PREL19 => (GotSlot, Place, Offset(5, 19)),
        R_AARCH64_LD64_GOTOFF_LO15 => (GotSlot, Got, Whole12(3)),
        R_AARCH64_ADR_GOT_PAGE => (GotSlot, Place, Adrp),
        R_AARCH64_LD64_GOT_LO12_NC => (GotSlot, Zero, Low12(3)),
        R_AARCH64_LD64_GOTPAGE_LO15 => (GotSlot, GotPage, Whole12(3)),
        R_AARCH64_TLSGD_ADR_PREL21 => (GeneralDynamicSlot, Place, Adr),
        R_AARCH64_TLSGD_ADR_PAGE21 => (GeneralDynamicSlot, Place, Adrp),
        R_AARCH64_TLSGD_ADD_LO12_NC => (GeneralDynamicSlot, Zero, Low12(0)),
        R_AARCH64_TLSGD_MOVW_G1 => (GeneralDynamicSlot, Got, MoveSigned(1)),
        R_AARCH64_TLSGD_MOVW_G0_NC => (GeneralDynamicSlot, Got, Move(0)),
        R_AARCH64_TLSLD_ADR_PREL21 => (LocalDynamicSlot, Place, Adr),
        R_AARCH64_TLSLD_ADR_PAGE21 => (LocalDynamicSlot, Place, Adrp),
        R_AARCH64_TLSLD_ADD_LO12_NC => (LocalDynamicSlot, Zero, Low12(0)),
        R_AARCH64_TLSLD_MOVW_DTPREL_G2..=R_AARCH64_TLSLD_LDST64_DTPREL_LO12_NC => {
            (DtpOffset, Zero, tls_offset_field(kind - R_AARCH64_TLSLD_MOVW_DTPREL_G2))
        }
        R_AARCH64_TLSLD_LDST128_DTPREL_LO12 => (DtpOffset, Zero, Whole12(4)),
        R_AARCH64_TLSLD_LDST128_DTPREL_LO12_NC => (DtpOffset, Zero, Low12(4)),
        R_AARCH64_TLSIE_MOVW_GOTTPREL_G1 => (InitialExecSlot, Got, MoveSigned(1)),
        R_AARCH64_TLSIE_MOVW_GOTTPREL_G0_NC => (InitialExecSlot, Got, Move(0)),
        R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => (InitialExecSlot, Place, Adrp),
        R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => (InitialExecSlot, Zero, Low12(3)),
        R_AARCH64_TLSIE_LD_GOTTPREL_PREL19 => (InitialExecSlot, Place, Offset(5, 19)),
        R_AARCH64_TLSLE_MOVW_TPREL_G2..=R_AARCH64_TLSLE_LDST64_TPREL_LO12_NC => {
            (TpOffset, Zero, tls_offset_field(kind - R_AARCH64_TLSLE_MOVW_TPREL_G2))
        }
        R_AARCH64_TLSLE_LDST128_TPREL_LO12 => (TpOffset, Zero, Whole12(4)),
        R_AARCH64_TLSLE_LDST128_TPREL_LO12_NC => (TpOffset, Zero, Low12(4)),
        R_AARCH64_TLSDESC_LD_PREL19 => (DescriptorSlot, Place, Offset(5, 19)),
        R_AARCH64_TLSDESC_ADR_PREL21 => (DescriptorSlot, Place, Adr),
        R_AARCH64_TLSDESC_ADR_PAGE21 => (DescriptorSlot, Place, Adrp),
        R_AARCH64_TLSDESC_LD64_LO12 => (DescriptorSlot, Zero, Low12(3)),
        R_AARCH64_TLSDESC_ADD_LO12 => (DescriptorSlot, Zero, Low12(0)),
        R_AARCH64_TLSDESC_OFF_G1 => (DescriptorSlot, Got, MoveSigned(1)),
        R_AARCH64_TLSDESC_OFF_G0_NC => (DescriptorSlot, Got, Move(0)),
        _ => return None,
    })
}

/// The DTPREL and TPREL types are numbered in the same order.
fn tls_offset_field(number: u32) -> Field {
    match number {
        0 => Field::MoveSigned(2),
        1 => Field::MoveSigned(1),
        2 => Field::Move(1),
        3 => Field::MoveSigned(0),
        4 => Field::Move(0),
        5 => Field::High12,
        6 => Field::Whole12(0),
        7 => Field::Low12(0),
        _ if number.is_multiple_of(2) => Field::Whole12((number - 8) / 2),
        _ => Field::Low12((number - 8) / 2),
    }
}
