//! Reads a PDB for `held diff`.

use xxhash_rust::xxh3::xxh3_64;

use crate::base::diag::{Error, Result};
use crate::base::text::{ByteSlice, join};
use crate::coff::codeview::leaf::{LF_BUILDINFO, LF_STRING_ID, LF_SUBSTR_LIST, Udt};
use crate::coff::codeview::subsection::{DEBUG_S_FILECHKSMS, source_files, subsections};
use crate::coff::codeview::symbol::{self, PROCEDURE_SIZE, S_ENVBLOCK, S_GPROC32, S_LPROC32, S_OBJNAME};
use crate::coff::codeview::type_hash::{TypeHasher, UNKNOWN};
use crate::coff::codeview::{FIRST_TYPE_INDEX, SIGNATURE, leaf, records, string_at, u16_at, u32_at};
use crate::coff::msf;
use crate::coff::pdb::{STRING_TABLE_SIGNATURE, streams};
use crate::inspect::debug_database::{DebugDatabase, Module};

const DBI_HEADER_SIZE: usize = 64;
const MODULE_HEADER_SIZE: usize = 64;
const STRING_TABLE_HEADER_SIZE: usize = 12;

pub fn is_pdb(bytes: &[u8]) -> bool {
    bytes.starts_with(msf::MAGIC)
}

pub fn debug_database(path: &str, bytes: &[u8]) -> Result<DebugDatabase> {
    let read = |mut streams: Vec<Vec<u8>>| {
        let mut database = DebugDatabase::default();
        add_types(&mut database, type_records(streams.get(streams::TPI)?)?);
        add_build_strings(
            &mut database,
            streams.get(streams::IPI).and_then(|ids| type_records(ids)).unwrap_or_default(),
        );
        add_modules(&mut database, &mut streams)?;
        Some(database)
    };
    msf::read(bytes).and_then(read).ok_or_else(|| Error::bad_file(path, "a damaged PDB"))
}

fn type_records(stream: &[u8]) -> Option<&[u8]> {
    stream.get(u32_at(stream, 4)? as usize..)
}

fn add_types(database: &mut DebugDatabase, types: &[u8]) {
    let mut hasher = TypeHasher::default();
    let mut hashes = Vec::new();
    for (_, record) in records(types) {
        let hash = hasher.hash(record, |position| hashes.get(position).copied()).unwrap_or(UNKNOWN);
        hashes.push(hash);
        if let Some(udt) = Udt::of(record).filter(|udt| !udt.is_forward_reference) {
            database.types.entry(udt.name.into()).or_default().push(hash);
        }
    }
    for definitions in database.types.values_mut() {
        definitions.sort_unstable();
    }
}

/// Other strings among the ids are the names of namespaces and of source files.
fn add_build_strings(database: &mut DebugDatabase, ids: &[u8]) {
    let mut unused = Vec::from_iter(records(ids).map(|(_, record)| Some(record)));
    let mut offsets = Vec::new();
    for (_, record) in
        records(ids).filter(|(_, record)| matches!(record.kind(), LF_BUILDINFO | LF_SUBSTR_LIST))
    {
        if leaf::find_indices(record, &mut offsets).is_none() {
            continue;
        }
        let strings = offsets.iter().filter_map(|&offset| {
            let id =
                unused.get_mut(u32_at(record.0, offset)?.checked_sub(FIRST_TYPE_INDEX)? as usize)?.take()?;
            string_at(id.0, 8).filter(|_| id.kind() == LF_STRING_ID)
        });
        add_words(database, strings);
    }
}

fn add_words<'s>(database: &mut DebugDatabase, strings: impl IntoIterator<Item = &'s [u8]>) {
    let words = strings.into_iter().flat_map(|string| string.fields_with(|letter| " \"".contains(letter)));
    database.build_words.extend(words.map(Into::into));
}

fn add_modules(database: &mut DebugDatabase, streams: &mut [Vec<u8>]) -> Option<()> {
    let dbi = std::mem::take(streams.get_mut(streams::DBI)?);
    let names = streams.iter_mut().find(|stream| u32_at(stream, 0) == Some(STRING_TABLE_SIGNATURE));
    let names = names.map(std::mem::take).unwrap_or_default();
    let names = names.get(STRING_TABLE_HEADER_SIZE..).unwrap_or_default();
    let mut list = dbi.get(DBI_HEADER_SIZE..)?.get(..u32_at(&dbi, 24)? as usize)?;
    while !list.is_empty() {
        let name = string_at(list, MODULE_HEADER_SIZE)?;
        let container = string_at(list, MODULE_HEADER_SIZE + name.len() + 1)?;
        let stream = streams.get_mut(usize::from(u16_at(list, 34)?)).map(std::mem::take).unwrap_or_default();
        let (symbols, rest) = stream.split_at_checked(u32_at(list, 36)? as usize)?;
        let lines = rest.get(u32_at(list, 40)? as usize..)?.get(..u32_at(list, 44)? as usize)?;
        let name_in_full = if name == container || container.is_empty() {
            name.into()
        } else {
            join!(container, "(", name, ")")
        };
        let mut module = Module { name: name_in_full, functions: Default::default(), hash: xxh3_64(&stream) };
        add_symbols(database, &mut module, symbols.get(SIGNATURE.len()..).unwrap_or_default());
        add_source_files(database, lines, names);
        database.modules.push(module);
        list = list.get((MODULE_HEADER_SIZE + name.len() + container.len() + 2).next_multiple_of(4)..)?;
    }
    Some(())
}

fn add_symbols(database: &mut DebugDatabase, module: &mut Module, symbols: &[u8]) {
    for (_, record) in records(symbols) {
        let name = symbol::name(record).unwrap_or_default();
        match record.kind() {
            S_GPROC32 | S_LPROC32 => {
                _ = module.functions.insert(name.into(), u32_at(record.0, PROCEDURE_SIZE).unwrap_or(0))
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
