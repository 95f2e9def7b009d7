//! Keeps one copy of each type, and tells each object the new index of each of its own.
//!
//! All objects enter their hashes into one table at once, and the table keeps the first place of each. So the first
//! object with a type gives its record, and indices follow the command line, whichever thread is faster.

use tracing::trace_span;

use super::codeview::leaf::{self, LF_FUNC_ID, LF_MFUNC_ID};
use super::codeview::type_hash::UNKNOWN;
use super::codeview::{FIRST_TYPE_INDEX, NOT_TRANSLATED, Record, records, set_u32, u32_at};
use super::losses::Losses;
use super::type_source::TypeSource;
use super::type_stream::{Share, TypeStream};
use crate::base::par::{self, Interner, KeyId};

/// How many records ahead the table is prefetched.
const LOOKAHEAD: usize = 16;
const NO_KEY: KeyId = KeyId(u32::MAX);

pub struct MergedTypes {
    pub tpi: TypeStream,
    pub ipi: TypeStream,
    /// One for each file, and then for each type server.
    pub maps: Vec<TypeMap>,
    /// For each id of a function, the function's type.
    function_types: Vec<u32>,
}

/// From an object's type indices to the PDB's.
#[derive(Default)]
pub struct TypeMap {
    indices: Vec<u32>,
    /// If the object's types are in a type server, the index of that server's map, which is used instead.
    server: Option<usize>,
    /// In a type server's map, where the ids start.
    first_id: usize,
    pub losses: Losses,
}

impl TypeMap {
    #[inline]
    pub fn translate_type(&self, bytes: &mut [u8], offset: usize) {
        translate(&self.indices, bytes, offset);
    }

    #[inline]
    pub fn translate_id(&self, bytes: &mut [u8], offset: usize) {
        translate(&self.indices[self.first_id..], bytes, offset);
    }
}

/// Replaces the type index at `offset` in `bytes` by the one that `indices` has for it. A built-in type keeps its index.
#[inline]
fn translate(indices: &[u32], bytes: &mut [u8], offset: usize) {
    if let Some(index) = u32_at(bytes, offset)
        && let Some(position) = index.checked_sub(FIRST_TYPE_INDEX)
    {
        set_u32(bytes, offset, *indices.get(position as usize).unwrap_or(&NOT_TRANSLATED));
    }
}

impl MergedTypes {
    pub fn map_of(&self, file: usize) -> &TypeMap {
        &self.maps[self.maps[file].server.unwrap_or(file)]
    }

    /// `id` is an index of the PDB's.
    #[inline]
    pub fn type_of_function(&self, id: u32) -> u32 {
        let Some(position) = id.checked_sub(FIRST_TYPE_INDEX) else { return id };
        *self.function_types.get(position as usize).unwrap_or(&NOT_TRANSLATED)
    }
}

/// The positions of a source's records that no earlier record equals.
#[derive(Default)]
struct Firsts {
    types: Vec<u32>,
    ids: Vec<u32>,
}

pub fn merge(mut sources: Vec<TypeSource>) -> MergedTypes {
    // A type must come after those that it names, so the users of precompiled headers come last. A source's place
    // in this order is its *rank*.
    let mut order = Vec::from_iter(0..sources.len());
    order.sort_by_key(|&file| sources[file].precompiled.is_some());
    let counts = || sources.iter().map(|source| source.hashes.len());
    let table = Interner::new(counts().sum(), order.len(), counts().max().unwrap_or(0));
    let keys = trace_span!("intern")
        .in_scope(|| par::map_range(0..order.len(), |rank| intern(&table, &sources, &order, rank)));
    for source in &mut sources {
        source.hashes = Vec::new();
    }
    let firsts =
        par::map_range(0..order.len(), |rank| find_firsts(&table, &sources[order[rank]], &keys[rank], rank));
    assign_indices(&table, &keys, &firsts);
    let maps = make_maps(&table, &mut sources, &order, &keys);
    drop((table, keys));

    let _span = trace_span!("copy").entered();
    let copy_stream = |positions_in: fn(&Firsts) -> &[u32]| {
        let size = |&rank: &usize| positions_in(&firsts[rank]).len();
        let share =
            |rank: usize| copy(&sources[order[rank]], &maps[order[rank]], positions_in(&firsts[rank]));
        TypeStream { shares: par::map_largest_first(0..order.len(), size, share) }
    };
    let tpi = copy_stream(|firsts| &firsts.types);
    let ipi = copy_stream(|firsts| &firsts.ids);
    let function_types = par::map(&ipi.shares, function_types).concat();
    MergedTypes { tpi, ipi, maps, function_types }
}

