//! The lists that MinGW's runtime walks at start: constructors, destructors and pseudo-relocations.
//!
//! Code from Unix uses a library's variables as if they were its own. But the loader of Windows only fills slots of
//! the IAT, and cannot patch code. So such a variable is *automatically imported*: each reference to it is linked as
//! one to its slot, and gets a *pseudo-relocation*. Before `main`, the runtime goes through those, and adds to each
//! field the distance from the slot to the variable.

use object::LittleEndian as LE;

use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::reporter::Reporter;
use crate::coff::arch::RelocationKind;
use crate::coff::diagnostics::Places;
use crate::coff::program::{Additions, Program, reserved};
use crate::coff::section::READ_ONLY;
use crate::coff::select::Selection;
use crate::coff::symbol::{Definition, Location, SymbolId};
use crate::passes::graph::SectionId;

/// Gives the heads of the lists of functions.
pub fn add(
    program: &Program,
    selection: &Selection,
    reporter: &Reporter,
    additions: &mut Additions,
) -> Result<Vec<SectionId>> {
    let references = find_auto_imports(program, selection, reporter)?;
    add_pseudo_relocations(program, &references, additions);
    // The names of the ends sort after any priority.
    let lists =
        [(reserved::CONSTRUCTORS, ".ctors", ".ctors.~"), (reserved::DESTRUCTORS, ".dtors", ".dtors.~")];
    let mut heads = Vec::new();
    for (symbol, head_name, end_name) in lists {
        // A count of -1 tells the runtime to look for the zero at the end.
        let head = add_word(additions, head_name, u64::MAX);
        add_word(additions, end_name, 0);
        additions.define_reserved(program.lookup(), symbol, Definition::Section(Location::start_of(head)));
        heads.push(head);
    }
    Ok(heads)
}

fn add_word(additions: &mut Additions, section_name: &'static str, word: u64) -> SectionId {
    let mut builder = additions.begin_section(section_name, READ_ONLY, 8);
    builder.put_u64(word);
    additions.finish_section(builder)
}

/// A field that refers to a DLL's variable as if that were the image's own.
struct AutoImport {
    field: Location,
    slot: SymbolId,
    bits: u32,
}

fn find_auto_imports(
    program: &Program,
    selection: &Selection,
    reporter: &Reporter,
) -> Result<Vec<AutoImport>> {
    let has_relocator = program.find_defined(reserved::PSEUDO_RELOCATOR).is_some();
    let mut references = Vec::new();
    let mut places = Places::new(program);
    let mut warned_of = Set::default();
    for &id in &selection.present.with_auto_imports {
        let section = &program.sections[id];
        for relocation in section.relocations {
            let Definition::AutoImport(slot) = program.target_of(section, relocation) else { continue };
            let field = Location { section: id, offset: relocation.virtual_address.get(LE) };
            let mut describe = |trouble: &str| {
                let name = program.target_name(section.file, relocation.symbol_table_index.get(LE));
                Error::Relocation {
                    cause: format!("{} is in a DLL, and {trouble}", program.config.spell(name)),
                    place: places.of(field).into(),
                    hint: "declare it with __declspec(dllimport)".into(),
                }
            };
            let bits = match program.kind_of(relocation) {
                RelocationKind::Address64 => 64,
                RelocationKind::Address32 | RelocationKind::Relative => 32,
                _ => return Err(describe("the runtime cannot patch this reference to it")),
            };
            if !program.config.symbols.pseudo_relocations {
                return Err(describe("the runtime may not patch this reference to it"));
            }
            if !has_relocator {
                let relocator = reserved::PSEUDO_RELOCATOR;
                return Err(describe(&format!(
                    "nothing defines {relocator}, which would patch this reference to it"
                )));
            }
            if bits == 32 && warned_of.insert(slot) {
                reporter.warn(describe(
                    "this reference has only 32 bits: the program cannot start if Windows loads the DLL over 2 GiB away",
                ));
            }
            references.push(AutoImport { field, slot, bits });
        }
    }
    Ok(references)
}

fn add_pseudo_relocations(program: &Program, references: &[AutoImport], additions: &mut Additions) {
    const VERSION_2_HEADER: [u32; 3] = [0, 0, 1];
    let mut list = additions.begin_section(".rdata", READ_ONLY, 4);
    let start = list.end();
    if !references.is_empty() {
        list.put(VERSION_2_HEADER.map(u32::to_le_bytes).as_flattened());
    }
    for reference in references {
        list.put_rva(reference.slot);
        list.put_rva(additions.add_symbol(Definition::Section(reference.field)));
        list.put_u32(reference.bits);
    }
    let [start_name, end_name] = reserved::PSEUDO_RELOCATIONS;
    additions.define_reserved(program.lookup(), start_name, Definition::Section(start));
    additions.define_reserved(program.lookup(), end_name, Definition::Section(list.end()));
    additions.finish_section(list);
}
