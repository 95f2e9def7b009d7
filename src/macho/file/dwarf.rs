//! The little that a link reads of an object's DWARF. Its offsets are final, so no relocation is needed.

use gimli::{EndianSlice, LittleEndian};

use super::object::Object;
use crate::base::text::Text;

impl<'a> Object<'a> {
    /// A text that describes the first compilation unit, such as its name.
    pub fn unit_attribute(&self, attribute: gimli::DwAt) -> Option<Text<'a>> {
        self.contents("__DWARF", "__debug_info")?;
        let load = |section: gimli::SectionId| {
            // A header has room for only the start of a long name.
            let name = format!("__{:.14}", &section.name()[1..]);
            Ok::<_, ()>(EndianSlice::new(self.contents("__DWARF", &name).unwrap_or_default(), LittleEndian))
        };
        let dwarf = gimli::Dwarf::load(load).ok()?;
        let header = dwarf.units().next().ok()??;
        let abbreviations = dwarf.abbreviations(&header).ok()?;
        let mut entries = header.entries(&abbreviations);
        let (_, unit) = entries.next_dfs().ok()??;
        let text = match unit.attr_value(attribute).ok()?? {
            gimli::AttributeValue::DebugStrOffsetsIndex(index) => {
                let gimli::AttributeValue::DebugStrOffsetsBase(base) =
                    unit.attr_value(gimli::DW_AT_str_offsets_base).ok()??
                else {
                    return None;
                };
                dwarf
                    .debug_str
                    .get_str(dwarf.debug_str_offsets.get_str_offset(header.format(), base, index).ok()?)
                    .ok()?
            }
            value => value.string_value(&dwarf.debug_str)?,
        };
        Some(text.slice().into())
    }
}
