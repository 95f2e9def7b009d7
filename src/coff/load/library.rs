//! Members that are linked only if a name that they define is wanted.

use object::read::archive::{ArchiveFile, ArchiveOffset};
use object::read::coff::ImportType;

use crate::base::diag::Result;
use crate::base::sys::Bytes;
use crate::base::text::{Text, join};
use crate::coff::file::{ExternalKind, FileKind, Import, Object, Outline};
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
            let members = archive::members(files, path, bytes, &mut Vec::new())?.into_iter();
            return Self::of_members(
                files,
                members.map(|(name, bytes)| Member::Bytes(InputId { path, member: Some(name) }, bytes)),
            );
        };
        let mut library =
            Self { names: Vec::new(), keys: Vec::new(), members: Members::Indexed(path, bytes, file) };
        for symbol in index {
            let symbol = symbol.map_err(damaged)?;
            library.names.push(symbol.name().into());
            library.keys.push(symbol.offset().0);
        }
        Ok(library)
    }

    pub fn of_members(files: &Files<'a>, members: impl IntoIterator<Item = Member<'a>>) -> Result<Self> {
        let members = Vec::from_iter(members);
        let mut names = Vec::new();
        let mut keys = Vec::new();
        for (&member, key) in members.iter().zip(0..) {
            names.extend(names_defined_by(files, member)?);
            keys.resize(names.len(), key);
        }
        Ok(Self { names, keys, members: Members::Listed(members) })
    }

    pub fn member(&self, key: u64) -> Result<Member<'a>> {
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

fn names_defined_by<'a>(files: &Files<'a>, member: Member<'a>) -> Result<Vec<Text<'a>>> {
    let import = match member {
        Member::Import(import) => import,
        Member::Bytes(id, bytes) => match FileKind::of(bytes) {
            FileKind::Import => Import::parse(id, bytes)?,
            FileKind::Resources => return Ok(Vec::new()),
            FileKind::Refused(cause) => return Err(crate::base::diag::Error::bad_file(id, cause)),
            _ => {
                let outline = Outline::read(&Object::parse(id, bytes)?)?;
                let is_reference = |kind| {
                    matches!(kind, ExternalKind::Undefined | ExternalKind::Weak { is_reference: true })
                };
                let defined = outline
                    .externals
                    .iter()
                    .zip(outline.names)
                    .filter(|(external, _)| !is_reference(external.kind));
                return Ok(defined.map(|(_, name)| name).collect());
            }
        },
    };
    let slot = files.arena.text(join!("__imp_", import.symbol));
    Ok(if import.kind == ImportType::Data { vec![slot] } else { vec![slot, import.symbol] })
}
