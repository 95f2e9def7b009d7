//! Finds inputs, reads them, and parses each as far as resolution needs.

mod library;
mod requests;
mod search;

pub use library::{Library, Member};
pub use requests::{Request, Requests};
pub use search::Search;

use super::file::{FileKind, Import, Object, Outline, exports_of_dll, long_import, made, read_object};
use super::options::Config;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys::Bytes;
use crate::base::text::Text;
use crate::input::{FileRead, Files, InputId, archive};

/// What is to join the link.
#[derive(Clone, Copy)]
pub enum Unparsed<'a> {
    Member(Member<'a>),
    /// Its members join only as they are wanted.
    Library(InputId<'a>, Bytes<'a>),
    /// A member of a thin archive, or an object after `--start-lib`.
    Lazy(Member<'a>),
}

impl Unparsed<'_> {
    /// Roughly how much of it parsing reads.
    pub fn size(&self) -> usize {
        match self {
            Self::Member(Member::Bytes(_, bytes)) | Self::Lazy(Member::Bytes(_, bytes)) => bytes.len(),
            _ => 0,
        }
    }
}

pub enum Parsed<'a> {
    Object(Object<'a>, Outline<'a>),
    /// An import, and the names that it defines.
    Import(Import<'a>, Vec<Text<'a>>),
    Resources(InputId<'a>, Bytes<'a>),
    Library(Library<'a>),
}

impl<'a> Parsed<'a> {
    fn import(files: &Files<'a>, import: Import<'a>) -> Self {
        Self::Import(import, import.defined_names().into_iter().map(|name| files.arena.lend(name)).collect())
    }

    /// The external names that it defines, offers or refers to.
    pub fn names(&self) -> &[Text<'a>] {
        match self {
            Self::Object(_, outline) => &outline.names,
            Self::Import(_, names) => names,
            Self::Library(library) => &library.names,
            Self::Resources(..) => &[],
        }
    }
}

/// Gives what the file holds, and all the files that were read for it.
pub fn open<'a>(
    config: &Config,
    files: &Files<'a>,
    request: &Request<'a>,
) -> Result<(Vec<Unparsed<'a>>, Vec<FileRead<'a>>)> {
    let mut reads = vec![files.open(request.path, request.asked_by)?];
    let bytes = reads[0].bytes;
    let id = InputId { path: request.path, member: None };
    if request.state.raw_binary {
        let object = files.arena.keep(made::from_raw_data(config.machine, id, bytes)?);
        return Ok((vec![Unparsed::Member(Member::Bytes(id, object))], reads));
    }
    let is_thin = bytes.starts_with(&object::archive::THIN_MAGIC);
    let contents = match FileKind::of(bytes) {
        FileKind::Archive if request.state.whole_archive || is_thin => {
            open_members(files, request, bytes, &mut reads)?
        }
        FileKind::Archive => vec![Unparsed::Library(id, bytes)],
        FileKind::Image if config.is_mingw() => vec![Unparsed::Library(id, bytes)],
        FileKind::Object | FileKind::Bitcode if request.state.lazy => {
            vec![Unparsed::Lazy(Member::Bytes(id, bytes))]
        }
        _ => vec![Unparsed::Member(Member::Bytes(id, bytes))],
    };
    Ok((contents, reads))
}

/// Takes an archive apart, so that each member is an input of its own.
fn open_members<'a>(
    files: &Files<'a>,
    request: &Request<'a>,
    archive: Bytes<'a>,
    reads: &mut Vec<FileRead<'a>>,
) -> Result<Vec<Unparsed<'a>>> {
    let mut members = Vec::new();
    for (name, bytes) in archive::members(files, request.path, archive, reads)? {
        // An rlib also holds its crate's metadata.
        if !name.ends_with(b".rmeta") && !name.ends_with(b".rmeta-link") {
            members.push(Member::Bytes(InputId { path: request.path, member: Some(name) }, bytes));
        }
    }
    let heads = library::heads_among(&members);
    Ok(par::map(&members, |&member| {
        // held makes the ends of the import tables itself, unless an object asks for these.
        let is_an_end = member.object().is_some_and(|object| long_import::is_an_end(&object));
        let member = member.or_long_import(&heads);
        if request.state.whole_archive && !is_an_end {
            Unparsed::Member(member)
        } else {
            Unparsed::Lazy(member)
        }
    }))
}

pub fn parse<'a>(files: &Files<'a>, unparsed: Unparsed<'a>) -> Result<Parsed<'a>> {
    let (id, bytes) = match unparsed {
        Unparsed::Member(Member::Bytes(id, bytes)) => (id, bytes),
        Unparsed::Member(Member::Import(import)) => return Ok(Parsed::import(files, import)),
        Unparsed::Library(id, bytes) if FileKind::of(bytes) == FileKind::Image => {
            let imports = exports_of_dll(id, bytes)?.into_iter().map(Member::Import);
            return Library::of_members(files, imports).map(Parsed::Library);
        }
        Unparsed::Library(id, bytes) => {
            return Library::of_archive(files, id.path, bytes).map(Parsed::Library);
        }
        Unparsed::Lazy(member) => return Library::of_members(files, [member]).map(Parsed::Library),
    };
    match FileKind::of(bytes) {
        FileKind::Object | FileKind::Bitcode => {
            let (object, outline) = read_object(id, bytes)?;
            Ok(Parsed::Object(object, outline))
        }
        FileKind::Import => Ok(Parsed::import(files, Import::parse(id, bytes)?)),
        FileKind::Resources => Ok(Parsed::Resources(id, bytes)),
        FileKind::Archive => Err(Error::bad_file(id, "an archive cannot hold another")),
        FileKind::Image => Err(Error::bad_file(id, "a DLL cannot be linked; give its import library")),
        FileKind::Refused(cause) => Err(Error::bad_file(id, cause)),
    }
}
