//! Reads a PDB for `held diff`.

use xxhash_rust::xxh3::xxh3_64;

use super::codeview::leaf::{self, LF_BUILDINFO, LF_STRING_ID, LF_SUBSTR_LIST, Udt};
use super::codeview::subsection::{DEBUG_S_FILECHKSMS, source_files, subsections};
use super::codeview::symbol::{self, PROCEDURE_SIZE, S_ENVBLOCK, S_GPROC32, S_LPROC32, S_OBJNAME};
use super::codeview::type_hash::{TypeHasher, UNKNOWN};
use super::codeview::{FIRST_TYPE_INDEX, SIGNATURE, records, string_at, u16_at, u32_at};
use super::{msf, streams, string_table};
use crate::base::diag::{Error, Result};
use crate::base::text::{ByteSlice, join};
use crate::inspect::debug_database::{DebugDatabase, Module};

const DBI_HEADER_SIZE: usize = 64;
const MODULE_HEADER_SIZE: usize = 64;
const STRING_TABLE_HEADER_SIZE: usize = 12;
/// This is the offset of a field in DBI's header.
const MODULE_LIST_SIZE: usize = 24;
// These are the offsets of fields in a module's header.
const MODULE_STREAM: usize = 34;
const SYMBOLS_SIZE: usize = 36;
const OLD_LINES_SIZE: usize = 40;
const LINES_SIZE: usize = 44;
/// This is the offset of the text in an `LF_STRING_ID`.
const STRING_TEXT: usize = 8;

pub fn is_pdb(bytes: &[u8]) -> bool {
    bytes.starts_with(msf::MAGIC)
}

pub fn debug_database(path: &str, bytes: &[u8]) -> Result<DebugDatabase> {
    read(bytes).ok_or_else(|| Error::bad_file(path, "a damaged PDB"))
}

fn read(bytes: &[u8]) -> Option<DebugDatabase> {
    let mut streams = msf::read(bytes)?;
    let mut database = DebugDatabase::default();
    add_types(&mut database, type_records(streams.get(streams::TPI)?)?);
    if let Some(ipi) = streams.get(streams::IPI)
        && let Some(ids) = type_records(ipi)
    {
        add_build_strings(&mut database, ids);
    }
    add_modules(&mut database, &mut streams)?;
    Some(database)
}

fn type_records(stream: &[u8]) -> Option<&[u8]> {
    let header_size = u32_at(stream, 4)?;
    stream.get(header_size as usize..)
}

fn add_types(database: &mut DebugDatabase, types: &[u8]) {
    let mut hasher = TypeHasher::default();
    let mut hashes = Vec::new();
    for (_, record) in records(types) {
        let hash = hasher.hash(record, |position| hashes.get(position).copied()).unwrap_or(UNKNOWN);
        hashes.push(hash);
        if let Some(udt) = Udt::of(record)
            && !udt.is_forward_reference
        {
            database.types.entry(udt.name.into()).or_default().push(hash);
        }
    }
    for definitions in database.types.values_mut() {
        definitions.sort_unstable();
    }
}

/// Adds the strings that describe how each object was compiled. The other strings among the ids are the names of
/// namespaces and of source files.
fn add_build_strings(database: &mut DebugDatabase, ids: &[u8]) {
    // Each string is taken out when it is first used, so that it counts once.
    let mut unused = Vec::from_iter(records(ids).map(|(_, record)| Some(record)));
    let mut take = |index: u32| unused.get_mut(index.checked_sub(FIRST_TYPE_INDEX)? as usize)?.take();
    let mut offsets = Vec::new();
    for (_, record) in records(ids) {
        let lists_strings = matches!(record.kind(), LF_BUILDINFO | LF_SUBSTR_LIST);
        if !lists_strings || leaf::find_indices(record, &mut offsets).is_none() {
            continue;
        }
        for &offset in &offsets {
            if let Some(index) = u32_at(record.0, offset)
                && let Some(id) = take(index)
                && id.kind() == LF_STRING_ID
                && let Some(text) = string_at(id.0, STRING_TEXT)
            {
                add_words(database, [text]);
            }
        }
    }
}

fn add_words<'s>(database: &mut DebugDatabase, strings: impl IntoIterator<Item = &'s [u8]>) {
    let words = strings.into_iter().flat_map(|string| string.fields_with(|letter| " \"".contains(letter)));
    database.build_words.extend(words.map(Into::into));
}

fn add_modules(database: &mut DebugDatabase, streams: &mut [Vec<u8>]) -> Option<()> {
    let dbi = std::mem::take(streams.get_mut(streams::DBI)?);
    let names = streams.iter_mut().find(|stream| u32_at(stream, 0) == Some(string_table::SIGNATURE));
    let names = names.map(std::mem::take).unwrap_or_default();
    let names = names.get(STRING_TABLE_HEADER_SIZE..).unwrap_or_default();
    let list_size = u32_at(&dbi, MODULE_LIST_SIZE)? as usize;
    let mut list = dbi.get(DBI_HEADER_SIZE..DBI_HEADER_SIZE + list_size)?;
    while !list.is_empty() {
        let name = string_at(list, MODULE_HEADER_SIZE)?;
        let container = string_at(list, MODULE_HEADER_SIZE + name.len() + 1)?;
        let stream_number = usize::from(u16_at(list, MODULE_STREAM)?);
        let stream = streams.get_mut(stream_number).map(std::mem::take).unwrap_or_default();
        let (symbols, rest) = stream.split_at_checked(u32_at(list, SYMBOLS_SIZE)? as usize)?;
        let rest = rest.get(u32_at(list, OLD_LINES_SIZE)? as usize..)?;
        let lines = rest.get(..u32_at(list, LINES_SIZE)? as usize)?;
        let name_in_full = if name == container || container.is_empty() {
            name.into()
        } else {
            join!(container, "(", name, ")")
        };
        let mut module = Module { name: name_in_full, functions: Default::default(), hash: xxh3_64(&stream) };
        add_symbols(database, &mut module, symbols.get(SIGNATURE.len()..).unwrap_or_default());
        add_source_files(database, lines, names);
        database.modules.push(module);
        let entry_size = MODULE_HEADER_SIZE + (name.len() + 1) + (container.len() + 1);
        list = list.get(entry_size.next_multiple_of(4)..)?;
    }
    Some(())
}

fn add_symbols(database: &mut DebugDatabase, module: &mut Module, symbols: &[u8]) {
    for (_, record) in records(symbols) {
        let name = symbol::name(record).unwrap_or_default();
        match record.kind() {
            S_GPROC32 | S_LPROC32 => {
                let size = u32_at(record.0, PROCEDURE_SIZE).unwrap_or(0);
                module.functions.insert(name.into(), size);
            }
            S_OBJNAME => add_words(database, [name]),
            S_ENVBLOCK => add_words(database, record.0[4..].split(|&byte| byte == 0)),
            _ => {}
        }
    }
}

fn add_source_files(database: &mut DebugDatabase, lines: &[u8], names: &[u8]) {
    for (_, contents) in subsections(lines, 0).flatten().filter(|&(kind, _)| kind == DEBUG_S_FILECHKSMS) {
        for file in source_files(&lines[contents]) {
            let path = string_at(names, file.name as usize).unwrap_or_default();
            let checksums = database.source_files.entry(path.into()).or_default();
            if let Err(position) = checksums.binary_search_by(|known| known[..].cmp(file.checksum)) {
                checksums.insert(position, file.checksum.into());
            }
        }
    }
}
