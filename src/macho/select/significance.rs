//! Shows a Mach-O program's relocations to `passes/icf/significance`.

use crate::base::ids::ParMap;
use crate::base::par::{self, SharedBits};
use crate::cli::value::Icf;
use crate::macho::model::names::SectionName;
use crate::macho::model::relocation::{Access, Fields, Record};
use crate::macho::model::symbol::{SymbolFlags, SymbolId, Target};
use crate::macho::program::{AtomFlags, Body, File, Program};
use crate::macho::symbol_map;
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::icf::safety::{Contents, Promises, Reference, Safety};
use crate::passes::icf::significance::{self, Judge, Referents, Source};

/// Gives `None` unless a compiler has named the section, for things that nothing writes to.
pub fn contents(name: SectionName) -> Option<Contents> {
    match (&**name.segment, &**name.section) {
        (b"__TEXT", b"__text" | b"__StaticInit") => Some(Contents::Code),
        (b"__TEXT" | b"__DATA", b"__const") => Some(Contents::Constants),
        (b"__TEXT", b"__gcc_except_tab") => Some(Contents::ExceptionTable),
        _ => None,
    }
}

/// In Mach-O, the table of significant addresses has a relocation for each symbol.
pub fn address_table<'a>(file: &File<'a>) -> Option<&'a [Record]> {
    match file.sections.iter().find(|section| section.name.section == "__llvm_addrsig")?.body {
        Body::Stored { records, .. } => Some(records),
        _ => None,
    }
}

pub fn judge_references(program: &Program, live: &SectionSet, has_table: &[bool]) -> Safety {
    let promises = Promises { code: program.config.common.passes.icf() == Icf::All, constants: false };
    let safety = Safety::new(program.atoms.len(), promises);
    let take_address = |target| {
        if let Some(location) = program.location(target) {
            safety.add(location.atom, Reference::Address);
        }
    };
    for id in named_from_outside(program) {
        take_address(Target::Name(id));
    }
    program.files.par_map(|_, file| {
        for fields in address_table(file).unwrap_or_default().iter().map(Fields::from) {
            take_address(file.targets.get(fields.referent as usize).copied().unwrap_or(Target::Dropped));
        }
    });
    let atoms = Atoms { program, vtables: find_vtables(program) };
    let judge = Judge { referents: &atoms, safety: &safety };
    par::map_runs(program.atoms.len(), 1024, |run| {
        for id in run.map(SectionId::new).filter(|&id| live.contains(id)) {
            judge_atom(&judge, id, has_table[program.atoms[id].file.index()]);
        }
    });
    safety
}

/// A program exports all its names. As in lld, that alone makes none significant, unless it is meant to offer them.
fn named_from_outside(program: &Program) -> Vec<SymbolId> {
    let mut names = Vec::from_iter(program.roots.iter().map(|&(id, _)| id));
    let is_offered = program.config.offers_exports();
    let telling = SymbolFlags::BOUND | SymbolFlags::IN_A_DYLIB | SymbolFlags::LOOKED_UP;
    for (id, symbol) in program.symbols.iter_enumerated() {
        let is_seen = symbol.has(SymbolFlags::EXPORTED) && (is_offered || symbol.flags.intersects(telling));
        if is_seen
            || symbol.flags.intersects(SymbolFlags::NO_DEAD_STRIP | SymbolFlags::REFERENCED_DYNAMICALLY)
        {
            names.push(id);
        }
    }
    names
}

fn find_vtables(program: &Program) -> SectionSet {
    let vtables = SharedBits::new(program.atoms.len());
    program.files.par_map(|id, file| {
        for symbol in symbol_map::externals(program, id, file).chain(symbol_map::locals(program, id, file)) {
            let is_whole_atom = file.object.has_subsections
                && !program.atoms[symbol.location.atom].has(AtomFlags::HAS_INNER_SYMBOLS);
            if (symbol.name.starts_with(b"__ZTV") || symbol.name.starts_with(b"__ZTC")) && is_whole_atom {
                vtables.insert(symbol.location.atom.index());
            }
        }
    });
    vtables.into()
}

fn judge_atom(judge: &Judge<Atoms>, id: SectionId, has_table: bool) {
    let program = judge.referents.program;
    let name = program.section_of(id).name;
    let source = Source { id, has_table, is_anchored: contents(name).is_none() && name.section != "__data" };
    let is_code = judge.referents.is_code(id);
    let is_vtable = judge.referents.is_vtable(id);
    let describe = |target, distance| {
        let location = program.location(target)?;
        let is_local = !program.atoms[location.atom].has(AtomFlags::HAS_EXTERNAL_SYMBOL);
        let symbol_offset = location.offset.into();
        Some(significance::Target {
            section: location.atom,
            symbol_offset,
            distance,
            is_local,
            is_section_symbol: false,
        })
    };
    for relocation in program.relocations(id) {
        if let Some(subtrahend) = relocation.subtrahend().and_then(|subtrahend| describe(subtrahend, 0)) {
            judge.safety.add(subtrahend.section, Reference::Address);
        }
        match describe(relocation.target, relocation.addend) {
            Some(target) if relocation.access == Access::Call => judge.branch(target),
            Some(target) if is_code => judge.address(source, target),
            Some(target) => judge.pointer(source, is_vtable, target),
            None => {}
        }
    }
}

struct Atoms<'p, 'a> {
    program: &'p Program<'a>,
    vtables: SectionSet,
}

impl Referents for Atoms<'_, '_> {
    fn is_code(&self, atom: SectionId) -> bool {
        self.program.atoms[atom].has(AtomFlags::CODE)
    }

    fn size(&self, atom: SectionId) -> u64 {
        self.program.atoms[atom].size.into()
    }

    fn is_vtable(&self, atom: SectionId) -> bool {
        self.vtables.contains(atom)
    }

    /// Compilers for macOS fill a jump table with distances, which need no relocations.
    fn is_jump_table(&self, _: SectionId, _: SectionId) -> bool {
        false
    }

    /// An object that may be folded has promised that no atom counts on its neighbour.
    fn successor(&self, _: SectionId) -> Option<SectionId> {
        None
    }
}
