//! Lists the members of an archive, whether it holds them or only names them.

use object::archive;
use object::read::archive::ArchiveFile;

use super::files::{FileRead, Files};
use super::thin::{self, ThinMember};
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::base::sys::paths::{as_path, from_an_input, of_path};
use crate::base::text::{BStr, BString};

/// A member's name and its contents.
pub type Member<'a> = (Bytes<'a>, Bytes<'a>);

/// `reads` gets the files that a thin archive names.
pub fn members<'a>(
    files: &Files<'a>,
    path: &BStr,
    bytes: Bytes<'a>,
    reads: &mut Vec<FileRead<'a>>,
) -> Result<Vec<Member<'a>>> {
    if bytes.starts_with(&archive::THIN_MAGIC) {
        return thin_members(files, path, bytes, reads);
    }
    let stored = stored_members(path, bytes)?;
    Ok(stored.into_iter().map(|member| (member.name, member.bytes)).collect())
}

/// A thin archive names files, or members of other archives.
fn thin_members<'a>(
    files: &Files<'a>,
    path: &BStr,
    bytes: Bytes<'a>,
    reads: &mut Vec<FileRead<'a>>,
) -> Result<Vec<Member<'a>>> {
    let listed = thin::members(bytes).map_err(|cause| damaged(path, cause))?;
    let mut read_beside = |name: &[u8]| {
        let read = files.open(beside(path, &from_an_input(name)).as_ref(), path)?;
        let bytes = read.bytes;
        reads.push(read);
        Ok::<_, Error>(bytes)
    };
    let mut members = Vec::new();
    let mut nested: Map<Bytes, Vec<StoredMember>> = Map::default();
    for ThinMember { path: name, header_offset } in listed {
        let Some(header_offset) = header_offset else {
            members.push((name, read_beside(name)?));
            continue;
        };
        if !nested.contains_key(name) {
            nested.insert(name, stored_members(beside(path, name).as_ref(), read_beside(name)?)?);
        }
        let stored = &nested[name];
        let offset = header_offset.saturating_add(size_of::<archive::Header>() as u64);
        let Ok(index) = stored.binary_search_by_key(&offset, |member| member.offset) else {
            return Err(damaged(
                path,
                format!("{} has no member at offset {header_offset}", BStr::new(name)),
            ));
        };
        members.push((stored[index].name, stored[index].bytes));
    }
    Ok(members)
}

struct StoredMember<'a> {
    name: Bytes<'a>,
    /// Where its bytes start in the archive.
    offset: u64,
    bytes: Bytes<'a>,
}

fn stored_members<'a>(path: &BStr, archive: Bytes<'a>) -> Result<Vec<StoredMember<'a>>> {
    let damaged = |error| damaged(path, error);
    let mut members = Vec::new();
    for member in ArchiveFile::parse(archive).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let bytes = member.data(archive).map_err(damaged)?;
        members.push(StoredMember { name: member.name(), offset: member.file_range().0, bytes });
    }
    Ok(members)
}

pub fn damaged(archive: &BStr, cause: impl std::fmt::Display) -> Error {
    Error::bad_file(archive, format_args!("damaged archive: {cause}"))
}

/// `name` as seen from the folder of `file`.
pub fn beside(file: &[u8], name: &[u8]) -> BString {
    of_path(&as_path(file).with_file_name(as_path(name))).into()
}
