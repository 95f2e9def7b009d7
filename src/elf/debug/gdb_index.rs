//! `.gdb_index`, version 7: the units, which unit covers each address, and which define each name.
//! The format is in the appendix "`.gdb_index` section format" of gdb's manual.
//!
//! Names come from `.debug_gnu_pubnames` and `.debug_gnu_pubtypes`, which compilers write with
//! `-ggnu-pubnames` or `-gsplit-dwarf`, so only the first entry of each unit is read.

use std::ops::Range;

use bytes::BufMut;
use gimli::{Dwarf, EndianSlice, LittleEndian, Reader, UnitHeader, UnitSectionOffset, UnitType};
use object::{LittleEndian as LE, elf};

use super::image::Image;
use crate::base::diag::{Error, Result};
use crate::base::par;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

const VERSION: u32 = 7;
const HEADER_SIZE: usize = 24;
const NAME_SECTIONS: [&str; 2] = [".debug_gnu_pubnames", ".debug_gnu_pubtypes"];
/// An entry holds a unit's number, and above it what kind of thing the name is.
const UNIT_BITS: u32 = 24;

pub fn is_replaced_by_index(section: &[u8]) -> bool {
    section == b".gdb_index" || NAME_SECTIONS.iter().any(|name| name.as_bytes() == section)
}

/// Replaces the sections of names with an index. An image without DWARF gets none.
pub fn add(image: &mut Image) -> Result<()> {
    if image.contents(".debug_info").is_empty() {
        return Ok(());
    }
    let failure =
        |cause: &dyn std::fmt::Display| Error::Unlinkable(format!("cannot make .gdb_index: {cause}"));
    let tables =
        Tables::read(image).map_err(|error| failure(&format_args!("damaged debug info: {error}")))?;
    let index = tables.write().ok_or_else(|| failure(&"it would pass the 4 GiB that its format allows"))?;
    image.remove(|section| is_replaced_by_index(section.name));
    image.add(".gdb_index", index);
    Ok(())
}

struct CompileUnit {
    offset: u64,
    size: u64,
}

struct TypeUnit {
    offset: u64,
    /// Where the unit has its type.
    type_offset: u64,
    signature: u64,
}

struct Tables<'a> {
    units: Vec<CompileUnit>,
    type_units: Vec<TypeUnit>,
    /// The code of each compile unit.
    addresses: Vec<Vec<Range<u64>>>,
    /// Equal names are together.
    names: Vec<Name<'a>>,
}

#[derive(PartialEq)]
struct Name<'a> {
    hash: u32,
    text: &'a [u8],
    entry: u32,
}

impl<'a> Tables<'a> {
    fn read(image: &'a Image) -> gimli::Result<Self> {
        let section = |name: &str| Bytes::new(image.contents(name), LittleEndian);
        let dwarf = Dwarf::load(|id| gimli::Result::Ok(section(id.name())))?;
        let mut units = Vec::new();
        let mut headers = Vec::new();
        let mut type_units = Vec::new();
        // gdb looks for type units in one section only, and in DWARF 4's if there is one.
        let has_old_type_units = !section(".debug_types").is_empty();
        let mut info = dwarf.units();
        let mut types = dwarf.type_units();
        loop {
            let header = if let Some(header) = info.next()? {
                header
            } else if let Some(header) = types.next()? {
                header
            } else {
                break;
            };
            let (offset, is_old) = match header.offset() {
                UnitSectionOffset::DebugInfoOffset(offset) => (offset.0 as u64, false),
                UnitSectionOffset::DebugTypesOffset(offset) => (offset.0 as u64, true),
            };
            if let UnitType::Type { type_signature, type_offset } = header.type_() {
                if is_old == has_old_type_units {
                    type_units.push(TypeUnit {
                        offset,
                        type_offset: type_offset.0 as u64,
                        signature: type_signature.0,
                    });
                }
            } else {
                units.push(CompileUnit { offset, size: header.length_including_self() as u64 });
                headers.push(header);
            }
        }

        let code = code_ranges(image);
        let addresses = par::try_map(&headers, |&header| unit_addresses(&dwarf, header, &code))?;
        let mut sets = Vec::new();
        for name in NAME_SECTIONS {
            split_sets(section(name), &mut sets)?;
        }
        let names = par::try_map(&sets, |&(set, format)| read_set(set, format, &units))?;
        let mut names: Vec<Name> = names.into_iter().flatten().collect();
        par::sort_by_key(&mut names, |name| (name.hash, name.text, name.entry.rotate_right(UNIT_BITS)));
        names.dedup();
        Ok(Self { units, type_units, addresses, names })
    }

