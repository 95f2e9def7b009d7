//! Type records, whose kinds are called leaves.

use super::{LONGEST_RECORD, Record, after_number, list, set_length, string_at, u16_at, u32_at};

const LF_VTSHAPE: u16 = 0x000a;
const LF_LABEL: u16 = 0x000e;
pub const LF_ENDPRECOMP: u16 = 0x0014;
const LF_MODIFIER: u16 = 0x1001;
const LF_POINTER: u16 = 0x1002;
const LF_PROCEDURE: u16 = 0x1008;
const LF_MFUNCTION: u16 = 0x1009;
const LF_ARGLIST: u16 = 0x1201;
const LF_FIELDLIST: u16 = 0x1203;
const LF_BITFIELD: u16 = 0x1205;
const LF_METHODLIST: u16 = 0x1206;
const LF_BCLASS: u16 = 0x1400;
const LF_VBCLASS: u16 = 0x1401;
const LF_IVBCLASS: u16 = 0x1402;
const LF_INDEX: u16 = 0x1404;
const LF_VFUNCTAB: u16 = 0x1409;
const LF_ENUMERATE: u16 = 0x1502;
const LF_ARRAY: u16 = 0x1503;
const LF_CLASS: u16 = 0x1504;
const LF_STRUCTURE: u16 = 0x1505;
const LF_UNION: u16 = 0x1506;
const LF_ENUM: u16 = 0x1507;
pub const LF_PRECOMP: u16 = 0x1509;
const LF_ALIAS: u16 = 0x150a;
const LF_MEMBER: u16 = 0x150d;
const LF_STMEMBER: u16 = 0x150e;
const LF_METHOD: u16 = 0x150f;
const LF_NESTTYPE: u16 = 0x1510;
const LF_ONEMETHOD: u16 = 0x1511;
pub const LF_TYPESERVER2: u16 = 0x1515;
const LF_INTERFACE: u16 = 0x1519;
const LF_BINTERFACE: u16 = 0x151a;
const LF_VFTABLE: u16 = 0x151d;
pub const LF_FUNC_ID: u16 = 0x1601;
pub const LF_MFUNC_ID: u16 = 0x1602;
pub const LF_BUILDINFO: u16 = 0x1603;
pub const LF_SUBSTR_LIST: u16 = 0x1604;
pub const LF_STRING_ID: u16 = 0x1605;
pub const LF_UDT_SRC_LINE: u16 = 0x1606;
pub const LF_UDT_MOD_SRC_LINE: u16 = 0x1607;
/// A byte of padding is this plus the distance to the next field.
const LF_PAD0: u8 = 0xf0;

pub fn is_id(kind: u16) -> bool {
    (LF_FUNC_ID..=LF_UDT_MOD_SRC_LINE).contains(&kind)
}

/// Whether the index at `offset` in an id of this kind is that of another id, and not of a type.
pub fn names_id(kind: u16, offset: usize) -> bool {
    matches!(
        (kind, offset),
        (LF_FUNC_ID, 4) | (LF_UDT_SRC_LINE, 8) | (LF_STRING_ID | LF_SUBSTR_LIST | LF_BUILDINFO, _)
    )
}

/// Sets `offsets` to where the record holds type indices. `None` if it is not understood.
pub fn find_indices(record: Record, offsets: &mut Vec<usize>) -> Option<()> {
    let Record(bytes) = record;
    if bytes.len() > LONGEST_RECORD {
        return None;
    }
    offsets.clear();
    let fixed: &[usize] = match record.kind() {
        LF_VTSHAPE | LF_LABEL => &[],
        // A pointer to a member also names the member's class.
        LF_POINTER if points_to_member(u32_at(bytes, 8)?) => &[4, 12],
        LF_MODIFIER | LF_POINTER | LF_BITFIELD | LF_ALIAS | LF_STRING_ID | LF_UDT_MOD_SRC_LINE => &[4],
        LF_ARRAY | LF_VFTABLE | LF_FUNC_ID | LF_MFUNC_ID | LF_UDT_SRC_LINE => &[4, 8],
        LF_PROCEDURE => &[4, 12],
        LF_MFUNCTION => &[4, 8, 12, 20],
        LF_CLASS | LF_STRUCTURE | LF_INTERFACE => &[8, 12, 16],
        LF_UNION => &[8],
        LF_ENUM => &[8, 12],
        LF_ARGLIST | LF_SUBSTR_LIST => return list(bytes, 8, u32_at(bytes, 4)?, offsets),
        LF_BUILDINFO => return list(bytes, 6, u16_at(bytes, 4)?.into(), offsets),
        LF_FIELDLIST => return find_in_members(bytes, offsets),
        LF_METHODLIST => return find_in_methods(bytes, offsets),
        _ => return None,
    };
    offsets.extend_from_slice(fixed);
    match fixed.last() {
        Some(last) if last + 4 > bytes.len() => None,
        _ => Some(()),
    }
}

