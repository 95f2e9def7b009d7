//! The source line of a place in a relocatable object, for error messages.
//!
//! The `addr2line` crate would not do: it knows no variables, and it puts the compiler's working directory
//! into each path, so that one message would differ between machines.

use std::borrow::Cow;
use std::ops::Range;

use gimli::{AttributeValue, DwarfSections, EndianSlice, LittleEndian, UnitRef};
use object::read::elf::{ElfFile64, ElfSection64};
use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget, elf};

use super::decompress;
use crate::base::par::{Map, Set};
use crate::elf::model::elf_class::ElfClass;

type File<'a> = ElfFile64<'a, object::LittleEndian>;
type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Every section of an object starts at 0. Each that is loaded is moved to its index times this.
const SECTION_SPAN: u64 = 1 << 40;

#[derive(Default)]
pub struct SourceLines {
    /// Ranges of code, sorted, each with its line.
    code: Vec<(Range<u64>, Line)>,
    /// The lines of variables, by the names of their symbols. No line table covers a variable.
    variables: Map<Vec<u8>, Line>,
    paths: Set<String>,
}

#[derive(Clone, Copy)]
struct Line {
    path: usize,
    number: u64,
}

impl SourceLines {
    /// As much as is sound of the object's debug info.
    pub fn read(object: &[u8]) -> Self {
        let mut lines = Self::default();
        // Damage ends the reading, and what was read until then still serves.
        _ = lines.add_object(object);
        lines.code.sort_by_key(|(range, _)| range.start);
        lines
    }

    /// `file.c:12` for an offset in a section, which lies in the function or variable `name`.
    pub fn find(&self, section_index: usize, offset: u64, name: &[u8]) -> Option<String> {
        let address = (section_index as u64).checked_mul(SECTION_SPAN)?.checked_add(offset)?;
        let before = &self.code[..self.code.partition_point(|(range, _)| range.start <= address)];
        let in_code = before.last().filter(|(range, _)| range.contains(&address));
        let line = in_code.map(|(_, line)| line).or_else(|| self.variables.get(name))?;
        Some(format!("{}:{}", self.paths[line.path], line.number))
    }

    fn add_object(&mut self, object: &[u8]) -> Option<()> {
        let file = File::parse(object).ok()?;
        let stems = [".debug_info", ".debug_abbrev", ".debug_line", ".debug_str", ".debug_addr"];
        let load = |id: gimli::SectionId| {
            if stems.iter().any(|stem| id.name().starts_with(stem)) {
                relocated(&file, id.name()).ok_or(())
            } else {
                Ok(Cow::default())
            }
        };
        let sections = DwarfSections::load(load).ok()?;
        let dwarf = sections.borrow(|bytes| Bytes::new(bytes, LittleEndian));
        let mut units = dwarf.units();
        while let Some(header) = units.next().ok()? {
            let unit = dwarf.unit(header).ok()?;
            let unit = unit.unit_ref(&dwarf);
            let Some(program) = &unit.line_program else { continue };
            let last_file = program.header().file_names().len();
            let mut paths = vec![None; last_file + 1];
            for (index, number) in (0..).zip(&mut paths) {
                if let Some(path) = path_of(unit, index) {
                    *number = Some(self.paths.insert_full(path).0);
                }
            }
            let line = |file: u64, number: u64| {
                let path = paths.get(file as usize).copied().flatten()?;
                Some(Line { path, number })
            };
            self.add_code(unit, line)?;
            self.add_variables(unit, line)?;
        }
        Some(())
    }

    fn add_code(&mut self, unit: UnitRef<Bytes>, line: impl Fn(u64, u64) -> Option<Line>) -> Option<()> {
        let mut rows = unit.line_program.clone()?.rows();
        let mut previous: Option<gimli::LineRow> = None;
        while let Some((_, row)) = rows.next_row().ok()? {
            if let Some(start) = previous.filter(|start| start.address() < row.address())
                && let Some(line) = start.line().and_then(|number| line(start.file_index(), number.get()))
            {
                self.code.push((start.address()..row.address(), line));
            }
            previous = if row.end_sequence() { None } else { Some(*row) };
        }
        Some(())
    }

