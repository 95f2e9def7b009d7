//! Type servers. With `/Zi`, Microsoft's compiler puts the types of many objects into one PDB of their own, such as
//! `vc140.pdb`. Each object has only that file's path and GUID, and its symbols use that file's indices.

use super::codeview::{FIRST_TYPE_INDEX, Record, leaf, records, set_u32, string_at, u32_at};
use super::image::Outline;
use super::info::GUID_OFFSET;
use super::type_source::TypeSource;
use super::{msf, streams};
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::par::Map;
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, ByteSlice, Text};
use crate::input::{Files, InputId, archive};

// These are the places of fields in an `LF_TYPESERVER2`.
const GUID: std::ops::Range<usize> = 4..20;
const PATH: usize = 24;

/// How to look for the file of a type server.
pub struct ServerSearch<'s> {
    /// The folders of libraries, which are tried after the object's own.
    pub folders: &'s [Text<'s>],
    /// Gives the file that has a path in any letter case.
    pub in_any_case: &'s mut dyn FnMut(&Files, BString) -> Result<Option<BString>>,
}

/// Appends a source for each server that an object uses, and gives the servers' paths.
pub fn add<'a>(
    outline: &Outline<'a>,
    search: ServerSearch,
    sources: &mut Vec<TypeSource<'a>>,
    input_files: &mut Files,
) -> Result<Vec<BString>> {
    let mut finder = Finder { arena: outline.arena, search, guids: Map::default() };
    let mut paths = Vec::new();
    let mut by_guid = Map::default();
    for (index, object) in outline.objects.iter().enumerate() {
        let Some(Record(record)) = sources[index].server_record else { continue };
        let guid = record.get(GUID).unwrap_or_default();
        if !by_guid.contains_key(guid) {
            let recorded = string_at(record, PATH).unwrap_or_default().as_bstr();
            match finder.find(object.id, recorded, guid, input_files)? {
                Outcome::Found(path, source) => {
                    by_guid.insert(guid, sources.len());
                    sources.push(*source);
                    paths.push(path);
                }
                Outcome::Missing(trouble) => {
                    sources[index].losses.all_types =
                        Some(format!("they are in the type server {recorded}, {trouble}"));
                }
            }
        }
        sources[index].server = by_guid.get(guid).copied();
    }
    Ok(paths)
}

enum Outcome<'a> {
    Found(BString, Box<TypeSource<'a>>),
    /// The text ends a sentence that names the server.
    Missing(String),
}

struct Finder<'s, 'a> {
    arena: &'a Arena,
    search: ServerSearch<'s>,
    /// The GUID of each file that was read in vain, or `None` if it is damaged. This spares reading it for each object.
    guids: Map<BString, Option<Vec<u8>>>,
}

impl<'a> Finder<'_, 'a> {
    fn find(
        &mut self,
        object: InputId,
        recorded: &BStr,
        guid: &[u8],
        input_files: &mut Files,
    ) -> Result<Outcome<'a>> {
        let mut trouble = "which is not beside it, nor in a /libpath".to_owned();
        for candidate in candidates(self.search.folders, object.path, recorded) {
            let Some(path) = (self.search.in_any_case)(input_files, candidate)? else { continue };
            let may_match = self.guids.get(&path).is_none_or(|known| known.as_deref() == Some(guid));
            if may_match {
                let bytes = input_files.read(path.as_ref(), object.to_string())?;
                if let Some(source) = self.read_if_matching(&path, bytes, guid) {
                    return Ok(Outcome::Found(path, Box::new(source)));
                }
            }
            trouble = format!("and {path} is damaged, or is from another compilation");
        }
        Ok(Outcome::Missing(trouble))
    }

    fn read_if_matching(&mut self, path: &BString, bytes: &[u8], guid: &[u8]) -> Option<TypeSource<'a>> {
        let streams = msf::read(bytes).unwrap_or_default();
        let found = guid_of(&streams);
        if found != Some(guid) {
            self.guids.insert(path.clone(), found.map(Vec::from));
            return None;
        }
        let source = read(self.arena, &streams);
        if source.is_none() {
            self.guids.insert(path.clone(), None);
        }
        source
    }
}

/// The recorded path is that of the machine that compiled, so it comes last. `input` is the object, or its archive.
fn candidates(folders: &[Text], input: Text, recorded: &BStr) -> Vec<BString> {
    let recorded = BString::from(recorded.replace("\\", "/"));
    let name = paths::file_name(&recorded);
    let mut paths = vec![archive::beside(input, name), name.into()];
    paths.extend(folders.iter().map(|folder| paths::in_folder(folder, name)));
    paths.push(recorded.clone());
    paths
}

fn guid_of(streams: &[Vec<u8>]) -> Option<&[u8]> {
    streams.get(streams::INFO)?.get(GUID_OFFSET as usize..)?.get(..GUID.len())
}

/// The records of TPI or IPI.
fn records_of(stream: &[u8]) -> Option<&[u8]> {
    const HEADER_SIZE: usize = 4;
    const FIRST_INDEX: usize = 8;
    const RECORDS_SIZE: usize = 16;
    if u32_at(stream, FIRST_INDEX)? != FIRST_TYPE_INDEX {
        return None;
    }
    let start = u32_at(stream, HEADER_SIZE)? as usize;
    let size = u32_at(stream, RECORDS_SIZE)? as usize;
    stream.get(start..start + size)
}

/// A PDB numbers its types and its ids apart. Here the ids follow the types in one sequence, as in an object.
fn read<'a>(arena: &'a Arena, streams: &[Vec<u8>]) -> Option<TypeSource<'a>> {
    let types = records_of(streams.get(streams::TPI)?)?;
    let ids = streams.get(streams::IPI).and_then(|stream| records_of(stream)).unwrap_or_default();
    // An old compiler has only the one sequence.
    let first_id = if ids.is_empty() { 0 } else { records(types).count() };
    let mut bytes = [types, ids].concat();
    let mut offsets = Vec::new();
    for (start, record) in records(ids) {
        if leaf::find_indices(record, &mut offsets).is_none() {
            continue;
        }
        for &offset in offsets.iter().filter(|&&offset| leaf::names_id(record.kind(), offset)) {
            let index = u32_at(record.0, offset)?;
            if index >= FIRST_TYPE_INDEX {
                set_u32(&mut bytes, types.len() + start + offset, index.saturating_add(first_id as u32));
            }
        }
    }
    Some(TypeSource { first_id, ..TypeSource::hash(arena.keep(bytes), &[]) })
}