fn points_to_member(attributes: u32) -> bool {
    const CV_PTR_MODE_PMEM: u32 = 2;
    const CV_PTR_MODE_PMFUNC: u32 = 3;
    let mode = attributes >> 5 & 7;
    mode == CV_PTR_MODE_PMEM || mode == CV_PTR_MODE_PMFUNC
}

/// A member does not give its length, so one that is not understood hides all that follow it.
fn find_in_members(bytes: &[u8], offsets: &mut Vec<usize>) -> Option<()> {
    let after_name = |offset| Some(offset + string_at(bytes, offset)?.len() + 1);
    let mut start = 4;
    while let Some(&first_byte) = bytes.get(start) {
        if first_byte >= LF_PAD0 {
            start += 1;
            continue;
        }
        let (index_count, end) = match u16_at(bytes, start)? {
            LF_BCLASS | LF_BINTERFACE => (1, after_number(bytes, start + 8)?),
            LF_VBCLASS | LF_IVBCLASS => (2, after_number(bytes, after_number(bytes, start + 12)?)?),
            LF_INDEX | LF_VFUNCTAB => (1, start + 8),
            LF_ENUMERATE => (0, after_name(after_number(bytes, start + 4)?)?),
            LF_MEMBER => (1, after_name(after_number(bytes, start + 8)?)?),
            LF_STMEMBER | LF_METHOD | LF_NESTTYPE => (1, after_name(start + 8)?),
            LF_ONEMETHOD => (1, after_name(start + method_size(u16_at(bytes, start + 2)?))?),
            _ => return None,
        };
        list(bytes, start + 4, index_count, offsets)?;
        start = end;
    }
    Some(())
}

fn find_in_methods(bytes: &[u8], offsets: &mut Vec<usize>) -> Option<()> {
    let mut start = 4;
    while start < bytes.len() {
        list(bytes, start + 4, 1, offsets)?;
        start += method_size(u16_at(bytes, start)?);
    }
    Some(())
}

/// A method that introduces a virtual function also has its offset in the table of those.
fn method_size(attributes: u16) -> usize {
    const INTRODUCING: u16 = 4;
    const PURE_INTRODUCING: u16 = 6;
    let property = attributes >> 2 & 7;
    if property == INTRODUCING || property == PURE_INTRODUCING { 12 } else { 8 }
}

/// Pads the record that goes from `start` to the end of `out` to a multiple of four bytes.
#[inline]
pub fn pad(out: &mut Vec<u8>, start: usize) {
    let missing = (out.len() - start).wrapping_neg() % 4;
    out.extend((1..=missing as u8).rev().map(|distance| LF_PAD0 + distance));
    set_length(out, start);
}

// These are bits of a user-defined type's properties.
const IS_FORWARD_REFERENCE: u16 = 0x80;
const IS_SCOPED: u16 = 0x100;
const HAS_UNIQUE_NAME: u16 = 0x200;

/// A user-defined type: a class, a union or an enumeration.
pub struct Udt<'a> {
    pub name: &'a [u8],
    /// Its mangled name.
    pub unique_name: Option<&'a [u8]>,
    pub is_forward_reference: bool,
    /// It is local to a function.
    pub is_scoped: bool,
}

impl<'a> Udt<'a> {
    pub fn of(record: Record<'a>) -> Option<Self> {
        let bytes = record.0;
        let name_offset = match record.kind() {
            LF_CLASS | LF_STRUCTURE | LF_INTERFACE => after_number(bytes, 20)?,
            LF_UNION => after_number(bytes, 12)?,
            LF_ENUM => 16,
            _ => return None,
        };
        let properties = u16_at(bytes, 6)?;
        let name = string_at(bytes, name_offset)?;
        let mut unique_name = None;
        if properties & HAS_UNIQUE_NAME != 0 {
            unique_name = string_at(bytes, name_offset + name.len() + 1);
        }
        Some(Self {
            name,
            unique_name,
            is_forward_reference: properties & IS_FORWARD_REFERENCE != 0,
            is_scoped: properties & IS_SCOPED != 0,
        })
    }

    pub fn is_anonymous(&self) -> bool {
        let is_last_part = |tag: &str| {
            self.name
                .strip_suffix(tag.as_bytes())
                .is_some_and(|rest| rest.is_empty() || rest.ends_with(b"::"))
        };
        self.unique_name.is_some() && (is_last_part("<unnamed-tag>") || is_last_part("__unnamed"))
    }
}
