//! Makes the symbols of the optimiser's objects say what resolution had decided.
//!
//! An optimiser changes bindings for its own ends, knows only its own common symbols, and may compile a definition
//! that lost. The link resolves its objects afresh, and would come to another result.

use object::elf;
use object::read::elf::{FileHeader as _, SectionHeader as _};

use crate::base::arena::Arena;
use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::elf::model::format::{FileHeader, LE, SHN_X86_64_LCOMMON, Sym};
use crate::elf::model::record::SymbolRecord;
use crate::input::Input;

#[derive(Clone, Copy)]
pub enum Amendment {
    /// LLVM makes weak what it may not inline, and GCC makes global the weak definition that prevails.
    Binding(u8),
    Common {
        size: u64,
        alignment: u64,
    },
    /// Machine code has the definition that won.
    Lost,
}

/// By the names of the symbols.
pub type Amendments<'n> = Map<&'n [u8], Amendment>;

/// A definition in a compiled object, whose entry lies at `offset` there.
struct Definition<'a> {
    name: Bytes<'a>,
    entry: Sym,
    offset: usize,
    is_in_group: bool,
}

pub fn apply<'a>(arena: &'a Arena, amendments: &Amendments, objects: &mut [Input<'a>]) {
    if amendments.is_empty() {
        return;
    }
    // The link itself reports an object that cannot be read.
    let concerned: Vec<Vec<Definition>> =
        objects.iter().map(|object| definitions(object.bytes, amendments).unwrap_or_default()).collect();
    let mut counts = Map::<Bytes, usize>::default();
    for definition in concerned.iter().flatten() {
        *counts.entry(definition.name).or_default() += 1;
    }
    for (object, definitions) in objects.iter_mut().zip(concerned) {
        let mut copy = None;
        for definition in definitions {
            let is_only_one = counts[definition.name] == 1;
            let entry = amended(&definition, amendments[definition.name], is_only_one);
            let new = object::bytes_of(&entry);
            if new != object::bytes_of(&definition.entry) {
                let copy = copy.get_or_insert_with(|| object.bytes.to_vec());
                copy[definition.offset..][..new.len()].copy_from_slice(new);
            }
        }
        if let Some(copy) = copy {
            object.bytes = arena.keep(copy);
        }
    }
}

fn amended(definition: &Definition, amendment: Amendment, is_only_one: bool) -> Sym {
    let mut entry = definition.entry;
    let is_common = matches!(entry.section_index(), elf::SHN_COMMON | SHN_X86_64_LCOMMON);
    match amendment {
        Amendment::Binding(binding)
            if is_only_one && !is_common && entry.st_bind() != elf::STB_GNU_UNIQUE =>
        {
            entry.set_st_info(binding, entry.st_type());
        }
        Amendment::Common { size, alignment } if is_common => {
            entry.st_size.set(LE, size.max(entry.size()));
            entry.st_value.set(LE, alignment.max(entry.value()));
        }
        // The copies of a group are all alike, and this one may be the one that is kept.
        Amendment::Lost if !definition.is_in_group && !is_common => {
            entry.st_shndx.set(LE, elf::SHN_UNDEF);
            entry.st_value.set(LE, 0);
            entry.st_size.set(LE, 0);
        }
        _ => {}
    }
    entry
}

fn definitions<'a>(bytes: Bytes<'a>, amendments: &Amendments) -> object::Result<Vec<Definition<'a>>> {
    let sections = FileHeader::parse(bytes)?.sections(LE, bytes)?;
    let table = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    let start = sections.section(table.section())?.sh_offset(LE) as usize;
    let mut definitions = Vec::new();
    for (index, entry) in table.enumerate() {
        let name = table.symbol_name(LE, entry)?;
        let is_defined = entry.section_index() != elf::SHN_UNDEF;
        if entry.st_bind() == elf::STB_LOCAL || !is_defined || !amendments.contains_key(name) {
            continue;
        }
        let flags = match table.symbol_section(LE, entry, index)? {
            Some(section) => sections.section(section)?.sh_flags(LE),
            None => 0,
        };
        definitions.push(Definition {
            name,
            entry: *entry,
            offset: start + index.0 * size_of::<Sym>(),
            is_in_group: flags & u64::from(elf::SHF_GROUP) != 0,
        });
    }
    Ok(definitions)
}
