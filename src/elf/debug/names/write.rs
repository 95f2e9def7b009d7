//! Writes one index with the units and names of many.

use bytes::BufMut;
use gimli::leb128;
use gimli::{DwForm, DwIdx};

use super::index::{Entry, Index, Name, VERSION};
use crate::base::par::{self, Map, Set};

/// A 32-bit length from here on has another meaning.
const RESERVED_LENGTHS: u32 = 0xffff_fff0;

/// Where an index's units begin in the merged lists.
#[derive(Clone, Copy, Default)]
struct FirstUnits {
    compile: usize,
    local: usize,
    foreign: usize,
}

/// `None` if a number does not fit its field.
pub fn merged(indices: &[Index]) -> Option<Vec<u8>> {
    let numbered = indices.iter().enumerate();
    let mut names = Vec::from_iter(
        numbered.flat_map(|(number, index)| index.names.iter().map(move |name| (number, name))),
    );
    let distinct_count = Set::from_iter(names.iter().map(|(_, name)| name.hash)).len();
    let bucket_count = distinct_count.div_ceil(2).max(1) as u32;
    par::sort_by_key(&mut names, |&(number, name)| (name.hash % bucket_count, name.hash, name.text, number));
    let groups = Vec::from_iter(names.chunk_by(|(_, a), (_, b)| a.text == b.text));
    let distinct_names = || groups.iter().map(|group| group[0].1);

    let mut pool = Pool::new(indices);
    let entry_offsets = Vec::from_iter(groups.iter().map(|group| pool.add(group)));
    pool.resolve_parents();
    let abbreviations = pool.abbreviation_table();
    let mut buckets = vec![0; bucket_count as usize];
    // Each bucket gets the number of its first name, from 1.
    for (position, name) in distinct_names().enumerate().rev() {
        buckets[(name.hash % bucket_count) as usize] = position as u32 + 1;
    }

    let augmentation = indices.first().map_or(&[][..], |first| first.augmentation);
    let FirstUnits { compile, local, foreign } = pool.first_units[indices.len()];
    // The length comes first, and is filled in last.
    let mut out = vec![0; 4];
    out.put_u32_le(VERSION.into());
    for count in
        [compile, local, foreign, buckets.len(), groups.len(), abbreviations.len(), augmentation.len()]
    {
        out.put_u32_le(count as u32);
    }
    out.put_slice(augmentation);
    put_words(&mut out, indices.iter().flat_map(|index| &index.compile_units).copied());
    put_words(&mut out, indices.iter().flat_map(|index| &index.local_type_units).copied());
    for &signature in indices.iter().flat_map(|index| &index.foreign_type_units) {
        out.put_u64_le(signature);
    }
    put_words(&mut out, buckets);
    put_words(&mut out, distinct_names().map(|name| name.hash));
    put_words(&mut out, distinct_names().map(|name| name.text_offset));
    put_words(&mut out, entry_offsets);
    out.put_slice(&abbreviations);
    out.put_slice(&pool.bytes);
    let length = u32::try_from(out.len()).ok().filter(|&size| size < RESERVED_LENGTHS)? - 4;
    out[..4].copy_from_slice(&length.to_le_bytes());
    Some(out)
}

fn put_words(out: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    out.extend(words.into_iter().flat_map(u32::to_le_bytes));
}

fn put_leb128(out: &mut Vec<u8>, value: u64) {
    leb128::write::unsigned(out, value).expect("a vector can grow");
}

/// An entry of the input: the number of its index, and its offset in that index's pool.
type EntryId = (usize, u32);

/// The entries, renumbered.
struct Pool<'a> {
    indices: &'a [Index<'a>],
    /// There is one for each index, and a last one with the totals.
    first_units: Vec<FirstUnits>,
    abbreviations: Set<(u64, Vec<(DwIdx, DwForm)>)>,
    bytes: Vec<u8>,
    /// Where each entry lies in `bytes`.
    offsets: Map<EntryId, u32>,
    /// The fields in `bytes` that are to name a parent, each with that parent.
    parents: Vec<(usize, EntryId)>,
}

