//! Symbol records. A procedure, a block or an inlined call opens a *scope*, which a later record ends.

use bytes::BufMut;

use super::{LONGEST_RECORD, Record, after_number, list, set_length, string_at, u32_at};

const S_COMPILE: u16 = 0x0001;
pub const S_END: u16 = 0x0006;
const S_FRAMEPROC: u16 = 0x1012;
const S_ANNOTATION: u16 = 0x1019;
pub const S_OBJNAME: u16 = 0x1101;
const S_THUNK32: u16 = 0x1102;
const S_BLOCK32: u16 = 0x1103;
const S_WITH32: u16 = 0x1104;
const S_LABEL32: u16 = 0x1105;
const S_REGISTER: u16 = 0x1106;
pub const S_CONSTANT: u16 = 0x1107;
pub const S_UDT: u16 = 0x1108;
const S_BPREL32: u16 = 0x110b;
pub const S_LDATA32: u16 = 0x110c;
pub const S_GDATA32: u16 = 0x110d;
pub const S_PUB32: u16 = 0x110e;
pub const S_LPROC32: u16 = 0x110f;
pub const S_GPROC32: u16 = 0x1110;
const S_REGREL32: u16 = 0x1111;
pub const S_LTHREAD32: u16 = 0x1112;
pub const S_GTHREAD32: u16 = 0x1113;
const S_COMPILE2: u16 = 0x1116;
const S_UNAMESPACE: u16 = 0x1124;
pub const S_PROCREF: u16 = 0x1125;
pub const S_LPROCREF: u16 = 0x1127;
const S_SEPCODE: u16 = 0x1132;
pub const S_SECTION: u16 = 0x1136;
const S_CALLSITEINFO: u16 = 0x1139;
const S_FRAMECOOKIE: u16 = 0x113a;
pub const S_COMPILE3: u16 = 0x113c;
pub const S_ENVBLOCK: u16 = 0x113d;
const S_LOCAL: u16 = 0x113e;
const S_DEFRANGE_REGISTER: u16 = 0x1141;
const S_DEFRANGE_REGISTER_REL: u16 = 0x1145;
pub const S_LPROC32_ID: u16 = 0x1146;
pub const S_GPROC32_ID: u16 = 0x1147;
const S_BUILDINFO: u16 = 0x114c;
const S_INLINESITE: u16 = 0x114d;
pub const S_INLINESITE_END: u16 = 0x114e;
pub const S_PROC_ID_END: u16 = 0x114f;
pub const S_FILESTATIC: u16 = 0x1153;
const S_ARMSWITCHTABLE: u16 = 0x1159;
const S_CALLEES: u16 = 0x115a;
const S_CALLERS: u16 = 0x115b;
const S_POGODATA: u16 = 0x115c;
const S_INLINESITE2: u16 = 0x115d;
const S_HEAPALLOCSITE: u16 = 0x115e;
const S_INLINEES: u16 = 0x1168;
const S_REGREL32_INDIR: u16 = 0x1171;
const S_DEFRANGE_REGISTER_REL_INDIR: u16 = 0x1177;

/// In a record that opens a scope: the offsets of the enclosing scope and of its own end.
pub const SCOPE_PARENT: usize = 4;
pub const SCOPE_END: usize = 8;
pub const PROCEDURE_SIZE: usize = 16;
pub const PROCEDURE_TYPE: usize = 28;
/// In `S_FILESTATIC`: the offset of its object's name in the string table.
pub const FILE_STATIC_OBJECT: usize = 8;

