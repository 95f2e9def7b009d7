//! The globals and the publics: one stream of records, and a table for each by which a debugger finds a name.

use std::cmp::Ordering;

use bytes::BufMut;
use xxhash_rust::xxh3::xxh3_64;

use super::codeview::symbol::{self, S_CONSTANT, S_PUB32, S_UDT};
use super::codeview::{Record, records, u16_at, u32_at};
use super::hash_table::{hash_name, put_bitmap};
use super::image::Image;
use super::module::Module;
use super::msf::{Stream, stream_size};
use crate::base::par::{self, Interner};
use crate::passes::graph::FileId;

const BUCKET_COUNT: usize = 4096;
const TABLE_VERSION: u32 = 0xeffe_0000 + 19990810;
/// A bucket's start is an offset among entries of the size that they have in a 32-bit debugger's memory.
const ENTRY_SIZE_IN_MEMORY: u32 = 12;
const PUBLIC_IS_FUNCTION: u32 = 2;
// These are the offsets of fields in an `S_PUB32`.
const PUBLIC_OFFSET: usize = 8;
const PUBLIC_SECTION: usize = 12;
/// Coverage makes such symbols for every function, and they are of no use to a debugger.
const COVERAGE_PREFIXES: [&[u8]; 3] = [b"__profc_", b"__profd_", b"__covrec_"];

pub struct SymbolIndex {
    pub records: Stream,
    pub globals: Stream,
    pub publics: Stream,
}

#[derive(Clone, Copy)]
struct Entry<'r> {
    name: &'r [u8],
    /// The offset of its record in the stream of records.
    offset: u32,
    bucket: u16,
}

pub fn build(image: &impl Image, modules: &[Module]) -> SymbolIndex {
    let objects = &image.outline().objects;
    let public_records =
        par::map_largest_first(objects.indices(), |&id| objects[id].symbol_count, |id| publics_of(image, id));
    let global_records = distinct_globals(modules);
    let (globals, publics) = par::join(
        || vec![name_table(&entries(&global_records, stream_size(&public_records)))],
        || publics_stream(&public_records),
    );
    SymbolIndex { records: public_records.into_iter().chain(global_records).collect(), globals, publics }
}

fn publics_of(image: &impl Image, file: FileId) -> Vec<u8> {
    let mut out = Vec::new();
    for public in image.publics(file) {
        if COVERAGE_PREFIXES.iter().any(|prefix| public.name.starts_with(prefix)) {
            continue;
        }
        let flags = if public.is_function { PUBLIC_IS_FUNCTION } else { 0 };
        let fields = [&flags.to_le_bytes()[..], &public.offset.to_le_bytes(), &public.section.to_le_bytes()];
        symbol::put(&mut out, S_PUB32, &fields, public.name);
    }
    out
}

/// Every object that includes a header has its typedefs and its constants. The first copy stays.
fn distinct_globals(modules: &[Module]) -> Stream {
    let is_shared = |record: Record| matches!(record.kind(), S_UDT | S_CONSTANT);
    let counts =
        par::map(modules, |module| records(&module.globals).filter(|&(_, record)| is_shared(record)).count());
    let longest = modules.iter().map(|module| module.globals.len()).max().unwrap_or(0);
    let table = Interner::new(counts.iter().sum(), modules.len(), longest);
    let size = |&index: &usize| modules[index].globals.len();
    let keys = par::map_largest_first(0..modules.len(), size, |index| {
        let intern = |(offset, record): (usize, Record)| {
            let is_same = |(index, offset): (u32, u32)| {
                modules[index as usize].globals[offset as usize..].starts_with(record.0)
            };
            if !is_shared(record) {
                return None;
            }
            Some(table.intern(xxh3_64(record.0), (index as u32, offset as u32), is_same))
        };
        Vec::from_iter(records(&modules[index].globals).map(intern))
    });
    par::map_largest_first(0..modules.len(), size, |index| {
        let mut out = Vec::new();
        for ((offset, record), key) in records(&modules[index].globals).zip(&keys[index]) {
            if key.is_none_or(|key| table.is_first(key, (index as u32, offset as u32))) {
                out.put_slice(record.0);
            }
        }
        out
    })
}