    fn add_variables(&mut self, unit: UnitRef<Bytes>, line: impl Fn(u64, u64) -> Option<Line>) -> Option<()> {
        let mut entries = unit.entries();
        while let Some((_, entry)) = entries.next_dfs().ok()? {
            if entry.tag() != gimli::DW_TAG_variable
                || entry.attr_value(gimli::DW_AT_declaration).ok()?.is_some()
            {
                continue;
            }
            // A definition leaves out what its declaration has said.
            let declaration = match entry.attr_value(gimli::DW_AT_specification).ok()? {
                Some(AttributeValue::UnitRef(offset)) => unit.entry(offset).ok(),
                _ => None,
            };
            let value = |name| {
                entry.attr_value(name).ok()?.or_else(|| declaration.as_ref()?.attr_value(name).ok()?)
            };
            if value(gimli::DW_AT_external).is_some()
                && let Some(name) = value(gimli::DW_AT_linkage_name).or_else(|| value(gimli::DW_AT_name))
                && let Some(AttributeValue::FileIndex(file)) = value(gimli::DW_AT_decl_file)
                && let Some(number) = value(gimli::DW_AT_decl_line).and_then(|number| number.udata_value())
                && let Ok(name) = unit.attr_string(name)
                && let Some(line) = line(file, number)
            {
                self.variables.insert(name.to_vec(), line);
            }
        }
        Some(())
    }
}

/// The bytes of the section `name`, with its absolute relocations applied. They are empty if there is no such section.
fn relocated<'a>(file: &File<'a>, name: &str) -> Option<Cow<'a, [u8]>> {
    let has_flag = |section: &ElfSection64<_>, flag: u32| {
        section.elf_section_header().sh_flags.get(object::LittleEndian) & u64::from(flag) != 0
    };
    // Sections of this name that are in groups hold type units.
    let is_wanted =
        |section: &ElfSection64<_>| section.name() == Ok(name) && !has_flag(section, elf::SHF_GROUP);
    let Some(section) = file.sections().find(is_wanted) else { return Some(Cow::default()) };
    let mut bytes = Cow::Borrowed(section.data().ok()?);
    if has_flag(&section, elf::SHF_COMPRESSED) {
        bytes = decompress(ElfClass::Elf64, &bytes).ok()?.into();
    }
    for (offset, relocation) in section.relocations() {
        let (RelocationKind::Absolute, RelocationTarget::Symbol(symbol)) =
            (relocation.kind(), relocation.target())
        else {
            continue;
        };
        let symbol = file.symbol_by_index(symbol).ok()?;
        let target = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        let loaded = target.filter(|target| has_flag(target, elf::SHF_ALLOC));
        let base = loaded.map_or(0, |target| SECTION_SPAN.wrapping_mul(target.index().0 as u64));
        let value =
            base.wrapping_add(symbol.address()).wrapping_add_signed(relocation.addend()).to_le_bytes();
        let value = value.get(..usize::from(relocation.size() / 8))?;
        let rest = bytes.to_mut().get_mut(usize::try_from(offset).ok()?..)?;
        rest.get_mut(..value.len())?.copy_from_slice(value);
    }
    Some(bytes)
}

fn path_of(unit: UnitRef<Bytes>, file_index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file_index)?;
    let text = |value| unit.attr_string(value).ok().map(|text| text.to_string_lossy().into_owned());
    // Folder 0 is the compiler's own, which differs from machine to machine.
    let folder = match file.directory(header) {
        Some(folder) if file.directory_index() != 0 => text(folder).unwrap_or_default(),
        _ => String::new(),
    };
    let name = text(file.path_name())?;
    // The path is one of the machine that compiled, so this host has no say in how it is joined.
    if folder.is_empty() || name.starts_with('/') {
        return Some(name);
    }
    Some([folder.strip_suffix('/').unwrap_or(&folder), &name].join("/"))
}
