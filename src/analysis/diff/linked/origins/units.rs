//! What DWARF says of each compilation unit of a linked file: its name, its code, its variables and its folder.

use std::ops::Range;

use gimli::{AttributeValue, EndianSlice, LittleEndian, Operation};

use crate::analysis::wording;
use crate::base::par::Map;
use crate::inspect::image::Image;

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;
type Unit<'a> = gimli::Unit<Reader<'a>>;

#[derive(Default)]
pub struct Units {
    names: Vec<String>,
    /// Addresses, each with the index of its unit, sorted by their starts.
    ranges: Vec<(Range<u64>, usize)>,
    /// The units that have each name, folder or description of a compiler.
    strings: Map<Vec<u8>, Vec<usize>>,
}

impl Units {
    /// An origin is only a help, so a damaged unit is passed over.
    pub fn read(image: &Image) -> Self {
        let mut units = Self::default();
        let section =
            |id: gimli::SectionId| Ok::<_, gimli::Error>(Reader::new(image.data_of(id.name()), LittleEndian));
        let Ok(dwarf) = Dwarf::load(section) else { return units };
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            let _ = dwarf.unit(header).and_then(|unit| units.add(&dwarf, &unit));
        }
        units.ranges.sort_by_key(|(addresses, _)| addresses.start);
        units
    }

    fn add(&mut self, dwarf: &Dwarf, unit: &Unit) -> gimli::Result<()> {
        let Some(name) = unit.name else { return Ok(()) };
        let index = self.names.len();
        self.names.push(name.to_string_lossy().into_owned());
        let mut entries = unit.entries();
        let Some((_, root)) = entries.next_dfs()? else { return Ok(()) };
        for attribute in [gimli::DW_AT_name, gimli::DW_AT_comp_dir, gimli::DW_AT_producer] {
            if let Some(value) = root.attr_value(attribute)? {
                self.strings.entry(dwarf.attr_string(unit, value)?.to_vec()).or_default().push(index);
            }
        }
        let mut code = dwarf.unit_ranges(unit)?;
        while let Some(range) = code.next()? {
            // Code that the linker has dropped is given one of the lowest addresses.
            if range.begin > 1 {
                self.ranges.push((range.begin..range.end, index));
            }
        }
        while let Some((_, entry)) = entries.next_dfs()? {
            if entry.tag() == gimli::DW_TAG_variable
                && let Some(AttributeValue::Exprloc(location)) = entry.attr_value(gimli::DW_AT_location)?
                && let Some(address) = fixed_address(dwarf, unit, location)
                && address > 1
            {
                self.ranges.push((address..address.saturating_add(1), index));
            }
        }
        Ok(())
    }

    /// The name of the unit that has code at `address`, or a variable that starts there.
    pub fn at(&self, address: u64) -> Option<&str> {
        let after = self.ranges.partition_point(|(addresses, _)| addresses.start <= address);
        let (addresses, index) = self.ranges[..after].last()?;
        if addresses.contains(&address) { Some(&self.names[*index]) } else { None }
    }

    /// `a.c`, or `a.c and 3 other objects`.
    pub fn with_string(&self, string: &[u8]) -> Option<String> {
        let (first, others) = self.strings.get(string)?.split_first()?;
        let name = &self.names[*first];
        if others.is_empty() {
            return Some(name.clone());
        }
        Some(format!("{name} and {}", wording::count(others.len(), "other object")))
    }
}

fn fixed_address(dwarf: &Dwarf, unit: &Unit, location: gimli::Expression<Reader>) -> Option<u64> {
    let mut operations = location.operations(unit.encoding());
    let address = match operations.next().ok()?? {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => dwarf.address(unit, index).ok()?,
        _ => return None,
    };
    // With more operations, the variable only points to that address.
    if operations.next().ok()?.is_some() { None } else { Some(address) }
}
