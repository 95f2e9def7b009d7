//! Names a spot in an input as its programmer would.

use object::elf;

use crate::diag::Place;
use crate::elf::file::{FileId, Home};
use crate::elf::format::LE;
use crate::elf::symbol::SymbolId;
use crate::elf::{Program, debug};
use crate::graph::SectionId;

pub fn of_offset(program: &Program, section: SectionId, offset: u64) -> Place {
    in_file(program, program.sections[section].file, program.sections[section].index as usize, offset)
}

/// Where an object's own entry says that the symbol is, whoever won its name.
pub fn of_symbol(program: &Program, symbol: SymbolId) -> Place {
    let (id, index) = program.symbols.spans.locate(symbol);
    let file = &program.files[id];
    match file.home(index) {
        Home::Section(section) if !file.is_library() => {
            in_file(program, id, section, file.symbols[index].st_value.get(LE))
        }
        _ => of_file(program, id),
    }
}

pub fn of_file(program: &Program, file: FileId) -> Place {
    Place { file: program.files[file].input.origin.to_string(), ..Place::default() }
}

fn in_file(program: &Program, id: FileId, section: usize, offset: u64) -> Place {
    let file = &program.files[id];
    let encloses = |&index: &usize| {
        let symbol = &file.symbols[index];
        matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_OBJECT | elf::STT_TLS | elf::STT_GNU_IFUNC)
            && file.home(index) == Home::Section(section)
            && offset.wrapping_sub(symbol.st_value.get(LE)) < symbol.st_size.get(LE)
    };
    let within = match (0..file.symbols.len()).rfind(encloses) {
        Some(index) => Some(program.config.spell(file.symbol_name(index))),
        None => file
            .headers
            .get(section)
            .map(|header| format!("{}+{offset:#x}", String::from_utf8_lossy(file.section_name(header)))),
    };
    Place { within, source: debug::source_line(file.input.bytes, section, offset), ..of_file(program, id) }
}
