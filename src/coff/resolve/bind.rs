//! Turns the table's final state into a definition for each name.

use object::LittleEndian as LE;

use super::aliases;
use super::roots::Roots;
use super::table::{Duplicate, State, Table};
use crate::base::diag::{Error, Place, Result};
use crate::base::ids::ParMap;
use crate::base::par::Map;
use crate::base::reporter::Reporter;
use crate::base::text::join;
use crate::coff::arch::RelocationKind;
use crate::coff::options::ALREADY_DEFINED;
use crate::coff::program::{Program, reserved};
use crate::coff::section::{BSS, READ_ONLY, Retention};
use crate::coff::symbol::{Definition, Location, SymbolId};
use crate::passes::graph::FileId;

/// link.exe's number for the warning that a symbol is imported though the image defines it.
const LOCALLY_IMPORTED: u64 = 4217;

/// Gives the names that no input defines as its own, such as weak externals.
pub fn bind<'a>(
    program: &mut Program<'a>,
    table: Table<'a>,
    roots: &Roots,
    reporter: &Reporter,
) -> Result<Vec<SymbolId>> {
    let Table { names, entries, demands, duplicates, .. } = table;
    let wanted_by = |id: SymbolId| demands.wanted_by(id.index());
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
            State::Common { file, size } => {
                allocate_common(program, id, size);
                program.definers.entry(id).or_insert(file);
            }
            State::Undefined if wanted_by(id).is_some() || entry.weak_default.is_some() => open.push(id),
            _ => {}
        }
    }
    if program.config.is_mingw() {
        let undefined = Vec::from_iter(open.iter().copied().filter(|&id| entries[id].is_missing()));
        aliases::find_boundaries(program, &undefined);
    }
    aliases::follow(program, &entries, roots, &open);
    for &id in &open {
        if program.definitions[id] == Definition::Undefined(id) {
            bind_through_import(program, id, wanted_by(id), reporter);
        }
    }
    aliases::assign(program)?;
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
        open.iter().filter_map(|&id| Some((id, wanted_by(id)?))).collect();
    // GCC mentions symbols that it never uses, so under MinGW only a relocation makes one required.
    required.retain(|_, &mut by| by != FileId::INTERNAL && !program.config.is_mingw());
    let included = roots.included.iter().filter(|&&(_, is_required)| is_required).map(|&(id, _)| id);
    let helper =
        program.names.find(reserved::DELAY_LOAD_HELPER.as_bytes()).filter(|&id| wanted_by(id).is_some());
    for id in included.chain(roots.entry).chain(roots.exported.iter().flatten().copied()).chain(helper) {
        required.entry(id).or_insert(FileId::INTERNAL);
    }
    program.missing = required
        .into_iter()
        .filter(|&(id, _)| matches!(program.definitions[id], Definition::Undefined(_)))
        .collect();
    Ok(open)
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
        return program.config.common.reports.style.fail_on(duplicates, describe);
    }
    for duplicate in duplicates {
        program.config.warn(reporter, ALREADY_DEFINED, describe(duplicate));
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

fn bind_through_import(program: &mut Program, id: SymbolId, wanted_by: Option<FileId>, reporter: &Reporter) {
    let name = program.names.texts[id];
    let Some(plain) = name.strip_prefix(b"__imp_") else {
        let slot = program.find_defined(join!("__imp_", name)).filter(|_| program.config.symbols.auto_import);
        if let Some(slot) = slot.filter(|&slot| program.is_import_slot(slot)) {
            program.definitions[id] = Definition::AutoImport(slot);
            let_slot_be_pointer(program, id, slot);
        }
        return;
    };
    let Some(target) = program.find_defined(plain) else { return };
    let mut pointer = program.begin_section(".rdata", READ_ONLY, 8);
    pointer.put_address(target.into());
    let section = program.finish_section(pointer);
    program.sections[section].retention = Retention::OnDemand;
    program.definitions[id] = Definition::Section(Location { section, offset: 0 });
    // `--wrap` has made this reference, not a wrong declaration.
    let bare = plain.strip_prefix(b"__wrap_").unwrap_or(plain);
    let is_wrapped = program.config.symbols.wrapped.iter().any(|&wrapped| wrapped == bare);
    if let Some(by) = wanted_by
        && !is_wrapped
    {
        let file = program.files[by].object.id;
        let name = program.spell(target);
        let message = format_args!("{file}: locally defined symbol imported: {name} [LNK{LOCALLY_IMPORTED}]");
        program.config.warn(reporter, LOCALLY_IMPORTED, message);
    }
}

/// For MinGW, compilers reach a variable that may be in a DLL through the pointer `.refptr.NAME`. The import's slot
/// holds the same address, and the loader fills that with no help from the runtime.
fn let_slot_be_pointer(program: &mut Program, variable: SymbolId, slot: SymbolId) {
    let Some(pointer) = program.names.find(&join!(".refptr.", program.names.texts[variable])) else { return };
    let Some(Location { section: id, offset: 0 }) = program.definitions[pointer].location() else { return };
    let section = &program.sections[id];
    if let [relocation] = section.relocations
        && section.data.starts_with(&[0; 8])
        && relocation.virtual_address.get(LE) == 0
        && program.kind_of(relocation) == RelocationKind::Address64
        && program.target_of(section, relocation) == Definition::AutoImport(slot)
    {
        program.sections[id].retention = Retention::OnDemand;
        program.definitions[pointer] = program.definitions[slot];
    }
}