/// Calls `each` with the offset of every record, and with the record. The pieces lie in a row from `start` on.
fn map_records<'r, T: Send + Clone>(
    pieces: &'r Stream,
    mut start: usize,
    each: impl Fn(u32, Record<'r>) -> T + Sync,
) -> Vec<T> {
    let mut starts = Vec::new();
    for piece in pieces {
        starts.push(start);
        start += piece.len();
    }
    let in_piece = |index: usize| {
        Vec::from_iter(
            records(&pieces[index]).map(|(offset, record)| each((starts[index] + offset) as u32, record)),
        )
    };
    par::map_largest_first(0..pieces.len(), |&index| pieces[index].len(), in_piece).concat()
}

fn entries(pieces: &Stream, start: usize) -> Vec<Entry<'_>> {
    map_records(pieces, start, |offset, record| {
        let name = symbol::name(record).unwrap_or_default();
        Entry { name, offset, bucket: (hash_name(name) as usize % BUCKET_COUNT) as u16 }
    })
}

/// A debugger stops its search of a bucket at the first name that is longer, or as long and later in the alphabet.
fn compare_names(a: &[u8], b: &[u8]) -> Ordering {
    fn letters(name: &[u8]) -> impl Iterator<Item = u8> {
        let ignores_case = name.is_ascii();
        name.iter().map(move |&byte| if ignores_case { byte.to_ascii_lowercase() } else { byte })
    }
    a.len().cmp(&b.len()).then_with(|| letters(a).cmp(letters(b)))
}

fn name_table(entries: &[Entry]) -> Vec<u8> {
    let mut buckets = vec![Vec::new(); BUCKET_COUNT];
    for &entry in entries {
        buckets[usize::from(entry.bucket)].push(entry);
    }
    par::map_mut(&mut buckets, |_, bucket| bucket.sort_by(|a, b| compare_names(a.name, b.name)));

    let mut starts = Vec::new();
    // The bitmap has one bit more than there are buckets.
    put_bitmap(&mut starts, &Vec::from_iter(buckets.iter().map(|bucket| !bucket.is_empty()).chain([false])));
    let mut start = 0;
    for bucket in buckets.iter().filter(|bucket| !bucket.is_empty()) {
        starts.put_u32_le(start);
        start += bucket.len() as u32 * ENTRY_SIZE_IN_MEMORY;
    }
    let mut out = Vec::with_capacity(16 + 8 * entries.len() + starts.len());
    out.put_i32_le(-1);
    out.put_u32_le(TABLE_VERSION);
    out.put_u32_le(8 * entries.len() as u32);
    out.put_u32_le(starts.len() as u32);
    for entry in buckets.iter().flatten() {
        out.put_u32_le(entry.offset + 1); // Zero would mean no record.
        out.put_u32_le(1); // A count of references.
    }
    out.put_slice(&starts);
    out
}

fn publics_stream(pieces: &Stream) -> Stream {
    let by_name = name_table(&entries(pieces, 0));
    let mut by_address = map_records(pieces, 0, |offset, record| {
        (u16_at(record.0, PUBLIC_SECTION), u32_at(record.0, PUBLIC_OFFSET), symbol::name(record), offset)
    });
    par::sort(&mut by_address);
    let mut header = Vec::new();
    header.put_u32_le(by_name.len() as u32);
    header.put_u32_le(4 * by_address.len() as u32);
    header.put_bytes(0, 20); // These fields are for the thunks of incremental links.
    vec![header, by_name, by_address.into_iter().flat_map(|(.., offset)| offset.to_le_bytes()).collect()]
}