    /// `None` if a number does not fit its field.
    fn write(&self) -> Option<Vec<u8>> {
        let mut units = Vec::new();
        for unit in &self.units {
            units.put_u64_le(unit.offset);
            units.put_u64_le(unit.size);
        }
        let mut type_units = Vec::new();
        for unit in &self.type_units {
            type_units.put_u64_le(unit.offset);
            type_units.put_u64_le(unit.type_offset);
            type_units.put_u64_le(unit.signature);
        }
        let mut addresses = Vec::new();
        for (unit, ranges) in (0_u32..).zip(&self.addresses) {
            for range in ranges {
                addresses.put_u64_le(range.start);
                addresses.put_u64_le(range.end);
                addresses.put_u32_le(unit);
            }
        }
        let (slots, pool) = self.hash_table()?;
        let areas = [units, type_units, addresses, slots, pool];

        let mut index = VERSION.to_le_bytes().to_vec();
        let mut offset = HEADER_SIZE;
        for area in &areas {
            index.extend((offset as u32).to_le_bytes());
            offset += area.len();
        }
        if u32::try_from(offset).is_err() || self.units.len() >= 1 << UNIT_BITS {
            return None;
        }
        for area in &areas {
            index.extend(area);
        }
        Some(index)
    }

    /// The slots, and the pool that they point into: the lists of entries, then the names.
    fn hash_table(&self) -> Option<(Vec<u8>, Vec<u8>)> {
        let groups: Vec<&[Name]> = self.names.chunk_by(|a, b| a.text == b.text).collect();
        let mut slots = vec![[0_u32; 2]; (groups.len() * 4 / 3 + 1).next_power_of_two()];
        let mask = slots.len() - 1;
        let lists_size = 4 * (groups.len() + self.names.len());
        let mut pool = Vec::with_capacity(lists_size);
        let mut texts = Vec::new();
        for group in groups {
            let Name { hash, text, .. } = group[0];
            let mut slot = hash as usize & mask;
            let step = hash.wrapping_mul(17) as usize & mask | 1;
            while slots[slot] != [0, 0] {
                slot = (slot + step) & mask;
            }
            slots[slot] = [u32::try_from(lists_size + texts.len()).ok()?, pool.len() as u32];
            pool.extend((group.len() as u32).to_le_bytes());
            pool.extend(group.iter().flat_map(|name| name.entry.to_le_bytes()));
            texts.extend_from_slice(text);
            texts.push(0);
        }
        pool.extend(texts);
        Some((slots.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect(), pool))
    }
}

/// The addresses of the executable sections, sorted.
fn code_ranges(image: &Image) -> Vec<Range<u64>> {
    let headers = image.sections.iter().map(|section| &section.header);
    let mut ranges: Vec<_> = headers
        .filter(|header| header.sh_flags.get(LE) & u64::from(elf::SHF_EXECINSTR) != 0)
        .map(|header| header.sh_addr.get(LE)..header.sh_addr.get(LE).saturating_add(header.sh_size.get(LE)))
        .collect();
    ranges.sort_by_key(|range| (range.start, range.end));
    ranges
}

/// Functions that the link dropped have ranges near 0, which lie in no code.
fn unit_addresses(
    dwarf: &Dwarf<Bytes>,
    header: UnitHeader<Bytes>,
    code: &[Range<u64>],
) -> gimli::Result<Vec<Range<u64>>> {
    let mut ranges = dwarf.unit_ranges(&dwarf.unit(header)?)?;
    let mut live = Vec::new();
    while let Some(gimli::Range { begin, end }) = ranges.next()? {
        let section = code[..code.partition_point(|section| section.start <= begin)].last();
        if begin < end && section.is_some_and(|section| end <= section.end) {
            live.push(begin..end);
        }
    }
    Ok(live)
}

/// Cuts a section of names into the sets of each unit.
fn split_sets<'a>(mut section: Bytes<'a>, sets: &mut Vec<(Bytes<'a>, gimli::Format)>) -> gimli::Result<()> {
    while !section.is_empty() {
        let (length, format) = section.read_initial_length()?;
        sets.push((section.split(length)?, format));
    }
    Ok(())
}

fn read_set<'a>(
    mut set: Bytes<'a>,
    format: gimli::Format,
    units: &[CompileUnit],
) -> gimli::Result<Vec<Name<'a>>> {
    let _version = set.read_u16()?;
    let unit_offset = set.read_offset(format)?;
    let _unit_size = set.read_length(format)?;
    let Ok(unit) = units.binary_search_by_key(&(unit_offset as u64), |unit| unit.offset) else {
        return Err(gimli::Error::NoEntryAtGivenOffset);
    };
    let mut names = Vec::new();
    // Clang gives the offset 0 to types that are in type units, so only the last 0 ends the set.
    while set.len() > format.word_size().into() {
        let _offset = set.read_offset(format)?;
        let kind = set.read_u8()?;
        let text = set.read_null_terminated_slice()?.slice();
        names.push(Name { hash: hash(text), text, entry: u32::from(kind) << UNIT_BITS | unit as u32 });
    }
    Ok(names)
}

/// The function that gdb's manual gives for versions 5 and later.
fn hash(name: &[u8]) -> u32 {
    name.iter().fold(0, |hash, byte| {
        hash.wrapping_mul(67).wrapping_add(byte.to_ascii_lowercase().into()).wrapping_sub(113)
    })
}
