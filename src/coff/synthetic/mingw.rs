//! The lists that MinGW's runtime walks at start: constructors, destructors and pseudo-relocations.

use object::{LittleEndian as LE, pe};

use crate::base::diag::{Error, Result};
use crate::coff::diagnostics;
use crate::coff::program::{Program, reserved};
use crate::coff::section::READ_ONLY;
use crate::coff::select::Selection;
use crate::coff::symbol::{Definition, Location};
use crate::passes::graph::SectionId;

/// Gives the heads of the lists of functions.
pub fn add(program: &mut Program, selection: &Selection) -> Result<Vec<SectionId>> {
    add_pseudo_relocations(program, selection)?;
    // The names of the ends sort after any priority.
    let lists =
        [(reserved::CONSTRUCTORS, ".ctors", ".ctors.~"), (reserved::DESTRUCTORS, ".dtors", ".dtors.~")];
    let add_list = |(symbol, head, end)| {
        let [head, _] = [(head, u64::MAX), (end, 0)].map(|(name, word)| {
            let mut builder = program.begin_section(name, READ_ONLY, 8);
            builder.put_u64(word);
            program.finish_section(builder)
        });
        program.define_reserved(symbol, Definition::Section(Location { section: head, offset: 0 }));
        head
    };
    Ok(lists.map(add_list).into())
}

/// A reference to an automatic import is linked as one to its slot in the IAT. For each entry of this list, the
/// runtime then adds the distance from the slot to the variable.
fn add_pseudo_relocations(program: &mut Program, selection: &Selection) -> Result<()> {
    const VERSION_2_HEADER: [u32; 3] = [0, 0, 1];
    let mut list = program.begin_section(".rdata", READ_ONLY, 4);
    let start = list.end();
    for &id in &selection.present.with_auto_imports {
        if list.bytes.is_empty() {
            list.put(VERSION_2_HEADER.map(u32::to_le_bytes).as_flattened());
        }
        let section = program.sections[id];
        let section_start = program.add_symbol(Definition::Section(Location { section: id, offset: 0 }));
        for relocation in section.relocations {
            let Definition::AutoImport(slot) = program.target_of(&section, relocation) else { continue };
            let offset = relocation.virtual_address.get(LE);
            let bits = match relocation.typ.get(LE) {
                _ if !program.config.symbols.pseudo_relocations => None,
                pe::IMAGE_REL_AMD64_ADDR64 => Some(64),
                pe::IMAGE_REL_AMD64_ADDR32 | pe::IMAGE_REL_AMD64_REL32..=pe::IMAGE_REL_AMD64_REL32_5 => {
                    Some(32)
                }
                _ => None,
            };
            let bits = bits.ok_or_else(|| {
                let name = program.target_name(section.file, relocation.symbol_table_index.get(LE));
                Error::Relocation {
                    cause: format!(
                        "{} is in a DLL, and the runtime cannot patch this reference to it",
                        program.config.spell(name)
                    ),
                    place: diagnostics::place(program, Location { section: id, offset }).into(),
                    hint: "declare it with __declspec(dllimport)".into(),
                }
            })?;
            list.put_rva(slot, 0);
            list.put_rva(section_start, offset);
            list.put_u32(bits);
        }
    }
    for (name, location) in reserved::PSEUDO_RELOCATIONS.into_iter().zip([start, list.end()]) {
        program.define_reserved(name, Definition::Section(location));
    }
    program.finish_section(list);
    Ok(())
}