impl<'a> Pool<'a> {
    fn new(indices: &'a [Index<'a>]) -> Self {
        let mut first_units = vec![FirstUnits::default()];
        for index in indices {
            let last = first_units[first_units.len() - 1];
            first_units.push(FirstUnits {
                compile: last.compile + index.compile_units.len(),
                local: last.local + index.local_type_units.len(),
                foreign: last.foreign + index.foreign_type_units.len(),
            });
        }
        Self {
            indices,
            first_units,
            abbreviations: Set::default(),
            bytes: Vec::new(),
            offsets: Map::default(),
            parents: Vec::new(),
        }
    }

    /// Gives the offset of the first entry.
    fn add(&mut self, equal_names: &[(usize, &Name)]) -> u32 {
        let start = self.bytes.len() as u32;
        for &(number, name) in equal_names {
            for entry in &name.entries {
                self.add_entry(number, entry);
            }
        }
        self.bytes.push(0);
        start
    }

    fn add_entry(&mut self, number: usize, entry: &Entry) {
        let first = self.first_units[number];
        let totals = self.first_units[self.indices.len()];
        let local_count = self.indices[number].local_type_units.len();
        let type_unit = entry.type_unit.map(|unit| unit as usize);
        let is_in_local_type_unit = type_unit.is_some_and(|unit| unit < local_count);
        let type_unit = type_unit.map(|unit| match unit.checked_sub(local_count) {
            Some(foreign) => totals.local + first.foreign + foreign,
            None => first.local + unit,
        });
        // An index of one unit need not name it.
        let own_unit = entry.compile_unit.unwrap_or(0) as usize;
        let compile_unit = if is_in_local_type_unit { None } else { Some(first.compile + own_unit) };

        let units = [
            (gimli::DW_IDX_compile_unit, compile_unit, totals.compile),
            (gimli::DW_IDX_type_unit, type_unit, totals.local + totals.foreign),
        ];
        let mut attributes = Vec::new();
        let mut values = Vec::new();
        for (name, unit, count) in units {
            let (form, size) =
                if count <= 1 << 16 { (gimli::DW_FORM_data2, 2) } else { (gimli::DW_FORM_data4, 4) };
            if let Some(unit) = unit {
                attributes.push((name, form));
                values.put_uint_le(unit as u64, size);
            }
        }
        for &(name, form, value) in &entry.others {
            attributes.push((name, form));
            values.put_slice(value);
        }
        if entry.parent.is_some() {
            attributes.push((gimli::DW_IDX_parent, gimli::DW_FORM_ref4));
        }

        self.offsets.insert((number, entry.offset), self.bytes.len() as u32);
        let (code, _) = self.abbreviations.insert_full((entry.tag, attributes));
        put_leb128(&mut self.bytes, code as u64 + 1);
        self.bytes.put_slice(&values);
        if let Some(parent) = entry.parent {
            self.parents.push((self.bytes.len(), (number, parent)));
            self.bytes.put_u32_le(0);
        }
    }

    fn resolve_parents(&mut self) {
        for (field, parent) in &self.parents {
            let offset = self.offsets.get(parent).copied().unwrap_or(0);
            self.bytes[*field..][..4].copy_from_slice(&offset.to_le_bytes());
        }
    }

    fn abbreviation_table(&self) -> Vec<u8> {
        let mut table = Vec::new();
        for ((tag, attributes), code) in self.abbreviations.iter().zip(1..) {
            let pairs = attributes.iter().flat_map(|(name, form)| [name.0.into(), form.0.into()]);
            for number in [code, *tag].into_iter().chain(pairs).chain([0, 0]) {
                put_leb128(&mut table, number);
            }
        }
        table.push(0);
        table
    }
}
