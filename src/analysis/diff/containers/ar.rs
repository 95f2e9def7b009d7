//! Lists an `ar` archive: a static library, a Rust library or a Debian package.

use object::archive::{Header, MAGIC};
use object::read::archive::ArchiveFile;

use super::listing::{Field, Listing, Member};
use crate::analysis::wording;
use crate::base::text::ByteSlice;

pub fn list(bytes: &[u8]) -> object::Result<Listing<'_>> {
    let mut listing = Listing::default();
    if let Some(time) = time_of_index(bytes) {
        listing.fields.push((Field::IndexTime, wording::utc_time(time)));
    }
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let owner = format!("{}:{}", member.uid().unwrap_or(0), member.gid().unwrap_or(0));
        let mut fields = vec![
            (Field::Time, wording::utc_time(member.date().unwrap_or(0) as i64)),
            (Field::Owner, owner),
            (Field::Mode, format!("{:o}", member.mode().unwrap_or(0))),
        ];
        // A thin archive has only the names and sizes of its members.
        if member.is_thin() {
            fields.push((Field::Size, member.size().to_string()));
        }
        let name = member.name().to_str_lossy().into_owned();
        listing.members.push(Member { name, fields, stored: member.data(bytes)?, compression: None });
    }
    Ok(listing)
}

/// The index of symbols comes first, and has a header as a member has.
fn time_of_index(bytes: &[u8]) -> Option<i64> {
    let (header, rest) = object::from_bytes::<Header>(&bytes[MAGIC.len()..]).ok()?;
    let name = header.name.trim_ascii_end();
    let is_bsd_index = name.starts_with(b"__.SYMDEF") || rest.starts_with(b"__.SYMDEF");
    if name != b"/" && name != b"/SYM64/" && !is_bsd_index {
        return None;
    }
    header.date.trim_ascii_end().to_str().ok()?.parse().ok()
}
