//! Shows a COFF program's relocations to `passes/icf/significance`.

use object::LittleEndian as LE;

use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::{self, SharedBits};
use crate::cli::value::Icf;
use crate::coff::file::Relocation;
use crate::coff::program::Program;
use crate::coff::section::{Class, NO_SECTION, Section, Table, output_name};
use crate::coff::symbol::SymbolId;
use crate::passes::graph::{FileId, SectionId, SectionSet};
use crate::passes::icf::safety::{Promises, Reference, Safety};
use crate::passes::icf::significance::{Judge, Referents, Source, Target};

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
    let promises = Promises { code: program.config.common.passes.icf() == Icf::All, constants: false };
    let safety = Safety::new(program.sections.len(), promises);
    let referents = Sections { program, vftables };
    // No constant is folded without a table, so without one only the addresses of code can matter.
    let minds_addresses = !promises.code || program.files.iter().any(|file| file.has_address_table);
    let reader = Reader {
        program,
        judge: Judge { referents: &referents, safety: &safety },
        promises,
        minds_addresses,
    };
    for id in named_from_outside(program) {
        if let Some(location) = program.definitions[id].location() {
            safety.add(location.section, Reference::Address);
        }
    }
    program.files.try_par_map(|id, _| reader.read_tables(id))?;
    par::map_runs(program.sections.len(), 1024, |run| {
        for id in run.map(SectionId::new) {
            if live.contains(id) && program.sections[id].class == Class::Ordinary {
                reader.read_section(id);
            }
        }
    });
    Ok(safety)
}

/// The symbols whose addresses an export or a flag lets out of the program.
fn named_from_outside(program: &Program) -> Vec<SymbolId> {
    let mut symbols = program.included.clone();
    symbols.extend(program.exports.iter().filter_map(|export| export.symbol));
    symbols.extend(program.config.symbols.assignments.keys().filter_map(|name| program.find_defined(name)));
    symbols
}

struct Sections<'p, 'a> {
    program: &'p Program<'a>,
    vftables: &'p SectionSet,
}

impl Referents for Sections<'_, '_> {
    fn is_code(&self, section: SectionId) -> bool {
        self.program.sections[section].is_code()
    }

    fn size(&self, section: SectionId) -> u64 {
        self.program.sections[section].size.into()
    }

    fn is_vtable(&self, section: SectionId) -> bool {
        self.vftables.contains(section)
    }

    /// A jump table is associated with its function.
    fn is_jump_table(&self, table: SectionId, function: SectionId) -> bool {
        let table = &self.program.sections[table];
        !table.is_code() && self.program.files[table.file].root_of(table.number) == function
    }

    /// A COMDAT may lie anywhere, so nothing can count on what follows one.
    fn successor(&self, id: SectionId) -> Option<SectionId> {
        let sections = &self.program.sections;
        if sections[id].is_comdat() {
            return None;
        }
        let later =
            self.program.files[sections[id].file].section_ids.get(sections[id].number as usize + 1..)?;
        later
            .iter()
            .copied()
            .find(|&next| next != NO_SECTION && sections[next].is_code() && sections[next].size > 0)
    }
}

struct Reader<'p, 'a> {
    program: &'p Program<'a>,
    judge: Judge<'p, Sections<'p, 'a>>,
    promises: Promises,
    /// Whether a taken address can keep any code or constants from folding.
    minds_addresses: bool,
}

impl Reader<'_, '_> {
    fn read_tables(&self, id: FileId) -> Result<()> {
        let file = &self.program.files[id];
        let section_of = |index: usize| Some(self.program.target(id, index as u32).location()?.section);
        for number in file.tables(Table::AddressSignificance) {
            let table = file.object.contents(number)?;
            // `strip` renumbers the symbols and leaves the table stale. Any address may matter then.
            if self.judge.read_table(table, file.object.record_count(), section_of).is_err() {
                for (index, _) in file.object.symbols() {
                    if let Some(section) = section_of(index) {
                        self.judge.safety.add(section, Reference::Address);
                    }
                }
                for &section in file.section_ids.iter().filter(|&&section| section != NO_SECTION) {
                    self.judge.safety.add(section, Reference::Address);
                }
            }
        }
        Ok(())
    }

    fn read_section(&self, id: SectionId) {
        let section = &self.program.sections[id];
        let file = &self.program.files[section.file];
        let source = Source { id, has_table: file.has_address_table, is_anchored: is_anchored(section) };
        // What a compiler has put into a COMDAT can at worst take an address.
        let is_plain = section.is_comdat() && !source.is_anchored;
        if is_plain && !self.minds_addresses {
            return;
        }
        let is_vtable = self.judge.referents.is_vtable(id);
        for relocation in section.relocations {
            let is_local = file.is_local(relocation.symbol_table_index.get(LE));
            let is_branch = self.program.is_branch(section, relocation);
            // Only the address of a constant can matter then, and a table speaks for those that are local.
            if is_plain && self.promises.code && (is_branch || (is_local && source.has_table)) {
                continue;
            }
            let Some(target) = self.target(section, relocation, is_local) else { continue };
            if is_branch {
                self.judge.branch(target);
            } else if section.is_code() {
                self.judge.address(source, target);
            } else {
                self.judge.pointer(source, is_vtable, target);
            }
        }
    }

    #[inline]
    fn target(&self, section: &Section, relocation: &Relocation, is_local: bool) -> Option<Target> {
        let location = self.program.target_of(section, relocation).location()?;
        let distance = section.addend(relocation).unwrap_or(0);
        let index = relocation.symbol_table_index.get(LE) as usize;
        let object = &self.program.files[section.file].object;
        Some(Target {
            section: location.section,
            symbol_offset: location.offset.into(),
            distance: distance.into(),
            is_local,
            is_section_symbol: is_local
                && object.symbol(index).is_some_and(|symbol| symbol.is_section_definition()),
        })
    }
}

/// Whether a programmer, and no compiler, has chosen the section's name.
fn is_anchored(section: &Section) -> bool {
    !matches!(
        &**output_name(section.name),
        b".text" | b".rdata" | b".data" | b".xdata" | b".tls" | b".ctors" | b".dtors" | b".eh_frame"
    )
}
