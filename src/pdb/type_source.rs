//! Finds and hashes the type records of each object.
//!
//! With a precompiled header, one object has the header's types in `.debug$P`. Each object that uses the header starts
//! with `LF_PRECOMP`, which stands for that many of those types.

use super::codeview::leaf::{LF_ENDPRECOMP, LF_PRECOMP, LF_TYPESERVER2, is_id};
use super::codeview::type_hash::{TypeHasher, UNKNOWN};
use super::codeview::{Record, SIGNATURE, records, string_at, u32_at};
use super::image::{Image, TypeSection};
use super::losses::Losses;
use crate::base::diag::Result;
use crate::base::par::{self, Map};
use crate::base::sys::{Bytes, Trail};
use crate::base::text::ByteSlice;
use crate::passes::graph::FileId;

// These are the offsets of fields in an `LF_PRECOMP`.
const PRECOMP_COUNT: usize = 8;
const PRECOMP_SIGNATURE: usize = 12;
const PRECOMP_PATH: usize = 16;
/// This is the offset of the signature in an `LF_ENDPRECOMP`.
const END_SIGNATURE: usize = 4;

/// The type records of one object, or of one type server.
#[derive(Default)]
pub struct TypeSource<'a> {
    pub bytes: Bytes<'a>,
    /// With a precompiled header, the index of the header's source, and how many of its types come before these.
    pub precompiled: Option<(usize, usize)>,
    /// An object that has no types of its own names the PDB that has them in this record.
    pub server_record: Option<Record<'a>>,
    /// The index of that PDB's source.
    pub server: Option<usize>,
    /// For a type server, where its ids start among its records.
    pub first_id: usize,
    /// The offset of each record in `bytes`, and then that of their end.
    pub offsets: Vec<u32>,
    pub hashes: Vec<u128>,
    pub is_id: Vec<bool>,
    pub losses: Losses,
}

/// Gives a source for each object.
pub fn read(image: &impl Image) -> Result<Vec<TypeSource<'_>>> {
    let outline = image.outline();
    let files = Vec::from_iter(outline.objects.indices());
    let mappings = outline.arena.mappings();
    let read_section = |file: FileId, kind: TypeSection, headers: &Headers| -> Result<_> {
        let Some(section) = image.types(file, kind)? else { return Ok(None) };
        let source = TypeSource::read(section, headers);
        Trail::new(&mappings).pass(source.bytes);
        Ok(Some(source))
    };
    let precompiled =
        par::try_map(&files, |&file| read_section(file, TypeSection::Precompiled, &Headers::default()))?;
    let mut headers = Headers::default();
    for (index, source) in precompiled.iter().enumerate() {
        if let Some(source) = source
            && let Some(signature) = source.signature()
        {
            headers.entry(signature).or_insert((index, source));
        }
    }
    let size = |&file: &FileId| outline.objects[file].bytes.len();
    let ordinary = par::map_largest_first(files, size, |file| read_section(file, TypeSection::Own, &headers));
    let mut sources = Vec::new();
    for (header, own) in precompiled.into_iter().zip(ordinary) {
        sources.push(header.or(own?).unwrap_or_default());
    }
    Ok(sources)
}

/// The files with precompiled types, by their signatures.
type Headers<'s, 'a> = Map<u32, (usize, &'s TypeSource<'a>)>;

impl<'a> TypeSource<'a> {
    fn read(section: Bytes<'a>, headers: &Headers) -> Self {
        if section.is_empty() {
            return Self::default();
        }
        let Some(bytes) = section.strip_prefix(&SIGNATURE) else {
            return Self::lost("they are of an old CodeView".into());
        };
        match Record::at(bytes, 0) {
            Some(first) if first.kind() == LF_TYPESERVER2 => {
                Self { server_record: Some(first), ..Self::default() }
            }
            Some(first) if first.kind() == LF_PRECOMP => match Self::after_header(bytes, first, headers) {
                Some(source) => source,
                None => Self::without_header(first),
            },
            _ => Self::hash(bytes, &[]),
        }
    }

    fn lost(cause: String) -> Self {
        Self { losses: Losses { all_types: Some(cause), first_record: None }, ..Self::default() }
    }

    fn without_header(precomp: Record) -> Self {
        let path = string_at(precomp.0, PRECOMP_PATH).unwrap_or_default().as_bstr();
        Self::lost(format!(
            "they need the precompiled header in {path}; link that object, as it was when this was compiled"
        ))
    }

    fn after_header(bytes: Bytes<'a>, precomp: Record, headers: &Headers) -> Option<Self> {
        let count = u32_at(precomp.0, PRECOMP_COUNT)? as usize;
        let &(file, header) = headers.get(&u32_at(precomp.0, PRECOMP_SIGNATURE)?)?;
        let own = Self::hash(&bytes[precomp.0.len()..], header.hashes.get(..count)?);
        Some(Self { precompiled: Some((file, count)), ..own })
    }

    pub fn hash(bytes: Bytes<'a>, precompiled: &[u128]) -> Self {
        let mut source = Self { bytes, offsets: vec![0], ..Self::default() };
        source.offsets.extend(records(bytes).map(|(offset, record)| (offset + record.0.len()) as u32));
        source.hashes.reserve_exact(source.offsets.len());
        let mut hasher = TypeHasher::default();
        for (_, record) in records(bytes) {
            let earlier = |position: usize| {
                precompiled.get(position).or_else(|| source.hashes.get(position - precompiled.len())).copied()
            };
            let hash = hasher.hash(record, earlier);
            if hash.is_none() && record.kind() != LF_ENDPRECOMP {
                source.losses.record(format_args!("a type record of kind {:#x}", record.kind()));
            }
            source.hashes.push(hash.unwrap_or(UNKNOWN));
            source.is_id.push(is_id(record.kind()));
        }
        if hasher.has_met_later_index {
            source.losses.record(format_args!("a type that names a later one"));
        }
        if source.offsets.last() != Some(&(bytes.len() as u32)) {
            source.losses.record(format_args!("a type record that is cut short"));
        }
        source
    }

    /// `position` does not count the types of a precompiled header.
    #[inline]
    pub fn record(&self, position: usize) -> Record<'a> {
        Record(&self.bytes[self.offsets[position] as usize..self.offsets[position + 1] as usize])
    }

    fn signature(&self) -> Option<u32> {
        let (_, end) = records(self.bytes).find(|(_, record)| record.kind() == LF_ENDPRECOMP)?;
        u32_at(end.0, END_SIGNATURE)
    }
}
