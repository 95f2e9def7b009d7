//! Keeps one copy of each type, and tells each object the new index of each of its own.
//!
//! All objects enter their hashes into one table at once, and the table keeps the first place of each. So the first
//! object with a type gives its record, and indices follow the command line, whichever thread is faster.

use tracing::trace_span;

use super::type_source::{Losses, TypeSource};
use super::type_stream::{Share, TypeStream};
use crate::base::par::{self, Interner, KeyId};
use crate::coff::codeview::leaf::{self, LF_FUNC_ID, LF_MFUNC_ID};
use crate::coff::codeview::type_hash::UNKNOWN;
use crate::coff::codeview::{FIRST_TYPE_INDEX, NOT_TRANSLATED, Record, records, set_u32, u32_at};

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
    /// The map of its type server serves in its place.
    server: Option<usize>,
    /// A type server counts its ids from here.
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

/// Translates the index at `offset`, which is within `bytes`. `indices` has a new one for each that it may be.
#[inline]
fn translate(indices: &[u32], bytes: &mut [u8], offset: usize) {
    if let Some(position) = u32_at(bytes, offset).and_then(|index| index.checked_sub(FIRST_TYPE_INDEX)) {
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

pub fn merge(mut sources: Vec<TypeSource>) -> MergedTypes {
    // A type must come after those that it names, so the users of precompiled headers come last.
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
    let mut next = [FIRST_TYPE_INDEX; 2];
    let starts = Vec::from_iter(firsts.iter().map(|[types, ids]| {
        let after = [next[0] + types.len() as u32, next[1] + ids.len() as u32];
        std::mem::replace(&mut next, after)
    }));
    par::map_range(0..order.len(), |rank| {
        for (positions, start) in firsts[rank].iter().zip(starts[rank]) {
            for (&position, index) in positions.iter().zip(start..) {
                table.forward(keys[rank][position as usize], (0, index));
            }
        }
    });

    let mut ranks = vec![0; order.len()];
    for (rank, &file) in order.iter().enumerate() {
        ranks[file] = rank;
    }
    let maps = par::map_mut(&mut sources, |file, source| {
        let precompiled = source.precompiled.map_or(&[][..], |(header, count)| &keys[ranks[header]][..count]);
        let index = |&key: &KeyId| if key == NO_KEY { NOT_TRANSLATED } else { table.forwarded(key).1 };
        let indices = precompiled.iter().chain(&keys[ranks[file]]).map(index).collect();
        TypeMap {
            indices,
            server: source.server,
            first_id: source.first_id,
            losses: std::mem::take(&mut source.losses),
        }
    });
    drop((table, keys));

    let _span = trace_span!("copy").entered();
    let [tpi, ipi] = [0, 1].map(|stream| {
        let share = |rank: usize| copy(&sources[order[rank]], &maps[order[rank]], &firsts[rank][stream]);
        TypeStream {
            shares: par::map_largest_first(0..order.len(), |&rank| firsts[rank][stream].len(), share),
        }
    });
    let function_types = par::map(&ipi.shares, function_types).concat();
    MergedTypes { tpi, ipi, maps, function_types }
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

/// The positions of the types, and of the ids, that no earlier record equals.
fn find_firsts(table: &Interner, source: &TypeSource, keys: &[KeyId], rank: usize) -> [Vec<u32>; 2] {
    let mut firsts = [Vec::new(), Vec::new()];
    for (position, &key) in keys.iter().enumerate() {
        if let Some(&later) = keys.get(position + LOOKAHEAD).filter(|&&later| later != NO_KEY) {
            table.prefetch_id(later);
        }
        if key != NO_KEY && table.is_first(key, (rank as u32, position as u32)) {
            firsts[usize::from(source.is_id[position])].push(position as u32);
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
    let function_type = |(_, id): (usize, Record)| {
        u32_at(id.0, 8).filter(|_| matches!(id.kind(), LF_FUNC_ID | LF_MFUNC_ID)).unwrap_or(NOT_TRANSLATED)
    };
    records(&ids.records).map(function_type).collect()
}