/// Leaves each distinct record's index in the PDB in `table`. Types and ids are numbered apart.
fn assign_indices(table: &Interner, keys: &[Vec<KeyId>], firsts: &[Firsts]) {
    let mut starts = Vec::new();
    let mut next_type = FIRST_TYPE_INDEX;
    let mut next_id = FIRST_TYPE_INDEX;
    for Firsts { types, ids } in firsts {
        starts.push((next_type, next_id));
        next_type += types.len() as u32;
        next_id += ids.len() as u32;
    }
    par::map_range(0..firsts.len(), |rank| {
        let number = |positions: &[u32], start: u32| {
            for (&position, index) in positions.iter().zip(start..) {
                table.forward(keys[rank][position as usize], (0, index));
            }
        };
        let (first_type, first_id) = starts[rank];
        number(&firsts[rank].types, first_type);
        number(&firsts[rank].ids, first_id);
    });
}

fn make_maps(
    table: &Interner,
    sources: &mut [TypeSource],
    order: &[usize],
    keys: &[Vec<KeyId>],
) -> Vec<TypeMap> {
    let mut ranks = vec![0; order.len()];
    for (rank, &file) in order.iter().enumerate() {
        ranks[file] = rank;
    }
    let index_of = |&key: &KeyId| if key == NO_KEY { NOT_TRANSLATED } else { table.forwarded(key).1 };
    par::map_mut(sources, |file, source| {
        let precompiled = match source.precompiled {
            Some((header, count)) => &keys[ranks[header]][..count],
            None => &[],
        };
        TypeMap {
            indices: precompiled.iter().chain(&keys[ranks[file]]).map(index_of).collect(),
            server: source.server,
            first_id: source.first_id,
            losses: std::mem::take(&mut source.losses),
        }
    })
}

fn intern(table: &Interner, sources: &[TypeSource], order: &[usize], rank: usize) -> Vec<KeyId> {
    let hashes = &sources[order[rank]].hashes;
    let key = |(position, &hash): (usize, &u128)| {
        if let Some(&later) = hashes.get(position + LOOKAHEAD) {
            table.prefetch(later as u64);
        }
        if hash == UNKNOWN {
            return NO_KEY;
        }
        let is_same =
            |(rank, position): (u32, u32)| sources[order[rank as usize]].hashes[position as usize] == hash;
        table.intern(hash as u64, (rank as u32, position as u32), is_same)
    };
    hashes.iter().enumerate().map(key).collect()
}

fn find_firsts(table: &Interner, source: &TypeSource, keys: &[KeyId], rank: usize) -> Firsts {
    let mut firsts = Firsts::default();
    for (position, &key) in keys.iter().enumerate() {
        if let Some(&later) = keys.get(position + LOOKAHEAD)
            && later != NO_KEY
        {
            table.prefetch_id(later);
        }
        if key != NO_KEY && table.is_first(key, (rank as u32, position as u32)) {
            let list = if source.is_id[position] { &mut firsts.ids } else { &mut firsts.types };
            list.push(position as u32);
        }
    }
    firsts
}

fn copy(source: &TypeSource, map: &TypeMap, positions: &[u32]) -> Share {
    let precompiled = source.precompiled.map_or(0, |(_, count)| count);
    let size = positions.iter().map(|&position| source.record(position as usize).0.len().next_multiple_of(4));
    let mut share = Share::with_capacity(positions.len(), size.sum());
    let mut offsets = Vec::new();
    for &position in positions {
        let record = source.record(position as usize);
        leaf::find_indices(record, &mut offsets);
        share.push(record, |bytes| {
            for &offset in &offsets {
                translate(&map.indices[..precompiled + position as usize], bytes, offset);
            }
        });
    }
    share
}

fn function_types(ids: &Share) -> Vec<u32> {
    const TYPE_FIELD: usize = 8;
    let function_type = |(_, id): (usize, Record)| match id.kind() {
        LF_FUNC_ID | LF_MFUNC_ID => u32_at(id.0, TYPE_FIELD).unwrap_or(NOT_TRANSLATED),
        _ => NOT_TRANSLATED,
    };
    records(&ids.records).map(function_type).collect()
}