/// Sets `offsets` to where the record holds type indices. `None` if it is not understood.
#[inline]
pub fn find_indices(record: Record, offsets: &mut Vec<usize>) -> Option<()> {
    let Record(bytes) = record;
    if bytes.len() > LONGEST_RECORD {
        return None;
    }
    offsets.clear();
    let offset = match record.kind() {
        S_GPROC32 | S_LPROC32 | S_GPROC32_ID | S_LPROC32_ID => PROCEDURE_TYPE,
        S_UDT | S_CONSTANT | S_GDATA32 | S_LDATA32 | S_GTHREAD32 | S_LTHREAD32 => 4,
        S_LOCAL | S_REGISTER | S_BUILDINFO => 4,
        S_FILESTATIC if bytes.len() >= FILE_STATIC_OBJECT + 4 => 4,
        S_BPREL32 | S_REGREL32 | S_REGREL32_INDIR => 8,
        S_INLINESITE | S_INLINESITE2 | S_CALLSITEINFO | S_HEAPALLOCSITE => 12,
        S_CALLEES | S_CALLERS | S_INLINEES => return list(bytes, 8, u32_at(bytes, 4)?, offsets),
        S_THUNK32 | S_BLOCK32 | S_WITH32 | S_SEPCODE if bytes.len() >= SCOPE_END + 4 => return Some(()),
        S_DEFRANGE_REGISTER..=S_DEFRANGE_REGISTER_REL | S_DEFRANGE_REGISTER_REL_INDIR => return Some(()),
        S_COMPILE | S_COMPILE2 | S_COMPILE3 | S_OBJNAME | S_ENVBLOCK | S_UNAMESPACE => return Some(()),
        S_FRAMEPROC | S_FRAMECOOKIE | S_LABEL32 | S_ANNOTATION | S_ARMSWITCHTABLE | S_POGODATA => {
            return Some(());
        }
        _ => return None,
    };
    list(bytes, offset, 1, offsets)
}

/// Whether the indices in a record of this kind are those of ids, and not of types.
#[inline]
pub fn names_ids(kind: u16) -> bool {
    matches!(
        kind,
        S_GPROC32_ID
            | S_LPROC32_ID
            | S_BUILDINFO
            | S_INLINESITE
            | S_INLINESITE2
            | S_CALLEES
            | S_CALLERS
            | S_INLINEES
    )
}

/// If a record of this kind opens a scope: the kind of the record that ends it.
#[inline]
pub fn end_of_scope(kind: u16) -> Option<u16> {
    match kind {
        S_GPROC32_ID | S_LPROC32_ID => Some(S_PROC_ID_END),
        S_INLINESITE | S_INLINESITE2 => Some(S_INLINESITE_END),
        S_GPROC32 | S_LPROC32 | S_THUNK32 | S_BLOCK32 | S_WITH32 | S_SEPCODE => Some(S_END),
        _ => None,
    }
}

/// The name of a procedure, an object, or anything else that a debugger can look up.
#[inline]
pub fn name(record: Record<'_>) -> Option<&[u8]> {
    let offset = match record.kind() {
        S_GPROC32 | S_LPROC32 => 39,
        S_GDATA32 | S_LDATA32 | S_GTHREAD32 | S_LTHREAD32 | S_PUB32 | S_PROCREF | S_LPROCREF => 14,
        S_UDT | S_OBJNAME => 8,
        S_CONSTANT => after_number(record.0, 8)?,
        _ => return None,
    };
    string_at(record.0, offset)
}

/// Appends a record. A name that is too long for it is cut short.
#[inline]
pub fn put(out: &mut Vec<u8>, kind: u16, fields: &[&[u8]], name: &[u8]) {
    /// The most that Microsoft's tools write.
    const LONGEST: usize = 0xff00;
    let start = out.len();
    out.put_u16_le(0);
    out.put_u16_le(kind);
    for field in fields {
        out.put_slice(field);
    }
    let room = LONGEST - (out.len() - start) - 1;
    out.put_slice(&name[..name.len().min(room)]);
    out.put_u8(0);
    pad(out, start);
}

/// Pads the record that goes from `start` to the end of `out` to a multiple of four bytes.
#[inline]
pub fn pad(out: &mut Vec<u8>, start: usize) {
    out.resize(start + (out.len() - start).next_multiple_of(4), 0);
    set_length(out, start);
}
