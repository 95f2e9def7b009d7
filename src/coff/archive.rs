//! Writes an archive with its index. It holds no time, owner or folder.

use std::io::{self, Cursor};

use ar_archive_writer::{
    ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, ObjectReader, write_archive_to_stream,
};

use super::load::Member;
use crate::base::diag::{Error, Result};
use crate::input::InputId;

/// The crate's own reader knows neither bitcode nor weak externals.
static READER: ObjectReader = ObjectReader { get_symbols: list_symbols, ..DEFAULT_OBJECT_READER };

fn list_symbols(bytes: &[u8], add: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<bool> {
    let names = Member::Bytes(InputId::default(), bytes).defined_names();
    for name in names.map_err(|error| io::Error::other(error.to_string()))? {
        add(&name)?;
    }
    Ok(true)
}

/// `members` are names and contents.
pub fn write<'a>(kind: ArchiveKind, members: impl Iterator<Item = (String, &'a [u8])>) -> Result<Vec<u8>> {
    let members = Vec::from_iter(members.map(|(name, bytes)| NewArchiveMember::new(bytes, &READER, name)));
    let mut archive = Cursor::new(Vec::new());
    write_archive_to_stream(&mut archive, &members, kind, false, Some(false))
        .map_err(Error::io("make", "the library"))?;
    Ok(archive.into_inner())
}
