//! What a library is to hold: the inputs, with the members of an archive in its place.

use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map, Set};
use crate::base::sys::{Bytes, paths};
use crate::base::text::{ByteSlice, Text};
use crate::coff::file::{ExternalKind, FileKind, Import, long_import, read_object};
use crate::coff::load::Requests;
use crate::coff::options::Config;
use crate::input::{Files, InputId, archive};

pub struct Contents<'a> {
    pub members: Vec<Member<'a>>,
    /// The output is one of the input libraries.
    pub is_update: bool,
    /// In a library that is updated, the members that have the name of a new one, and may or may not be its older version.
    pub doubtful: Vec<InputId<'a>>,
}

/// An object, bitcode, an import or a `.res` file.
pub struct Member<'a> {
    pub id: InputId<'a>,
    pub bytes: Bytes<'a>,
    /// The names that it defines, and that no other object of a link may define.
    pub unique_names: Vec<Text<'a>>,
    /// The names that it defines, and that other objects may define too.
    shared_names: Vec<Text<'a>>,
}

impl<'a> Member<'a> {
    fn new(id: InputId<'a>, bytes: Bytes<'a>) -> Result<Self> {
        let mut member = Self { id, bytes, unique_names: Vec::new(), shared_names: Vec::new() };
        match FileKind::of(bytes) {
            FileKind::Object | FileKind::Bitcode => member.read_names()?,
            FileKind::Import => member.unique_names.push(Import::parse(id, bytes)?.symbol),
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

    fn read_names(&mut self) -> Result<()> {
        let (object, outline) = read_object(self.id, self.bytes)?;
        // The ends of the import tables define the same names in every import library.
        if long_import::is_an_end(&object) {
            return Ok(());
        }
        for (external, &name) in outline.externals.iter().zip(&outline.names) {
            if external.kind.is_reference() {
                continue;
            }
            let is_in_section = matches!(external.kind, ExternalKind::Defined | ExternalKind::Leader);
            if is_in_section && !outline.comdats[external.section as usize].allows_duplicates() {
                self.unique_names.push(name);
            } else {
                self.shared_names.push(name);
            }
        }
        Ok(())
    }

    /// The member's name in the library. A new member loses its folder, so that a library is the same wherever it is made.
    pub fn name(&self) -> Text<'a> {
        self.id.member.map_or(self.id.file_name(), Text::from)
    }
}

/// Spells a path so that two are equal if Windows takes them as equal.
fn comparable(path: &[u8]) -> Vec<u8> {
    let path = path.to_ascii_lowercase().replace("\\", "/");
    path.strip_prefix(b"./").unwrap_or(&path).to_vec()
}

fn comparable_file_name(path: &[u8]) -> Vec<u8> {
    paths::file_name(&comparable(path)).to_vec()
}

pub fn read<'a>(config: &Config<'a>, files: &mut Files<'a>) -> Result<Contents<'a>> {
    let mut requests = Requests::default();
    requests.add_command_line(config, files)?;
    let output = files.absolute_as_stored(config.output_path());
    let mut updated = None;
    let mut inputs = Vec::new();
    for request in &requests.all {
        let id = InputId { path: request.path, member: None };
        let bytes = files.read(request.path, request.asked_by)?;
        if FileKind::of(bytes) != FileKind::Archive {
            inputs.push((id, bytes));
            continue;
        }
        if updated.is_none() && files.absolute_as_stored(request.path) == output {
            updated = Some(request.path);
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
    let is_old = |id: InputId| id.member.is_some() && updated.is_none_or(|path| id.path == path);
    let mut doubtful = replace_old_versions(&mut members, is_old);
    if updated.is_none() {
        doubtful.clear();
    }
    Ok(Contents { members, is_update: updated.is_some(), doubtful })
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
        } else if paths::file_name(&known) == wanted || known == paths::file_name(&wanted) {
            alike.push(index);
        }
    }
    match if exact.is_empty() { &alike[..] } else { &exact[..] } {
        [index] => Ok(*index),
        [] => Err(Error::Usage(format!("/remove:{name}: there is no such member"))),
        several => Err(Error::Usage(format!("/remove:{name}: {} members have that name", several.len()))),
    }
}

/// An object takes the place of its older version in an input library. Objects from different folders may have one
/// name, so a member that may be another's stays, and the object goes before it. Gives those members, unless another
/// of their name was replaced.
fn replace_old_versions<'a>(
    members: &mut Vec<Member<'a>>,
    is_old: impl Fn(InputId) -> bool,
) -> Vec<InputId<'a>> {
    let mut objects = Map::<_, Namesakes>::default();
    for member in members.iter().filter(|member| !is_old(member.id)) {
        objects.entry(comparable_file_name(member.name())).or_default().add(member);
    }
    // For each file name, the index of the first old member that has it. New members of that name go there.
    let mut places = Map::default();
    let mut placed = Vec::new();
    let mut doubtful = Vec::new();
    let mut replaced = Set::default();
    for (index, member) in members.drain(..).enumerate() {
        let file_name = comparable_file_name(member.name());
        let is_old = is_old(member.id);
        let mut place = index;
        match objects.get(&file_name) {
            Some(namesakes) if is_old => {
                places.entry(file_name.clone()).or_insert(index);
                if namesakes.supersede(&member) {
                    replaced.insert(file_name);
                    continue;
                }
                doubtful.push((file_name, member.id));
            }
            _ => place = places.get(&file_name).copied().unwrap_or(index),
        }
        placed.push(((place, is_old), member));
    }
    placed.sort_by_key(|&(place, _)| place);
    members.extend(placed.into_iter().map(|(_, member)| member));
    doubtful.retain(|(file_name, _)| !replaced.contains(file_name));
    doubtful.into_iter().map(|(_, id)| id).collect()
}

/// The new members that have one file name.
#[derive(Default)]
struct Namesakes<'a> {
    contents: Vec<Bytes<'a>>,
    names: Set<Text<'a>>,
}

impl<'a> Namesakes<'a> {
    fn add(&mut self, object: &Member<'a>) {
        self.contents.push(object.bytes);
        self.names.extend(object.unique_names.iter().chain(&object.shared_names));
    }

    /// Whether one of these is a newer version of `old`.
    fn supersede(&self, old: &Member) -> bool {
        let is_redefined = |name: &Text| self.names.contains(name);
        if !old.unique_names.is_empty() {
            return old.unique_names.iter().any(is_redefined);
        }
        let has_nothing_else = !old.shared_names.is_empty() && old.shared_names.iter().all(is_redefined);
        has_nothing_else || self.contents.contains(&old.bytes)
    }
}
