//! Finds the sections whose addresses a program may compare, which folding must keep apart.

use gimli::{EndianSlice, LittleEndian, Reader};
use object::{LittleEndian as LE, pe};

use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::{self, SharedBits};
use crate::cli::value::Icf;
use crate::coff::file::Relocation;
use crate::coff::program::Program;
use crate::coff::section::{Class, NO_SECTION, Section, Table};
use crate::coff::symbol::Definition;
use crate::passes::graph::{FileId, SectionSet};

/// Unless folding is to be safe, no program is taken to compare the addresses of functions or of vftables.
pub fn significant_sections(program: &Program, live: &SectionSet) -> Result<SectionSet> {
    let is_safe = program.config.passes.icf == Some(Icf::Safe);
    let significant = SharedBits::new(program.sections.len());
    let take_address = |definition: Definition| {
        if let Some(location) = definition.location() {
            significant.insert(location.section.index());
        }
    };
    for id in program.exports.iter().filter_map(|export| export.symbol) {
        take_address(program.definitions[id]);
    }
    program.files.try_par_map(|id, file| match file.tables(Table::AddressSignificance).next() {
        Some(table) => by_table(program, id, table, take_address),
        None => {
            let sections =
                file.section_ids.iter().filter(|&&section| section != NO_SECTION && live.contains(section));
            for &section in sections {
                by_relocations(program, &program.sections[section], take_address);
                if is_safe && takes_own_address(&program.sections[section]) {
                    significant.insert(section.index());
                }
            }
            Ok(())
        }
    })?;
    let mut significant = SectionSet::from(significant);
    if is_safe {
        return Ok(significant);
    }
    let vftables = par::map_runs(program.definitions.len(), 4096, |run| {
        let is_vftable = |&index: &usize| {
            [&b"??_7"[..], b"_ZTV"].iter().any(|prefix| program.names.texts.raw[index].starts_with(prefix))
        };
        let in_data = |&index: &usize| {
            program.definitions.raw[index]
                .location()
                .is_some_and(|at| !program.sections[at.section].is_code())
        };
        Vec::from_iter(
            run.filter(in_data)
                .filter(is_vftable)
                .filter_map(|index| program.definitions.raw[index].location()),
        )
    });
    let code = program.sections.iter_enumerated().filter(|(_, section)| section.is_code()).map(|(id, _)| id);
    for section in vftables.iter().flatten().map(|location| location.section).chain(code) {
        significant.remove(section);
    }
    Ok(significant)
}

/// Clang lists the symbols whose addresses matter in `.llvm_addrsig`.
fn by_table(program: &Program, file: FileId, table: u32, take_address: impl Fn(Definition)) -> Result<()> {
    let object = &program.files[file].object;
    let mut indices = EndianSlice::new(object.contents(table)?, LittleEndian);
    while !indices.is_empty() {
        let index = indices.read_uleb128().ok().filter(|&index| index < object.record_count() as u64);
        let index =
            index.ok_or_else(|| object.damaged(".llvm_addrsig names a symbol that does not exist"))?;
        take_address(program.target(file, index as u32));
    }
    Ok(())
}

/// Without that table, every reference counts but for calls, jumps and those of unwind and debug tables.
fn by_relocations(program: &Program, section: &Section, take_address: impl Fn(Definition)) {
    if section.class != Class::Ordinary {
        return;
    }
    for relocation in section.relocations.iter().filter(|relocation| !is_branch(section, relocation)) {
        take_address(program.target_of(section, relocation));
    }
}

/// The byte before the displacement of any other instruction is a ModRM byte of the form `00xxx101`.
pub fn is_branch(section: &Section, relocation: &Relocation) -> bool {
    let before = section.data.get(..relocation.virtual_address.get(LE) as usize);
    section.is_code()
        && relocation.typ.get(LE) == pe::IMAGE_REL_AMD64_REL32
        && matches!(before, Some([.., 0xe8 | 0xe9] | [.., 0x0f, 0x80..=0x8f]))
}

/// A `lea` of the section's own first byte needs no relocation.
fn takes_own_address(section: &Section) -> bool {
    let is_own = |(offset, &[opcode, modrm, distance @ ..]): (usize, &[u8; 6])| {
        opcode == 0x8d && modrm & 0xc7 == 5 && i64::from(i32::from_le_bytes(distance)) == -(offset as i64 + 6)
    };
    section.is_code() && section.data.array_windows().enumerate().any(is_own)
}
