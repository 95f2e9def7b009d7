//! A relocation as data: what it refers to, what it counts from, and how it is stored.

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
    /// It only keeps its target alive.
    Nothing,
    /// An address, as a distance or an offset in a page, which holds wherever the output is loaded.
    Relative,
    Call,
    /// An address in a whole word, which the loader can fix.
    Word,
    /// An address in less than a word, which it cannot.
    Narrow,
    Size,
    GotSlot,
    /// The address of the GOT, whatever the symbol.
    GotBase,
    GeneralDynamic,
    LocalDynamic,
    Descriptor,
    InitialExec,
    LocalExec,
    /// An offset in the module's thread-local block.
    ModuleOffset,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Zero,
    Place,
    /// The distance between 4 KiB pages.
    Page,
    Got,
    GotPage,
}

#[derive(Clone, Copy)]
pub enum Field {
    None,
    Word,
    Signed32,
    Unsigned32,
    /// This many bytes, and whether an unsigned value may fill them.
    Short(u8, bool),
    /// Puts a value into a 32-bit instruction.
    Instruction(fn(u32, i64) -> Result<u32, RelocationError>),
}

/// Why a relocation cannot be applied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RelocationError {
    OutOfRange { value: i64, min: i64, max: i64 },
    Misaligned { value: i64, alignment: u64 },
    OutsideSection,
    OutsidePieces,
    UnknownCode,
}

impl RelocationError {
    #[inline]
    pub fn check(value: i64, min: i64, max: i64) -> Result<i64, Self> {
        if (min..=max).contains(&value) { Ok(value) } else { Err(Self::OutOfRange { value, min, max }) }
    }

    #[inline]
    pub fn check_signed(value: i64, bits: u32) -> Result<i64, Self> {
        Self::check(value, -1 << (bits - 1), (1 << (bits - 1)) - 1)
    }
}

#[inline(always)]
fn bytes_at<const N: usize>(bytes: &mut [u8], offset: u64) -> Result<&mut [u8; N], RelocationError> {
    bytes
        .get_mut(offset as usize..)
        .and_then(|rest| rest.first_chunk_mut())
        .ok_or(RelocationError::OutsideSection)
}

impl Field {
    #[inline(always)]
    pub fn store(self, bytes: &mut [u8], offset: u64, value: u64) -> Result<(), RelocationError> {
        let signed = value as i64;
        match self {
            Self::Signed32 => {
                *bytes_at(bytes, offset)? = (RelocationError::check_signed(signed, 32)? as u32).to_le_bytes()
            }
            Self::Word => *bytes_at(bytes, offset)? = value.to_le_bytes(),
            Self::Unsigned32 => {
                *bytes_at(bytes, offset)? =
                    (RelocationError::check(signed, 0, u32::MAX.into())? as u32).to_le_bytes()
            }
            Self::Instruction(encode) => {
                let instruction = bytes_at(bytes, offset)?;
                *instruction = encode(u32::from_le_bytes(*instruction), signed)?.to_le_bytes();
            }
            Self::Short(size, may_be_unsigned) => {
                let (size, bits) = (usize::from(size), 8 * size);
                RelocationError::check(
                    signed,
                    -1 << (bits - 1),
                    (1 << (bits - u8::from(!may_be_unsigned))) - 1,
                )?;
                let field = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size));
                field.ok_or(RelocationError::OutsideSection)?.copy_from_slice(&value.to_le_bytes()[..size]);
            }
            Self::None => {}
        }
        Ok(())
    }
}

/// A machine's rules, by relocation type.
pub struct RelocationTypes(Vec<RelocationType>);

const UNKNOWN: RelocationType = RelocationType {
    name: "",
    expression: Expression::Unknown,
    base: Base::Zero,
    field: Field::None,
    relaxable: false,
};

impl RelocationTypes {
    pub fn new(known: &[(u32, RelocationType)]) -> Self {
        let mut relocation_types =
            vec![UNKNOWN; known.iter().map(|&(kind, _)| kind as usize + 1).max().unwrap_or(0)];
        known.iter().for_each(|&(kind, relocation_type)| relocation_types[kind as usize] = relocation_type);
        Self(relocation_types)
    }

    #[inline(always)]
    pub fn get(&self, kind: u32) -> &RelocationType {
        self.0.get(kind as usize).unwrap_or(&UNKNOWN)
    }
}

/// A table of rules. Each line is `NAME: Expression from Base, field`, then `relaxable` if it does.
macro_rules! relocation_types {
    ($($name:ident: $expression:ident from $base:ident, $field:expr $(, $relaxable:ident)?;)*) => {
        &[$(($name, RelocationType {
            name: stringify!($name),
            expression: Expression::$expression,
            base: Base::$base,
            field: $field,
            relaxable: !concat!($(stringify!($relaxable))?).is_empty(),
        })),*]
    };
}
pub(super) use relocation_types;
