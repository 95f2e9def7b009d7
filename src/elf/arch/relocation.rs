//! A relocation type as data: what it refers to, what it counts from, and how it is stored.
//!
//! Each machine's table gives a type's formula, in the letters of the psABIs, and this module reads it.
//!
//! | Term             | Means                                                              |
//! |------------------|--------------------------------------------------------------------|
//! | `S`, `Z`         | the symbol's address, and its size                                 |
//! | `A`              | the addend                                                         |
//! | `P`              | the place: the address of the field that is relocated              |
//! | `L`              | the symbol's PLT entry, or `S` if it needs none                    |
//! | `GOT`            | the address of the global offset table                             |
//! | `G`              | the offset of the symbol's GOT slot from `GOT`                     |
//! | `G(X)`           | the address of the GOT slots that hold `X`                         |
//! | `Page(X)`        | `X` rounded down to 4 KiB                                          |
//! | `GDAT`           | a symbol's address                                                 |
//! | `GTLSIDX`        | a thread-local variable's module and offset                        |
//! | `GLDM`           | this module, and the offset zero                                   |
//! | `GTLSDESC`       | a thread-local variable's descriptor                               |
//! | `TPREL, GTPREL`  | its offset from the thread pointer                                 |
//! | `DTPREL`         | its offset in its module's block                                   |
//!
//! The x86-64 psABI gives no formulas for TLS, so that table borrows the operators of AArch64's.

use crate::elf::model::elf_class::ElfClass;
use crate::isa::RelocationError;

#[derive(Clone, Copy)]
pub struct RelocationType {
    pub name: &'static str,
    pub expression: Expression,
    pub base: Base,
    pub field: Field,
    /// Its code can be rewritten when the link allows a cheaper way.
    pub relaxable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expression {
    Unknown,
    /// The relocation only keeps its target alive.
    Nothing,
    /// An address, as a distance or an offset in a page, which holds wherever the output is loaded.
    Relative,
    Call,
    /// An address in a whole word, which the loader can fix.
    Word,
    /// An address in less than a word, which the loader cannot fix.
    Narrow,
    Size,
    GotSlot,
    /// The address of the GOT, whatever the symbol.
    GotBase,
    Tls(Tls),
}

/// The part that a relocation plays in an access to a thread-local variable: see `route/tls.rs`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tls {
    GeneralDynamic,
    LocalDynamic,
    Descriptor,
    InitialExec,
    LocalExec,
    /// An offset in the module's block, which the local-dynamic model adds.
    DtpOffset,
}

/// What a formula subtracts from its target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Zero,
    Place,
    /// The distance between 4 KiB pages.
    Page,
    Got,
    GotPage,
}

/// How a relocation's value is stored.
#[derive(Clone, Copy)]
pub enum Field {
    None,
    /// A whole address. [`RelocationTypes::new`] turns it into `Word32` for a machine of 32 bits.
    Word,
    /// Any value fits, since addresses wrap at this width.
    Word32,
    Signed32,
    Unsigned32,
    /// A field of this many bytes.
    Short(u8, Signedness),
    /// Puts a value into a 32-bit instruction.
    Instruction(fn(u32, i64) -> Result<u32, RelocationError>),
}

/// Which values may fill a field.
#[derive(Clone, Copy)]
pub enum Signedness {
    Signed,
    /// A value may fit as a signed number or as an unsigned one.
    Either,
}

#[inline(always)]
fn bytes_at<const N: usize>(bytes: &mut [u8], offset: u64) -> Result<&mut [u8; N], RelocationError> {
    bytes
        .get_mut(offset as usize..)
        .and_then(|rest| rest.first_chunk_mut())
        .ok_or(RelocationError::OutsideSection)
}

impl Field {
    /// The addend that a `REL` relocation has in this field. `None` if the field lies outside `bytes`, or is part of
    /// an instruction, for which the table has only an encoder.
    pub fn load(self, bytes: &[u8], offset: u64) -> Option<i64> {
        let size = match self {
            Self::None => return Some(0),
            Self::Instruction(_) => return None,
            Self::Word => size_of::<u64>(),
            Self::Word32 | Self::Signed32 | Self::Unsigned32 => size_of::<u32>(),
            Self::Short(size, _) => size.into(),
        };
        let field = bytes.get(offset as usize..)?.get(..size)?;
        // The field goes to the top of a word, so that the shift extends its sign.
        let mut word = [0; size_of::<i64>()];
        let unused = word.len() - size;
        word[unused..].copy_from_slice(field);
        Some(i64::from_le_bytes(word) >> (unused as u32 * u8::BITS))
    }

