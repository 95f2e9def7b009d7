//! Reads a function's exception table, with each caught type as the `typeinfo` that it names.

use gimli::DwEhPe;

use crate::elf::model::format::read_u32;
use crate::elf::model::record::RelocationRecord;
use crate::elf::program::Program;
use crate::elf::route::RoutedRelocation;
use crate::elf::section::{Class, Section, Sections};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::handlers::HandlerMap;

/// A symbol and an addend, or `None` for `catch (...)`.
pub type Caught = Option<(SymbolId, i64)>;

/// `table` is the FDE's relocation that leads to the table. Returns `None` if the table cannot be read.
pub fn read(program: &Program, table: RoutedRelocation) -> Option<HandlerMap<Caught>> {
    let (section, start) = pointee(&program.sections, table)?;
    if section.class != Class::Lsda {
        return None;
    }
    HandlerMap::read_lsda(section.data, start as usize, |offset, encoding| {
        let Some(mut entry) = relocation_at(program, section, offset as u64) else {
            // A zero with no relocation is `catch (...)`.
            let catches_all: Caught = None;
            return if read_u32(section.data, offset)? == 0 { Some(catches_all) } else { None };
        };
        // Clang's cells are private to each file, so only what they hold can be compared.
        if DwEhPe(encoding).is_indirect() {
            let (cells, cell) = pointee(&program.sections, entry)?;
            entry = relocation_at(program, cells, cell)?;
        }
        Some(Some((entry.symbol.definition, entry.relocation.addend)))
    })
}

/// The section and the offset that a relocation leads to.
fn pointee<'a>(sections: &'a Sections<'a>, routed: RoutedRelocation) -> Option<(&'a Section<'a>, u64)> {
    let RoutedRelocation { symbol, relocation, .. } = routed;
    if symbol.has_any(SymbolFlags::NOT_PLAIN_ADDRESS) {
        return None;
    }
    Some((&sections[symbol.section], symbol.value.wrapping_add_signed(relocation.addend)))
}

/// Where relocations are not sorted this may miss one, which only keeps a function from folding.
fn relocation_at<'a>(
    program: &'a Program,
    section: &'a Section,
    offset: u64,
) -> Option<RoutedRelocation<'a>> {
    let index = section.relocations.binary_search_by_key(&offset, |rela| rela.offset()).ok()?;
    program.route_all(section, &section.relocations[index..]).next()
}
