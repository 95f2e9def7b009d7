//! Sorts a program's references into the kinds that `passes/icf/safety` knows.
//!
//! Clang lists the symbols whose addresses matter in `.llvm_addrsig`. But it knows nothing of what assembly refers to.
//! So the table only excuses references that no one but the compiler can have made.

use gimli::{EndianSlice, LittleEndian, Reader};
use object::{LittleEndian as LE, pe};

use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::{self, SharedBits};
use crate::cli::value::Icf;
use crate::coff::file::Relocation;
use crate::coff::program::Program;
use crate::coff::section::{Class, Section, Table};
use crate::coff::symbol::{Definition, SymbolId};
use crate::isa::x86_64;
use crate::passes::graph::{FileId, SectionId, SectionSet};
use crate::passes::icf::safety::{Promises, Reference, Safety};

pub fn find_vftables(program: &Program) -> SectionSet {
    const PREFIXES: [&[u8]; 3] = [b"??_7", b"_ZTV", b"_ZTC"];
    let vftables = SharedBits::new(program.sections.len());
    par::map_runs(program.definitions.len(), 4096, |run| {
        for id in run.map(SymbolId::new) {
            if let Some(location) = program.definitions[id].location()
                && !program.sections[location.section].is_code()
                && program.sections[location.section].is_comdat()
                && PREFIXES.iter().any(|prefix| program.names.texts[id].starts_with(prefix))
            {
                vftables.insert(location.section.index());
            }
        }
    });
    vftables.into()
}

pub fn judge_references(program: &Program, live: &SectionSet, vftables: &SectionSet) -> Result<Safety> {
    let promises = Promises { code: program.config.passes.icf == Some(Icf::All), constants: false };
    let safety = Safety::new(program.sections.len(), promises);
    // No constant is folded without a table, so then no reference can make a difference.
    if promises.code && !program.files.iter().any(|file| file.has_address_table) {
        return Ok(safety);
    }
    let judge = Judge { program, vftables, safety: &safety, promises };
    let exported = program.exports.iter().filter_map(|export| export.symbol);
    for id in exported.chain(program.included.iter().copied()) {
        judge.take_address(program.definitions[id]);
    }
    program.files.try_par_map(|id, _| judge.read_table(id))?;
    par::map_runs(program.sections.len(), 1024, |run| {
        for id in run.map(SectionId::new) {
            if live.contains(id) && program.sections[id].class == Class::Ordinary {
                judge.read_section(id);
            }
        }
    });
    Ok(safety)
}

struct Judge<'p, 'a> {
    program: &'p Program<'a>,
    vftables: &'p SectionSet,
    safety: &'p Safety,
    promises: Promises,
}

impl Judge<'_, '_> {
    fn take_address(&self, definition: Definition) {
        if let Some(location) = definition.location() {
            self.safety.add(location.section, Reference::Address);
        }
    }

    fn read_table(&self, id: FileId) -> Result<()> {
        let file = &self.program.files[id];
        for table in file.tables(Table::AddressSignificance) {
            let mut indices = EndianSlice::new(file.object.contents(table)?, LittleEndian);
            while !indices.is_empty() {
                let index =
                    indices.read_uleb128().ok().filter(|&index| index < file.object.record_count() as u64);
                let index = index
                    .ok_or_else(|| file.object.damaged(".llvm_addrsig names a symbol that does not exist"))?;
                self.take_address(self.program.target(id, index as u32));
            }
        }
        Ok(())
    }

    fn read_section(&self, id: SectionId) {
        let program = self.program;
        let section = &program.sections[id];
        let file = &program.files[section.file];
        for relocation in section.relocations {
            let is_local =
                file.symbol_ids.get(relocation.symbol_table_index.get(LE) as usize) == Some(&SymbolId::LOCAL);
            // Only a reference to a constant can matter then, and a table speaks for those that are local.
            if self.promises.code && ((is_local && file.has_address_table) || is_branch(section, relocation))
            {
                continue;
            }
            let Some(target) = program.target_of(section, relocation).location() else { continue };
            let reference = if is_branch(section, relocation) {
                self.branch(section, relocation)
            } else if self.vftables.contains(id) && program.sections[target.section].is_code() {
                Reference::VirtualFunction
            } else if file.has_address_table && self.is_compilers(id, is_local, target.section) {
                Reference::Vouched
            } else {
                Reference::Address
            };
            self.safety.add(target.section, reference);
        }
    }

    fn branch(&self, section: &Section, relocation: &Relocation) -> Reference {
        match self.program.destination(section, relocation) {
            Some(place) if place.offset < self.program.sections[place.section].size => Reference::Branch,
            // A branch to the end of a section is one to whatever follows it.
            _ => Reference::Identity,
        }
    }

    /// Whether only a compiler can have made a reference from `source` to `target`.
    fn is_compilers(&self, source: SectionId, is_local: bool, target: SectionId) -> bool {
        if !self.program.sections[target].is_code() {
            return is_local || self.vftables.contains(target);
        }
        // A jump table is associated with its function.
        let source = &self.program.sections[source];
        let file = &self.program.files[source.file];
        is_local
            && !source.is_code()
            && file.section_ids[file.comdats[source.number as usize].root as usize] == target
    }
}

pub fn is_branch(section: &Section, relocation: &Relocation) -> bool {
    let before = section.data.get(..relocation.virtual_address.get(LE) as usize).unwrap_or_default();
    section.is_code()
        && relocation.typ.get(LE) == pe::IMAGE_REL_AMD64_REL32
        && x86_64::ends_in_branch_opcode(before)
}
