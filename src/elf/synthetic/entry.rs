//! A symbol as the output's two symbol tables describe it.

use object::elf;

use crate::base::sys::Bytes;
use crate::elf::linked::Linked;
use crate::elf::model::format::{Sym, SymbolFields};
use crate::elf::model::record::SymbolRecord;
use crate::elf::model::section_table::in_16_bits;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::scan::Need;
use crate::elf::symbol::{Symbol, SymbolFlags, SymbolId};

/// The bits of `st_other` that hold the visibility.
const VISIBILITY_MASK: u8 = 3;

#[derive(Clone, Copy)]
pub struct DynamicSymbol<'a> {
    pub id: SymbolId,
    pub name: Bytes<'a>,
    /// Counts from the first of the symbols' names.
    pub name_offset: u32,
    pub entry: &'a Sym,
    pub hash: u32,
    pub version: u16,
}

/// Gives every field but the name, and the section's index in 32 bits. `entry` is the symbol's entry in its input.
#[inline]
pub fn describe(linked: Linked, symbol: &Symbol, entry: &Sym) -> (SymbolFields, u32) {
    let Linked { program, layout, .. } = linked;
    let mut fields = SymbolFields {
        binding: entry.st_bind(),
        kind: if entry.st_type() == elf::STT_COMMON { elf::STT_OBJECT } else { entry.st_type() },
        other: entry.st_other,
        value: linked.location(symbol, 0).unwrap_or(0),
        size: entry.size(),
        ..SymbolFields::default()
    };
    let mut index = 0;
    if let Some(section) = symbol.section() {
        index = layout.index_of(&program.placement, section);
        if entry.section_index() >= elf::SHN_LORESERVE {
            fields.size = linked.size_of(symbol);
        } else {
            fields.size = linked.address(section).size_of(symbol.value, fields.size);
        }
    } else if symbol.has_any(SymbolFlags::COMPUTED) {
        let computed = &program.symbols.computed[symbol.computed_index()];
        fields.binding = elf::STB_GLOBAL;
        fields.kind = computed.kind;
        fields.size = computed.size;
        fields.other = 0;
        if !symbol.has_any(SymbolFlags::ABSOLUTE) {
            index = layout.index_of_computed(symbol.computed_index());
        }
    } else if symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED) {
        return describe_external(linked, symbol, fields);
    }
    fields.section = if index == 0 { elf::SHN_ABS } else { short_index(index) };
    if fields.kind == elf::STT_TLS {
        fields.value = fields.value.wrapping_sub(layout.tls.start);
    }
    if symbol.has_any(SymbolFlags::HIDDEN | SymbolFlags::PROTECTED)
        && entry.st_visibility() != elf::STV_INTERNAL
    {
        let visibility =
            if symbol.has_any(SymbolFlags::HIDDEN) { elf::STV_HIDDEN } else { elf::STV_PROTECTED };
        fields.other = fields.other & !VISIBILITY_MASK | visibility;
    }
    if symbol.has_any(SymbolFlags::LOCALIZED) {
        fields.binding = elf::STB_LOCAL;
    } else if fields.binding == elf::STB_GNU_UNIQUE && program.config.symbols.no_gnu_unique {
        fields.binding = elf::STB_GLOBAL;
    }
    (fields, index)
}

fn describe_external(linked: Linked, symbol: &Symbol, fields: SymbolFields) -> (SymbolFields, u32) {
    let slots = linked.slots;
    let fields = SymbolFields {
        value: linked.canonical_address(symbol).unwrap_or(0),
        other: fields.other & !VISIBILITY_MASK,
        ..fields
    };
    if let Some((synthetic, _)) = slots.copies.of(symbol.definition) {
        let index = linked.layout.index_of(&linked.program.placement, synthetic.section());
        // The copy prevails by coming first, and the loader need not record it as unique.
        let binding = if fields.binding == elf::STB_GNU_UNIQUE { elf::STB_GLOBAL } else { fields.binding };
        return (SymbolFields { binding, section: short_index(index), ..fields }, index);
    }
    let is_required = linked.selection.needs.of(symbol.definition).contains(Need::REQUIRED);
    let binding = if is_required { elf::STB_GLOBAL } else { elf::STB_WEAK };
    let kind = if fields.kind == elf::STT_GNU_IFUNC { elf::STT_FUNC } else { fields.kind };
    (SymbolFields { binding, kind, size: 0, ..fields }, 0)
}

/// For `.dynsym`, which has no table of extended indices, and must show an IFUNC's one address.
pub fn describe_dynamic(linked: Linked, symbol: &Symbol, entry: &Sym) -> SymbolFields {
    let (mut fields, _) = describe(linked, symbol, entry);
    fields.other |= linked.slots.other_bits_of(symbol.definition);
    if symbol.has_any(SymbolFlags::IFUNC)
        && let Some(value) = linked.canonical_address(symbol)
    {
        let section =
            short_index(linked.layout.index_of(&linked.program.placement, SyntheticSection::Plt.section()));
        fields = SymbolFields { kind: elf::STT_FUNC, value, size: 0, section, ..fields };
    }
    // A loader asks only whether a symbol is undefined or absolute, so any ordinary index serves.
    if fields.section == elf::SHN_XINDEX {
        fields.section = 1;
    }
    fields
}

fn short_index(index: u32) -> u16 {
    in_16_bits(index as usize).unwrap_or(elf::SHN_XINDEX)
}
