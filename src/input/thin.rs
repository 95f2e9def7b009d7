//! The headers of a thin archive, which name files instead of holding them.

use object::archive::{self, Header};

use crate::base::sys::Bytes;
use crate::base::text::ByteSlice;

pub struct ThinMember<'a> {
    pub path: Bytes<'a>,
    /// If `path` is an archive in its turn, where the member's header lies in that archive.
    pub header_offset: Option<u64>,
}

/// `archive` starts with the magic of a thin archive.
pub fn members<'a>(archive: Bytes<'a>) -> Result<Vec<ThinMember<'a>>, &'static str> {
    let mut rest = &archive[archive::THIN_MAGIC.len()..];
    let mut long_names: Bytes = &[];
    let mut members = Vec::new();
    while !rest.is_empty() {
        let (header, after) = object::from_bytes::<Header>(rest).map_err(|()| "a header is cut short")?;
        if header.terminator != archive::TERMINATOR {
            return Err("a header does not end as it should");
        }
        rest = after;
        let name = header.name.trim_ascii_end();
        if !matches!(name, b"/" | b"//" | b"/SYM64/") {
            members.push(member(name, long_names).ok_or("a member's name is invalid")?);
            continue;
        }
        // Only the index and the names are stored.
        let size = decimal(&header.size).ok_or("a table's size is invalid")? as usize;
        let (table, after) = rest.split_at_checked(size).ok_or("a table is cut short")?;
        rest = after.get(size % 2..).unwrap_or_default();
        if name == b"//" {
            long_names = table;
        }
    }
    Ok(members)
}

/// `name` is `PATH/`, `/OFFSET` into `long_names`, or `/OFFSET:HEADER_OFFSET`.
fn member<'a>(name: Bytes<'a>, long_names: Bytes<'a>) -> Option<ThinMember<'a>> {
    let Some(offsets) = name.strip_prefix(b"/") else {
        return Some(ThinMember { path: name.strip_suffix(b"/").unwrap_or(name), header_offset: None });
    };
    let (path, _) = long_names.get(decimal(offsets)? as usize..)?.split_once_str("/\n")?;
    let header_offset = match offsets.split_once_str(":") {
        Some((_, digits)) => Some(decimal(digits)?),
        None => None,
    };
    Some(ThinMember { path, header_offset })
}

/// The number with which `field` starts.
fn decimal(field: &[u8]) -> Option<u64> {
    let length = field.iter().take_while(|byte| byte.is_ascii_digit()).count();
    field[..length].to_str().ok()?.parse().ok()
}
