//! Finds inputs, reads them, and parses each as far as resolution needs.

mod library;
mod search;

pub use library::{Library, Member};
pub use search::Search;

use super::file::{FileKind, Import, Object, Outline, exports_of_dll};
use crate::base::diag::{Error, Result};
use crate::base::sys::Bytes;
use crate::base::text::{ByteSlice, Text};
use crate::input::{FileRead, Files, InputId, archive};

/// A file that a flag or a directive names.
pub struct Request<'a> {
    pub path: Text<'a>,
    pub asked_by: Text<'a>,
    pub is_whole_archive: bool,
    pub is_lazy: bool,
}

/// What is to join the link.
#[derive(Clone, Copy)]
pub enum Unparsed<'a> {
    Member(Member<'a>),
    /// Its members join only as they are wanted.
    Library(InputId<'a>, Bytes<'a>),
    /// A member of a thin archive, or an object after `--start-lib`.
    Lazy(InputId<'a>, Bytes<'a>),
}

impl Unparsed<'_> {
    /// Roughly how much of it parsing reads.
    pub fn size(&self) -> usize {
        match self {
            Self::Member(Member::Bytes(_, bytes)) | Self::Lazy(_, bytes) => bytes.len(),
            Self::Member(Member::Import(_)) | Self::Library(..) => 0,
        }
    }
}

pub enum Parsed<'a> {
    Object(Object<'a>, Outline<'a>),
    Import(Import<'a>),
    Resources(InputId<'a>, Bytes<'a>),
    Library(Library<'a>),
}

/// Gives what the file holds, and all the files that were read for it.
pub fn open<'a>(
    files: &Files<'a>,
    request: &Request<'a>,
    is_mingw: bool,
) -> Result<(Vec<Unparsed<'a>>, Vec<FileRead<'a>>)> {
    let mut reads = vec![files.open(request.path, request.asked_by)?];
    let bytes = reads[0].bytes;
    let id = InputId { path: request.path, member: None };
    let contents = match FileKind::of(bytes) {
        FileKind::Archive if request.is_whole_archive || bytes.starts_with(&object::archive::THIN_MAGIC) => {
            let members = archive::members(files, request.path, bytes, &mut reads)?.into_iter();
            let make = if request.is_whole_archive {
                |id, bytes| Unparsed::Member(Member::Bytes(id, bytes))
            } else {
                Unparsed::Lazy
            };
            let linkable = members.filter(|&(name, bytes)| is_linkable(name, bytes));
            linkable.map(|(name, bytes)| make(InputId { member: Some(name), ..id }, bytes)).collect()
        }
        FileKind::Archive => vec![Unparsed::Library(id, bytes)],
        FileKind::Image if is_mingw => vec![Unparsed::Library(id, bytes)],
        FileKind::Object if request.is_lazy => vec![Unparsed::Lazy(id, bytes)],
        _ => vec![Unparsed::Member(Member::Bytes(id, bytes))],
    };
    Ok((contents, reads))
}

/// An import library also has the heads of a DLL's tables, which held makes itself. An rlib has metadata.
fn is_linkable(name: &[u8], bytes: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    let is_import_head =
        [".dll", ".exe"].iter().any(|end| name.ends_with_str(end)) && FileKind::of(bytes) == FileKind::Object;
    !is_import_head && !name.ends_with(b".rmeta")
}

pub fn parse<'a>(files: &Files<'a>, unparsed: Unparsed<'a>) -> Result<Parsed<'a>> {
    let (id, bytes) = match unparsed {
        Unparsed::Member(Member::Bytes(id, bytes)) => (id, bytes),
        Unparsed::Member(Member::Import(import)) => return Ok(Parsed::Import(import)),
        Unparsed::Library(id, bytes) if FileKind::of(bytes) == FileKind::Image => {
            return Library::of_members(files, exports_of_dll(id, bytes)?.into_iter().map(Member::Import))
                .map(Parsed::Library);
        }
        Unparsed::Library(id, bytes) => {
            return Library::of_archive(files, id.path, bytes).map(Parsed::Library);
        }
        Unparsed::Lazy(id, bytes) => {
            return Library::of_members(files, [Member::Bytes(id, bytes)]).map(Parsed::Library);
        }
    };
    match FileKind::of(bytes) {
        FileKind::Object => {
            let object = Object::parse(id, bytes)?;
            Ok(Parsed::Object(object, Outline::read(&object)?))
        }
        FileKind::Import => Import::parse(id, bytes).map(Parsed::Import),
        FileKind::Resources => Ok(Parsed::Resources(id, bytes)),
        FileKind::Archive => Err(Error::bad_file(id, "an archive cannot hold another")),
        FileKind::Image => Err(Error::bad_file(id, "a DLL cannot be linked; give its import library")),
        FileKind::Refused(cause) => Err(Error::bad_file(id, cause)),
    }
}