    #[inline(always)]
    pub fn store(self, bytes: &mut [u8], offset: u64, value: u64) -> Result<(), RelocationError> {
        let signed = value as i64;
        match self {
            Self::Signed32 => {
                // A value that is out of range is reported before a field that is out of bounds.
                RelocationError::check_signed(signed, 32)?;
                *bytes_at(bytes, offset)? = (value as u32).to_le_bytes();
            }
            Self::Word => *bytes_at(bytes, offset)? = value.to_le_bytes(),
            Self::Word32 => *bytes_at(bytes, offset)? = (value as u32).to_le_bytes(),
            Self::Unsigned32 => {
                RelocationError::check(signed, 0, u32::MAX.into())?;
                *bytes_at(bytes, offset)? = (value as u32).to_le_bytes();
            }
            Self::Instruction(encode) => {
                let instruction = bytes_at(bytes, offset)?;
                *instruction = encode(u32::from_le_bytes(*instruction), signed)?.to_le_bytes();
            }
            Self::Short(size, signedness) => {
                let bits = 8 * size;
                let min = -1 << (bits - 1);
                let max = match signedness {
                    Signedness::Signed => (1 << (bits - 1)) - 1,
                    Signedness::Either => (1 << bits) - 1,
                };
                RelocationError::check(signed, min, max)?;
                let size = usize::from(size);
                let field = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size));
                field.ok_or(RelocationError::OutsideSection)?.copy_from_slice(&value.to_le_bytes()[..size]);
            }
            Self::None => {}
        }
        Ok(())
    }
}

/// A machine's relocation types, by their numbers.
pub struct RelocationTypes(Vec<RelocationType>);

const UNKNOWN: RelocationType = RelocationType {
    name: "",
    expression: Expression::Unknown,
    base: Base::Zero,
    field: Field::None,
    relaxable: false,
};

impl RelocationTypes {
    pub fn new(rows: &[RelocationRow], class: ElfClass) -> Self {
        let count = rows.iter().map(|row| row.kind as usize + 1).max().unwrap_or(0);
        let mut relocation_types = vec![UNKNOWN; count];
        for &RelocationRow { kind, name, formula, field, relaxable } in rows {
            let (expression, base) = read_formula(formula, field);
            let field = match field {
                Field::Word if !class.is_64() => Field::Word32,
                other => other,
            };
            relocation_types[kind as usize] = RelocationType { name, expression, base, field, relaxable };
        }
        Self(relocation_types)
    }

    #[inline(always)]
    pub fn get(&self, kind: u32) -> &RelocationType {
        self.0.get(kind as usize).unwrap_or(&UNKNOWN)
    }
}

fn read_formula(formula: &str, field: Field) -> (Expression, Base) {
    let (term, base) = match formula.rsplit_once(" - ") {
        None => (formula, Base::Zero),
        Some((term, "P")) => (term, Base::Place),
        Some((term, "Page(P)")) => (&term["Page(".len()..term.len() - 1], Base::Page),
        Some((term, "GOT")) => (term, Base::Got),
        Some((term, "Page(GOT)")) => (term, Base::GotPage),
        Some(_) => unreachable!("a table has the unknown formula {formula}"),
    };
    let expression = match term {
        "unsupported" => Expression::Unknown,
        "none" => Expression::Nothing,
        "S + A" if base != Base::Zero => Expression::Relative,
        "S + A" if matches!(field, Field::Word) => Expression::Word,
        "S + A" => Expression::Narrow,
        "(S + A) & 0xfff" => Expression::Relative,
        "L + A" => Expression::Call,
        "Z + A" => Expression::Size,
        "GOT + A" => Expression::GotBase,
        "G + A" => return (Expression::GotSlot, Base::Got),
        "G + GOT + A" | "G(GDAT(S))" | "G(GDAT(S)) + A" => Expression::GotSlot,
        "G(GTLSIDX(S))" | "G(GTLSIDX(S)) + A" => Expression::Tls(Tls::GeneralDynamic),
        "G(GLDM(S))" | "G(GLDM(S)) + A" => Expression::Tls(Tls::LocalDynamic),
        "G(GTLSDESC(S))" | "G(GTLSDESC(S)) + A" => Expression::Tls(Tls::Descriptor),
        "G(GTPREL(S))" | "G(GTPREL(S)) + A" => Expression::Tls(Tls::InitialExec),
        "TPREL(S + A)" => Expression::Tls(Tls::LocalExec),
        "DTPREL(S + A)" => Expression::Tls(Tls::DtpOffset),
        _ => unreachable!("a table has the unknown formula {formula}"),
    };
    (expression, base)
}

/// A line of a machine's table.
pub struct RelocationRow {
    pub kind: u32,
    pub name: &'static str,
    pub formula: &'static str,
    pub field: Field,
    pub relaxable: bool,
}

/// Each line is `NAME: "formula", field`, and then `relaxable` if its code can be rewritten.
macro_rules! relocation_types {
    ($($name:ident: $formula:literal, $field:expr $(, $relaxable:ident)?;)*) => {
        &[$(RelocationRow {
            kind: $name,
            name: stringify!($name),
            formula: $formula,
            field: $field,
            relaxable: !concat!($(stringify!($relaxable))?).is_empty(),
        }),*]
    };
}
pub(super) use relocation_types;
