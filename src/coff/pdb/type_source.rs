//! Finds and hashes the type records of each object.
//!
//! With a precompiled header, one object has the header's types in `.debug$P`. Each object that uses the header starts
//! with `LF_PRECOMP`, which stands for that many of those types.

use crate::base::diag::Result;
use crate::base::par::{self, Map};
use crate::base::sys::{Bytes, Trail};
use crate::base::text::ByteSlice;
use crate::coff::codeview::leaf::{LF_ENDPRECOMP, LF_PRECOMP, LF_TYPESERVER2, is_id};
use crate::coff::codeview::type_hash::{TypeHasher, UNKNOWN};
use crate::coff::codeview::{Record, SIGNATURE, records, string_at, u32_at};
use crate::coff::program::Program;
use crate::coff::section::{File, Table};

/// What an object has and the PDB will not.
#[derive(Default)]
pub struct Losses {
    /// Why.
    pub all_types: Option<String>,
    pub first_record: Option<String>,
}

impl Losses {
    #[cold]
    pub fn record(&mut self, what: std::fmt::Arguments) {
        self.first_record.get_or_insert_with(|| what.to_string());
    }
}

#[derive(Default)]
pub struct TypeSource<'a> {
    pub bytes: Bytes<'a>,
    /// The file that has its first types, and their number.
    pub precompiled: Option<(usize, usize)>,
    /// It has no types of its own, but names the PDB that has them.
    pub server_record: Option<Record<'a>>,
    /// The source that that PDB has become.
    pub server: Option<usize>,
    /// For a type server, where its ids start among its records.
    pub first_id: usize,
    /// Of each of its own records in `bytes`, and then of their end.
    pub offsets: Vec<u32>,
    pub hashes: Vec<u128>,
    pub is_id: Vec<bool>,
    pub losses: Losses,
}

/// One for each file.
pub fn read<'a>(program: &Program<'a>) -> Result<Vec<TypeSource<'a>>> {
    let files = &program.files.raw;
    let mappings = program.arena.mappings();
    let read_table = |file: &File<'a>, table, headers: &Headers<'_, 'a>| {
        let Some(number) = file.tables(table).next() else { return Ok(None) };
        let source = TypeSource::read(file.object.contents(number)?, headers);
        Trail::new(&mappings).pass(source.bytes);
        Result::Ok(Some(source))
    };
    let precompiled = par::try_map(files, |file| read_table(file, Table::PrecompiledTypes, &Map::default()))?;
    let mut headers = Headers::default();
    for (index, source) in precompiled.iter().enumerate() {
        if let Some((source, signature)) = source.as_ref().and_then(|it| Some((it, it.signature()?))) {
            headers.entry(signature).or_insert((index, source));
        }
    }
    let ordinary = par::map_largest_first(
        files,
        |file| file.object.bytes.len(),
        |file| read_table(file, Table::CodeViewTypes, &headers),
    );
    let ordinary = ordinary.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(precompiled
        .into_iter()
        .zip(ordinary)
        .map(|(header, own)| header.or(own).unwrap_or_default())
        .collect())
}

/// The files with precompiled types, by their signatures.
type Headers<'s, 'a> = Map<u32, (usize, &'s TypeSource<'a>)>;

impl<'a> TypeSource<'a> {
    fn read(section: Bytes<'a>, headers: &Headers) -> Self {
        let lost =
            |cause| Self { losses: Losses { all_types: Some(cause), first_record: None }, ..Self::default() };
        let Some(bytes) = section.strip_prefix(&SIGNATURE) else {
            return if section.is_empty() {
                Self::default()
            } else {
                lost("they are of an old CodeView".into())
            };
        };
        match Record::at(bytes, 0) {
            Some(first) if first.kind() == LF_TYPESERVER2 => Self { server_record: Some(first), ..Self::default() },
            Some(first) if first.kind() == LF_PRECOMP => Self::after_header(bytes, first, headers).unwrap_or_else(|| {
                let path = string_at(first.0, 16).unwrap_or_default().as_bstr();
                lost(format!("they need the precompiled header in {path}; link that object, as it was when this was compiled"))
            }),
            _ => Self::hash(bytes, &[]),
        }
    }

    fn after_header(bytes: Bytes<'a>, precomp: Record, headers: &Headers) -> Option<Self> {
        let count = u32_at(precomp.0, 8)? as usize;
        let &(file, header) = headers.get(&u32_at(precomp.0, 12)?)?;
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

    /// One of its own.
    #[inline]
    pub fn record(&self, position: usize) -> Record<'a> {
        Record(&self.bytes[self.offsets[position] as usize..self.offsets[position + 1] as usize])
    }

    fn signature(&self) -> Option<u32> {
        let (_, end) = records(self.bytes).find(|(_, record)| record.kind() == LF_ENDPRECOMP)?;
        u32_at(end.0, 4)
    }
}
