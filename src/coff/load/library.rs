//! Members that are linked only if a name that they define is wanted.

use std::borrow::Cow;

use object::read::archive::{ArchiveFile, ArchiveOffset};

use crate::base::diag::{Error, Result};
use crate::base::sys::Bytes;
use crate::base::text::Text;
use crate::coff::file::long_import::{self, Heads};
use crate::coff::file::{FileKind, Import, Object, read_object};
use crate::input::{Files, InputId, archive};

#[derive(Clone, Copy)]
pub enum Member<'a> {
    /// A whole file, or a part of an archive.
    Bytes(InputId<'a>, Bytes<'a>),
    Import(Import<'a>),
}

pub struct Library<'a> {
    /// The names that its members define.
    pub names: Vec<Text<'a>>,
    /// For each name, what [`Self::member`] takes.
    pub keys: Vec<u64>,
    members: Members<'a>,
    heads: Heads<'a>,
}

enum Members<'a> {
    /// A key is an offset. An SDK's libraries have tens of thousands of members, of which few are ever read.
    Indexed(Text<'a>, Bytes<'a>, ArchiveFile<'a>),
    Listed(Vec<Member<'a>>),
}

impl<'a> Library<'a> {
    pub fn of_archive(files: &Files<'a>, path: Text<'a>, bytes: Bytes<'a>) -> Result<Self> {
        let damaged = |error| archive::damaged(path, error);
        let file = ArchiveFile::parse(bytes).map_err(damaged)?;
        let Some(index) = file.symbols().map_err(damaged)? else {
            let listed = archive::members(files, path, bytes, &mut Vec::new())?;
            let members = listed
                .into_iter()
                .map(|(name, bytes)| Member::Bytes(InputId { path, member: Some(name) }, bytes));
            return Self::of_members(files, members);
        };
        let members = Members::Indexed(path, bytes, file);
        let mut library = Self { names: Vec::new(), keys: Vec::new(), members, heads: Heads::default() };
        for symbol in index {
            let symbol = symbol.map_err(damaged)?;
            library.names.push(symbol.name().into());
            library.keys.push(symbol.offset().0);
            if long_import::names_an_end(symbol.name())
                && let Some(object) = library.stored_member(symbol.offset().0)?.object()
            {
                library.heads.add(&object);
            }
        }
        Ok(library)
    }

    pub fn of_members(files: &Files<'a>, members: impl IntoIterator<Item = Member<'a>>) -> Result<Self> {
        let members = Vec::from_iter(members);
        let mut names = Vec::new();
        let mut keys = Vec::new();
        for (&member, key) in members.iter().zip(0..) {
            for name in member.defined_names()? {
                names.push(files.arena.lend(name));
            }
            keys.resize(names.len(), key);
        }
        Ok(Self { names, keys, heads: heads_among(&members), members: Members::Listed(members) })
    }

    pub fn member(&self, key: u64) -> Result<Member<'a>> {
        Ok(self.stored_member(key)?.or_long_import(&self.heads))
    }

    fn stored_member(&self, key: u64) -> Result<Member<'a>> {
        match &self.members {
            Members::Listed(members) => Ok(members[key as usize]),
            Members::Indexed(path, bytes, file) => {
                let damaged = |error| archive::damaged(path, error);
                let member = file.member(ArchiveOffset(key)).map_err(damaged)?;
                Ok(Member::Bytes(
                    InputId { path, member: Some(member.name()) },
                    member.data(*bytes).map_err(damaged)?,
                ))
            }
        }
    }
}

pub fn heads_among<'a>(members: &[Member<'a>]) -> Heads<'a> {
    let mut heads = Heads::default();
    for object in members.iter().filter_map(|member| member.object()) {
        heads.add(&object);
    }
    heads
}

impl<'a> Member<'a> {
    pub fn id(self) -> InputId<'a> {
        match self {
            Self::Bytes(id, _) => id,
            Self::Import(import) => import.source,
        }
    }

    /// `None` unless it is a sound object.
    pub fn object(self) -> Option<Object<'a>> {
        match self {
            Self::Bytes(id, bytes) if FileKind::of(bytes) == FileKind::Object => {
                Object::parse(id, bytes).ok()
            }
            _ => None,
        }
    }

    /// A long import of one of the DLLs in `heads` becomes the import that it stands for.
    pub fn or_long_import(self, heads: &Heads<'a>) -> Self {
        if heads.is_empty() {
            return self;
        }
        if let Some(object) = self.object()
            && let Some(import) = heads.import(&object)
        {
            return Self::Import(import);
        }
        self
    }

    /// The names that an archive's index lists for the member.
    pub fn defined_names(self) -> Result<Vec<Cow<'a, [u8]>>> {
        let (id, bytes) = match self {
            Self::Import(import) => return Ok(import.defined_names()),
            Self::Bytes(id, bytes) => (id, bytes),
        };
        match FileKind::of(bytes) {
            FileKind::Import => Ok(Import::parse(id, bytes)?.defined_names()),
            FileKind::Resources => Ok(Vec::new()),
            FileKind::Refused(cause) => Err(Error::bad_file(id, cause)),
            _ => {
                let (_, outline) = read_object(id, bytes)?;
                let externals = outline.externals.iter().zip(outline.names);
                let defined = externals.filter(|(external, _)| !external.kind.is_reference());
                Ok(defined.map(|(_, name)| Cow::Borrowed(&**name)).collect())
            }
        }
    }
}
