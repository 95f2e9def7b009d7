//! Turns the table's final state into a definition for each name.

use index_vec::IndexVec;
use object::pe;

use super::roots::Roots;
use super::table::{Duplicate, Entry, State, Table};
use crate::base::diag::{Error, Place, Result};
use crate::base::ids::ParMap;
use crate::base::par::Map;
use crate::base::reporter::Reporter;
use crate::base::text::join;
use crate::coff::program::{Program, reserved};
use crate::coff::section::{BSS, READ_ONLY, Retention};
use crate::coff::symbol::{Definition, Location, SymbolId};
use crate::passes::graph::FileId;

/// link.exe's number for the warning that a symbol is imported though the image defines it.
const LOCALLY_IMPORTED: u64 = 4217;

pub fn bind<'a>(
    program: &mut Program<'a>,
    table: Table<'a>,
    roots: &Roots,
    reporter: &Reporter,
) -> Result<()> {
    let Table { names, entries, duplicates, .. } = table;
    program.names = names;
    report_duplicates(program, &duplicates, reporter)?;
    program.definitions = entries.par_map(|id, entry| match entry.state {
        State::InSection { file, section, offset, .. } => match program.files[file].locate(section, offset) {
            Definition::Discarded => Definition::Undefined(id),
            location => location,
        },
        State::Absolute { value, .. } => Definition::Absolute(value),
        State::Known(Definition::Reserved(_)) => reserved::early_definition(program.names.texts[id], id),
        State::Known(definition) => definition,
        State::Undefined | State::Common { .. } => Definition::Undefined(id),
    });
    let mut open = Vec::new();
    for (id, entry) in entries.iter_enumerated() {
        match entry.state {
            State::Common { size, .. } => allocate_common(program, id, size),
            State::Undefined if entry.wanted_by.is_some() || entry.weak_default.is_some() => open.push(id),
            _ => {}
        }
    }
    follow_aliases(program, &entries, roots, &open);
    for &id in &open {
        if program.definitions[id] == Definition::Undefined(id) {
            bind_through_import(program, id, entries[id], reporter);
        }
    }
    // An alias may stand for a name that has only now been bound.
    for &id in &open {
        if let Definition::Undefined(target) = program.definitions[id] {
            program.definitions[id] = program.definitions[target];
        }
    }
    program.entry = roots.entry;
    program.subsystem = roots.subsystem.unwrap_or_default();
    program.included = roots.included.iter().map(|&(id, _)| id).collect();

    let mut required: Map<SymbolId, FileId> =
        open.iter().filter_map(|&id| Some((id, entries[id].wanted_by?))).collect();
    // GCC mentions symbols that it never uses, so under MinGW only a relocation makes one required.
    required.retain(|_, &mut by| by != FileId::INTERNAL && !program.config.is_mingw());
    let included = roots.included.iter().filter(|&&(_, is_required)| is_required).map(|&(id, _)| id);
    let helper = program
        .names
        .find(reserved::DELAY_LOAD_HELPER.as_bytes())
        .filter(|&id| entries[id].wanted_by.is_some());
    for id in included.chain(roots.entry).chain(roots.exported.iter().flatten().copied()).chain(helper) {
        required.entry(id).or_insert(FileId::INTERNAL);
    }
    program.missing = required
        .into_iter()
        .filter(|&(id, _)| matches!(program.definitions[id], Definition::Undefined(_)))
        .collect();
    Ok(())
}

fn report_duplicates(program: &Program, duplicates: &[Duplicate], reporter: &Reporter) -> Result<()> {
    let place = |state| match state {
        State::InSection { file, .. } | State::Absolute { file, .. } | State::Common { file, .. } => {
            program.files[file].object.id
        }
        _ => program.files[FileId::INTERNAL].object.id,
    };
    let describe = |duplicate: &Duplicate| Error::Duplicate {
        symbol: program.spell(duplicate.symbol),
        definitions: [duplicate.first, duplicate.second]
            .map(|state| Place { file: place(state).to_string(), ..Place::default() })
            .into(),
    };
    if !program.config.symbols.allow_duplicates {
        return program.config.reports.style.fail_on(duplicates, describe);
    }
    for duplicate in duplicates {
        reporter.warn(describe(duplicate));
    }
    Ok(())
}

/// As in link.exe, a common symbol is aligned to its size, up to 32 bytes.
fn allocate_common(program: &mut Program, id: SymbolId, size: u32) {
    let asked = program.config.symbols.common_alignments.get(program.names.texts[id]);
    let alignment = size.min(32).next_power_of_two().max(*asked.unwrap_or(&1));
    let builder = program.begin_section(".bss", BSS, alignment);
    let section = program.finish_section(builder);
    program.sections[section].size = size;
    program.sections[section].retention = Retention::Collectable;
    program.definitions[id] = Definition::Section(Location { section, offset: 0 });
}

/// A weak external or an alternate name stands for another symbol, which may be an alias in its turn.
fn follow_aliases(
    program: &mut Program,
    entries: &IndexVec<SymbolId, Entry>,
    roots: &Roots,
    open: &[SymbolId],
) {
    let mut targets: Map<SymbolId, Definition> = Map::default();
    for &id in open {
        let weak = entries[id].weak_default.map(|default| program.target(default.file, default.index));
        let alternate = roots.alternates.get(&id).map(|&to| program.definitions[to]);
        targets.extend(
            alternate.or(weak).filter(|&target| target != Definition::Discarded).map(|target| (id, target)),
        );
    }
    let mut chain = Vec::new();
    for &start in open {
        let mut definition = program.definitions[start];
        // Each alias is followed once, which also ends a circle.
        while let Definition::Undefined(id) = definition {
            let Some(target) = targets.swap_remove(&id) else {
                definition = program.definitions[id];
                break;
            };
            chain.push(id);
            definition = target;
        }
        for id in chain.drain(..) {
            program.definitions[id] = definition;
        }
    }
}

fn bind_through_import(program: &mut Program, id: SymbolId, entry: Entry, reporter: &Reporter) {
    let name = program.names.texts[id];
    let Some(plain) = name.strip_prefix(b"__imp_") else {
        let slot = program.find_defined(join!("__imp_", name)).filter(|_| program.config.symbols.auto_import);
        if let Some(slot) = slot.filter(|&slot| program.is_import_slot(slot)) {
            program.definitions[id] = Definition::AutoImport(slot);
        }
        return;
    };
    let Some(target) = program.find_defined(plain) else { return };
    let mut pointer = program.begin_section(".rdata", READ_ONLY, 8);
    pointer.relocated(pe::IMAGE_REL_AMD64_ADDR64, target, 0);
    let section = program.finish_section(pointer);
    program.sections[section].retention = Retention::OnDemand;
    program.definitions[id] = Definition::Section(Location { section, offset: 0 });
    if let Some(by) =
        entry.wanted_by.filter(|_| !program.config.reports.ignored_warnings.contains(&LOCALLY_IMPORTED))
    {
        let file = program.files[by].object.id;
        reporter.warn(format_args!(
            "{file}: locally defined symbol imported: {} [LNK{LOCALLY_IMPORTED}]",
            program.spell(target)
        ));
    }
}
