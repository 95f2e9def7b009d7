//! What a library is to hold: the inputs, with the members of an archive in its place.

use object::pe;

use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map, Set};
use crate::base::sys::Bytes;
use crate::base::text::{self, ByteSlice, Text};
use crate::coff::file::{ExternalKind, FileKind, Import, long_import, read_object};
use crate::coff::load::Requests;
use crate::coff::options::Config;
use crate::input::{Files, InputId, archive};

/// An object, bitcode, an import or a `.res` file.
pub struct Member<'a> {
    pub id: InputId<'a>,
    pub bytes: Bytes<'a>,
    /// What it defines, and no other object of a link may.
    pub unique_names: Vec<Text<'a>>,
}

impl<'a> Member<'a> {
    fn new(id: InputId<'a>, bytes: Bytes<'a>) -> Result<Self> {
        let mut member = Self { id, bytes, unique_names: Vec::new() };
        match FileKind::of(bytes) {
            FileKind::Object | FileKind::Bitcode => member.unique_names = unique_names(id, bytes)?,
            FileKind::Import => _ = Import::parse(id, bytes)?,
            FileKind::Resources => {}
            FileKind::Archive => return Err(Error::bad_file(id, "an archive cannot hold another")),
            FileKind::Image => {
                return Err(Error::bad_file(
                    id,
                    "a library cannot hold a DLL; make its import library with /def",
                ));
            }
            FileKind::Refused(cause) => return Err(Error::bad_file(id, cause)),
        }
        Ok(member)
    }

    /// A new member loses its folder, so that a library is the same wherever it is made.
    pub fn name(&self) -> Text<'a> {
        self.id.member.map_or(self.id.file_name(), Text::from)
    }
}

fn unique_names<'a>(id: InputId<'a>, bytes: Bytes<'a>) -> Result<Vec<Text<'a>>> {
    let (object, outline) = read_object(id, bytes)?;
    let mut names = Vec::new();
    // Every import library has one of these.
    if long_import::is_an_end(&object) {
        return Ok(names);
    }
    for (external, &name) in outline.externals.iter().zip(&outline.names) {
        if matches!(external.kind, ExternalKind::Defined | ExternalKind::Leader)
            && outline.comdats[external.section as usize].selection <= pe::IMAGE_COMDAT_SELECT_NODUPLICATES
        {
            names.push(name);
        }
    }
    Ok(names)
}

/// As Windows compares paths.
fn comparable(path: &[u8]) -> Vec<u8> {
    let path = path.to_ascii_lowercase().replace("\\", "/");
    path.strip_prefix(b"./").unwrap_or(&path).to_vec()
}

fn comparable_file_name(path: &[u8]) -> Vec<u8> {
    text::file_name(&comparable(path)).to_vec()
}

pub fn read<'a>(config: &Config<'a>, files: &mut Files<'a>) -> Result<Vec<Member<'a>>> {
    let mut requests = Requests::default();
    requests.add_command_line(config, files)?;
    let mut inputs = Vec::new();
    for request in &requests.all {
        let id = InputId { path: request.path, member: None };
        let bytes = files.read(request.path, request.asked_by)?;
        if FileKind::of(bytes) != FileKind::Archive {
            inputs.push((id, bytes));
            continue;
        }
        let mut reads = Vec::new();
        for (name, bytes) in archive::members(files, request.path, bytes, &mut reads)? {
            inputs.push((InputId { member: Some(name), ..id }, bytes));
        }
        for read in reads {
            files.record(read);
        }
    }
    let mut members = par::try_map(&inputs, |&(id, bytes)| Member::new(id, bytes))?;
    for &name in &config.librarian.removed_members {
        members.remove(find(&members, name)?);
    }
    drop_replaced(&mut members);
    Ok(members)
}

/// The one member that `/remove` means. Where one of the two has no folder, the file's name decides.
fn find(members: &[Member], name: Text) -> Result<usize> {
    let wanted = comparable(name);
    let mut exact = Vec::new();
    let mut alike = Vec::new();
    for (index, member) in members.iter().enumerate() {
        let known = comparable(member.name());
        if known == wanted {
            exact.push(index);
        } else if text::file_name(&known) == wanted || known == text::file_name(&wanted) {
            alike.push(index);
        }
    }
    match if exact.is_empty() { &alike[..] } else { &exact[..] } {
        [index] => Ok(*index),
        [] => Err(Error::Usage(format!("/remove:{name}: there is no such member"))),
        several => Err(Error::Usage(format!("/remove:{name}: {} members have that name", several.len()))),
    }
}

/// An object takes the place of its older version in an input library. Two objects from different folders may have
/// one name, so the two must also share a definition, or be the same.
fn drop_replaced(members: &mut Vec<Member>) {
    let mut new_names = Set::default();
    let mut new_contents = Map::<_, Vec<_>>::default();
    for member in members.iter().filter(|member| member.id.member.is_none()) {
        let file_name = comparable_file_name(member.name());
        new_names.extend(member.unique_names.iter().map(|&name| (file_name.clone(), name)));
        new_contents.entry(file_name).or_default().push(member.bytes);
    }
    members.retain(|member| {
        let file_name = comparable_file_name(member.name());
        let Some(contents) = new_contents.get(&file_name).filter(|_| member.id.member.is_some()) else {
            return true;
        };
        let is_redefined =
            member.unique_names.iter().any(|&name| new_names.contains(&(file_name.clone(), name)));
        !is_redefined && !contents.contains(&member.bytes)
    });
}
