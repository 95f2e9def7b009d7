//! The source line of a spot in a relocatable object, for error messages.

use std::borrow::Cow;

use gimli::{Dwarf, DwarfSections, EndianSlice, LittleEndian, Unit};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget, elf};

use super::decompress;

type File<'a> = ElfFile64<'a, object::LittleEndian>;
type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Every section of an object starts at 0. The one that is asked about is moved here, out of the
/// others' way.
const BASE: u64 = 1 << 48;

/// `file.c:12`, if the object has sound debug info for that offset of that section.
pub fn source_line(object: &[u8], section_index: usize, offset: u64) -> Option<String> {
    let file = File::parse(object).ok()?;
    let wanted = |name: &str| {
        [".debug_info", ".debug_abbrev", ".debug_line", ".debug_str", ".debug_addr"]
            .iter()
            .any(|stem| name.starts_with(stem))
    };
    let sections = DwarfSections::load(|id| {
        if wanted(id.name()) {
            relocated(&file, id.name(), section_index).ok_or(())
        } else {
            Ok(Cow::default())
        }
    });
    let sections = sections.ok()?;
    let dwarf = sections.borrow(|bytes| Bytes::new(bytes, LittleEndian));
    let mut units = dwarf.units();
    while let Some(header) = units.next().ok()? {
        if let Some(line) = line_in_unit(&dwarf, &dwarf.unit(header).ok()?, BASE.checked_add(offset)?) {
            return Some(line);
        }
    }
    None
}

fn relocated<'a>(file: &File<'a>, name: &str, moved_section: usize) -> Option<Cow<'a, [u8]>> {
    let has_flag = |section: &object::read::elf::ElfSection64<_>, flag: u32| {
        section.elf_section_header().sh_flags.get(object::LittleEndian) & u64::from(flag) != 0
    };
    // Sections of this name that are in groups hold type units.
    let Some(section) = file.sections().find(|it| it.name() == Ok(name) && !has_flag(it, elf::SHF_GROUP))
    else {
        return Some(Cow::default());
    };
    let mut bytes = Cow::Borrowed(section.data().ok()?);
    if has_flag(&section, elf::SHF_COMPRESSED) {
        bytes = decompress(&bytes).ok()?.into();
    }
    for (offset, relocation) in section.relocations() {
        let (RelocationKind::Absolute, RelocationTarget::Symbol(symbol)) =
            (relocation.kind(), relocation.target())
        else {
            continue;
        };
        let symbol = file.symbol_by_index(symbol).ok()?;
        let base =
            if symbol.section_index().is_some_and(|index| index.0 == moved_section) { BASE } else { 0 };
        let value =
            base.wrapping_add(symbol.address()).wrapping_add_signed(relocation.addend()).to_le_bytes();
        let value = value.get(..usize::from(relocation.size() / 8))?;
        bytes
            .to_mut()
            .get_mut(usize::try_from(offset).ok()?..)?
            .get_mut(..value.len())?
            .copy_from_slice(value);
    }
    Some(bytes)
}

fn line_in_unit(dwarf: &Dwarf<Bytes>, unit: &Unit<Bytes>, address: u64) -> Option<String> {
    let mut rows = unit.line_program.clone()?.rows();
    let mut previous: Option<gimli::LineRow> = None;
    while let Some((header, row)) = rows.next_row().ok()? {
        if let Some(hit) = previous.filter(|start| (start.address()..row.address()).contains(&address)) {
            let text =
                |value| dwarf.attr_string(unit, value).ok().map(|text| text.to_string_lossy().into_owned());
            let file = hit.file(header)?;
            // Folder 0 is the compiler's own, which differs from machine to machine.
            let folder = file.directory(header).filter(|_| file.directory_index() != 0).and_then(text);
            let path = std::path::Path::new(&folder.unwrap_or_default()).join(text(file.path_name())?);
            return Some(format!("{}:{}", path.display(), hit.line()?));
        }
        previous = Some(*row).filter(|row| !row.end_sequence());
    }
    None
}
