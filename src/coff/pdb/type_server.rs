//! Type servers. With `/Zi`, Microsoft's compiler puts the types of many objects into one PDB of their own, such as
//! `vc140.pdb`. Each object has only that file's path and GUID, and its symbols use that file's indices.

use super::info::GUID_OFFSET;
use super::streams;
use super::type_source::TypeSource;
use crate::base::diag::Result;
use crate::base::par::Map;
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, ByteSlice, Text};
use crate::coff::codeview::{FIRST_TYPE_INDEX, Record, leaf, records, set_u32, string_at, u32_at};
use crate::coff::load::Search;
use crate::coff::msf;
use crate::coff::program::Program;
use crate::input::{Files, archive};

/// These are offsets in an `LF_TYPESERVER2`.
const GUID: std::ops::Range<usize> = 4..20;
const PATH: usize = 24;

/// Appends a source for each server that an object uses, and gives the servers' paths.
pub fn add<'a>(
    program: &Program<'a>,
    sources: &mut Vec<TypeSource<'a>>,
    input_files: &mut Files,
) -> Result<Vec<BString>> {
    let mut search = Search::default();
    let mut paths = Vec::new();
    let mut by_guid = Map::default();
    // The GUID of each file that has been read, if it is a sound PDB.
    let mut guids = Map::<BString, Option<Vec<u8>>>::default();
    for (index, file) in program.files.iter().enumerate() {
        let Some(Record(record)) = sources[index].server_record else { continue };
        let guid = record.get(GUID).unwrap_or_default();
        let recorded = string_at(record, PATH).unwrap_or_default().as_bstr();
        let mut trouble = "which is not beside it, nor in a /libpath".to_owned();
        for candidate in candidates(program, file.object.id.path, recorded) {
            if by_guid.contains_key(guid) {
                break;
            }
            let Some(path) = search.in_any_case(input_files, candidate)? else { continue };
            if guids.get(&path).is_none_or(|known| known.as_deref() == Some(guid)) {
                let streams = msf::read(input_files.read(path.as_ref(), file.object.id.to_string())?);
                let found = streams.as_deref().and_then(guid_of);
                if found == Some(guid)
                    && let Some(source) = streams.as_deref().and_then(|streams| read(program, streams))
                {
                    by_guid.insert(guid, sources.len());
                    sources.push(source);
                    paths.push(path);
                    break;
                }
                guids.insert(path.clone(), found.filter(|&found| found != guid).map(Vec::from));
            }
            trouble = format!("and {path} is damaged, or is from another compilation");
        }
        sources[index].server = by_guid.get(guid).copied();
        if sources[index].server.is_none() {
            sources[index].losses.all_types =
                Some(format!("they are in the type server {recorded}, {trouble}"));
        }
    }
    Ok(paths)
}

/// The recorded path is that of the machine that compiled, so it comes last. `input` is the object, or its archive.
fn candidates(program: &Program, input: Text, recorded: &BStr) -> Vec<BString> {
    let recorded = BString::from(recorded.replace("\\", "/"));
    let name = paths::file_name(&recorded);
    let mut paths = vec![archive::beside(input, name), name.into()];
    paths.extend(program.config.inputs.folders.iter().map(|folder| paths::in_folder(folder, name)));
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
    stream.get(u32_at(stream, HEADER_SIZE)? as usize..)?.get(..u32_at(stream, RECORDS_SIZE)? as usize)
}

/// A PDB numbers its types and its ids apart. Here the ids follow the types in one sequence, as in an object.
fn read<'a>(program: &Program<'a>, streams: &[Vec<u8>]) -> Option<TypeSource<'a>> {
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
    Some(TypeSource { first_id, ..TypeSource::hash(program.arena.keep(bytes), &[]) })
}
