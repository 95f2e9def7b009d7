//! Reads the indices of the objects.

use gimli::{DwForm, DwIdx, EndianSlice, Error, Format, LittleEndian, Reader, Result};

use super::index::{Entry, Index, Name, VERSION};
use crate::base::par::{self, Map};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// The tag and the attributes, by the code that starts an entry.
type Abbreviations = Map<u64, (u64, Vec<(DwIdx, DwForm)>)>;

/// What the link wrote for a type unit whose COMDAT group lost.
const TOMBSTONE: u32 = u32::MAX;

pub fn indices<'a>(section: &'a [u8], strings: &'a [u8]) -> Result<Vec<Index<'a>>> {
    let mut rest = Bytes::new(section, LittleEndian);
    let mut contents = Vec::new();
    while !rest.is_empty() {
        match rest.read_initial_length()? {
            // Zeros may pad the space between two indices.
            (0, _) => {}
            (length, Format::Dwarf32) => contents.push(rest.split(length)?),
            (_, Format::Dwarf64) => return Err(Error::UnsupportedOffsetSize(8)),
        }
        let offset = rest.offset_from(Bytes::new(section, LittleEndian));
        let padding = offset.next_multiple_of(4) - offset;
        rest.skip(padding.min(leading_zeros(&rest)))?;
    }
    par::try_map(&contents, |&bytes| index(bytes, Bytes::new(strings, LittleEndian)))
}

fn leading_zeros(bytes: &[u8]) -> usize {
    bytes.iter().take(3).take_while(|&&byte| byte == 0).count()
}

fn index<'a>(mut bytes: Bytes<'a>, strings: Bytes<'a>) -> Result<Index<'a>> {
    let version = bytes.read_u32()?;
    if version != u32::from(VERSION) {
        return Err(Error::UnknownVersion(version.into()));
    }
    let compile_unit_count = bytes.read_u32()?;
    let local_count = bytes.read_u32()?;
    let foreign_count = bytes.read_u32()?;
    let bucket_count = bytes.read_u32()?;
    let name_count = bytes.read_u32()?;
    let abbreviations_size = bytes.read_u32()?;
    let augmentation_size = bytes.read_u32()?;
    let mut index = Index {
        augmentation: bytes.split((augmentation_size as usize).next_multiple_of(4))?.slice(),
        compile_units: words(&mut bytes, compile_unit_count)?,
        local_type_units: words(&mut bytes, local_count)?,
        foreign_type_units: (0..foreign_count).map(|_| bytes.read_u64()).collect::<Result<_>>()?,
        names: Vec::new(),
    };
    bytes.skip(4 * bucket_count as usize)?;
    let hashes = words(&mut bytes, if bucket_count > 0 { name_count } else { 0 })?;
    let text_offsets = words(&mut bytes, name_count)?;
    let entry_offsets = words(&mut bytes, name_count)?;
    let abbreviations = abbreviations(bytes.split(abbreviations_size as usize)?)?;
    let mut unread = bytes.len();
    for (position, (&text_offset, &entry_offset)) in text_offsets.iter().zip(&entry_offsets).enumerate() {
        let mut text = strings;
        text.skip(text_offset as usize)?;
        let text = text.read_null_terminated_slice()?.slice();
        let mut entries = entries(bytes, entry_offset, &abbreviations)?;
        // Names that shared their entries could make the result far larger than the input.
        unread = unread.checked_sub(entries.len()).ok_or(Error::BadLength)?;
        entries.retain(|entry| {
            entry.type_unit.and_then(|unit| index.local_type_units.get(unit as usize)) != Some(&TOMBSTONE)
        });
        let hash = hashes.get(position).copied().unwrap_or_else(|| hash(text));
        if !entries.is_empty() {
            index.names.push(Name { text, text_offset, hash, entries });
        }
    }
    Ok(index)
}

fn words(bytes: &mut Bytes, count: u32) -> Result<Vec<u32>> {
    (0..count).map(|_| bytes.read_u32()).collect()
}

fn abbreviations(mut bytes: Bytes) -> Result<Abbreviations> {
    let mut abbreviations = Abbreviations::default();
    while let code @ 1.. = bytes.read_uleb128()? {
        let tag = bytes.read_uleb128()?;
        let mut attributes = Vec::new();
        while let (name @ 1.., form) = (bytes.read_uleb128_u16()?, bytes.read_uleb128_u16()?) {
            attributes.push((DwIdx(name), DwForm(form)));
        }
        abbreviations.insert(code, (tag, attributes));
    }
    Ok(abbreviations)
}

fn entries<'a>(pool: Bytes<'a>, start: u32, abbreviations: &Abbreviations) -> Result<Vec<Entry<'a>>> {
    let mut rest = pool;
    rest.skip(start as usize)?;
    let mut entries = Vec::new();
    loop {
        let offset = rest.offset_from(pool) as u32;
        let code = rest.read_uleb128()?;
        if code == 0 {
            return Ok(entries);
        }
        let (tag, attributes) = abbreviations.get(&code).ok_or(Error::UnknownAbbreviation(code))?;
        let mut entry = Entry {
            offset,
            tag: *tag,
            compile_unit: None,
            type_unit: None,
            parent: None,
            others: Vec::new(),
        };
        for &(name, form) in attributes {
            let before = rest;
            let value = Some(value(&mut rest, form)? as u32);
            match name {
                gimli::DW_IDX_compile_unit => entry.compile_unit = value,
                gimli::DW_IDX_type_unit => entry.type_unit = value,
                gimli::DW_IDX_parent if form != gimli::DW_FORM_flag_present => entry.parent = value,
                _ => entry.others.push((name, form, &before.slice()[..rest.offset_from(before)])),
            }
        }
        entries.push(entry);
    }
}

fn value(bytes: &mut Bytes, form: DwForm) -> Result<u64> {
    match form {
        gimli::DW_FORM_flag_present => Ok(1),
        gimli::DW_FORM_data1 | gimli::DW_FORM_ref1 | gimli::DW_FORM_flag => bytes.read_uint(1),
        gimli::DW_FORM_data2 | gimli::DW_FORM_ref2 => bytes.read_uint(2),
        gimli::DW_FORM_data4 | gimli::DW_FORM_ref4 => bytes.read_uint(4),
        gimli::DW_FORM_data8 | gimli::DW_FORM_ref8 | gimli::DW_FORM_ref_sig8 => bytes.read_uint(8),
        gimli::DW_FORM_udata | gimli::DW_FORM_ref_udata => bytes.read_uleb128(),
        _ => Err(Error::UnknownForm(form)),
    }
}

/// Bernstein's hash of the name in lower case.
fn hash(name: &[u8]) -> u32 {
    let folded = String::from_utf8_lossy(name).to_lowercase();
    folded.bytes().fold(5381, |hash: u32, byte| hash.wrapping_mul(33).wrapping_add(byte.into()))
}
