//! Turns the table's final state into a definition for each name.

use index_vec::IndexVec;
use object::LittleEndian as LE;

use super::aliases;
use super::bindings::Bindings;
use super::roots::Roots;
use super::table::{Duplicate, Entry, State, Table};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Place, Result};
use crate::base::ids::ParMap;
use crate::base::par::Map;
use crate::base::reporter::Reporter;
use crate::base::text::join;
use crate::coff::arch::RelocationKind;
use crate::coff::options::{ALREADY_DEFINED, Config};
use crate::coff::program::{Lookup, own_relocation, reserved};
use crate::coff::section::{BSS, File, READ_ONLY, Retention, Section};
use crate::coff::symbol::{Definition, Location, Names, SymbolId};
use crate::passes::graph::{FileId, SectionId};

/// link.exe's number for the warning that a symbol is imported though the image defines it.
const LOCALLY_IMPORTED: u64 = 4217;

/// What binding starts from, besides the table.
pub struct Unbound<'f, 'a> {
    pub arena: &'a Arena,
    pub config: &'a Config<'a>,
    pub files: &'f IndexVec<FileId, File<'a>>,
    pub sections: IndexVec<SectionId, Section<'a>>,
    pub definers: Map<SymbolId, FileId>,
}

pub struct Bound<'f, 'a> {
    pub bindings: Bindings<'f, 'a>,
    /// The names in use that no input defines as its own, such as weak externals, by rising id.
    pub aliases: Vec<SymbolId>,
    /// The undefined names that are errors even if no live code uses them, each with the file that wants it.
    pub missing: Vec<(SymbolId, FileId)>,
}

pub fn bind<'f, 'a>(
    unbound: Unbound<'f, 'a>,
    table: Table<'a>,
    roots: &Roots,
    reporter: &Reporter,
) -> Result<Bound<'f, 'a>> {
    let Unbound { arena, config, files, sections, definers } = unbound;
    let Table { names, entries, demands, duplicates, .. } = table;
    let wanted_by = |id: SymbolId| demands.wanted_by(id.index());
    let definitions = entries.par_map(|id, entry| first_definition(files, &names, id, entry));
    let mut bindings =
        Bindings { arena, config, files, sections, names, definitions, definers, boundaries: Vec::new() };
    report_duplicates(bindings.lookup(), &duplicates, reporter)?;

    let mut open = Vec::new();
    for (id, entry) in entries.iter_enumerated() {
        match entry.state {
            State::Common { file, size } => allocate_common(&mut bindings, id, file, size),
            State::Undefined if wanted_by(id).is_some() || entry.weak_default.is_some() => open.push(id),
            _ => {}
        }
    }
    if config.is_mingw() {
        let undefined = Vec::from_iter(open.iter().copied().filter(|&id| entries[id].is_missing()));
        aliases::find_boundaries(&mut bindings, &undefined);
    }
    aliases::follow(&mut bindings, &entries, roots, &open);
    for &id in &open {
        if bindings.definitions[id] != Definition::Undefined(id) {
            continue;
        }
        match bindings.names.texts[id].strip_prefix(b"__imp_") {
            Some(plain) => import_locally(&mut bindings, id, plain, wanted_by(id), reporter),
            None => import_automatically(&mut bindings, id),
        }
    }
    aliases::assign(&mut bindings)?;
    // An alias may stand for a name that has only now been bound.
    for &id in &open {
        if let Definition::Undefined(target) = bindings.definitions[id] {
            bindings.definitions[id] = bindings.definitions[target];
        }
    }
    let missing = find_missing(bindings.lookup(), roots, &open, wanted_by);
    Ok(Bound { bindings, aliases: open, missing })
}

#[inline]
fn first_definition(
    files: &IndexVec<FileId, File>,
    names: &Names,
    id: SymbolId,
    entry: &Entry,
) -> Definition {
    match entry.state {
        State::InSection { file, section, offset, .. } => match files[file].locate(section, offset) {
            Definition::Discarded => Definition::Undefined(id),
            location => location,
        },
        State::Absolute { value, .. } => Definition::Absolute(value),
        State::Known(Definition::Reserved(_)) => reserved::early_definition(names.texts[id], id),
        State::Known(definition) => definition,
        State::Undefined | State::Common { .. } => Definition::Undefined(id),
    }
}

fn find_missing(
    known: Lookup,
    roots: &Roots,
    open: &[SymbolId],
    wanted_by: impl Fn(SymbolId) -> Option<FileId>,
) -> Vec<(SymbolId, FileId)> {
    let mut required = Map::default();
    // GCC mentions symbols that it never uses, so under MinGW only a relocation makes one required.
    if !known.config.is_mingw() {
        for &id in open {
            if let Some(file) = wanted_by(id)
                && file != FileId::INTERNAL
            {
                required.insert(id, file);
            }
        }
    }
    let mut for_the_linker = Vec::new();
    for &(id, is_required) in &roots.included {
        if is_required {
            for_the_linker.push(id);
        }
    }
    for_the_linker.extend(roots.entry);
    for_the_linker.extend(roots.exported.iter().flatten());
    if let Some(helper) = known.names.find(reserved::DELAY_LOAD_HELPER.as_bytes())
        && wanted_by(helper).is_some()
    {
        for_the_linker.push(helper);
    }
    for id in for_the_linker {
        required.entry(id).or_insert(FileId::INTERNAL);
    }
    required.into_iter().filter(|&(id, _)| !known.is_defined(id)).collect()
}

fn report_duplicates(known: Lookup, duplicates: &[Duplicate], reporter: &Reporter) -> Result<()> {
    let place = |state: State| {
        let file = match state {
            State::InSection { file, .. } | State::Absolute { file, .. } | State::Common { file, .. } => file,
            State::Undefined | State::Known(_) => FileId::INTERNAL,
        };
        Place { file: known.files[file].object.id.to_string(), ..Place::default() }
    };
    let describe = |duplicate: &Duplicate| Error::Duplicate {
        symbol: known.spell(duplicate.symbol),
        definitions: [place(duplicate.first), place(duplicate.second)].into(),
    };
    if !known.config.symbols.allow_duplicates {
        return known.config.common.reports.style.fail_on(duplicates, describe);
    }
    for duplicate in duplicates {
        known.config.warn(reporter, ALREADY_DEFINED, describe(duplicate));
    }
    Ok(())
}

/// As in link.exe, a common symbol is aligned to its size, up to 32 bytes.
fn allocate_common(bindings: &mut Bindings, id: SymbolId, file: FileId, size: u32) {
    let mut alignment = size.min(32).next_power_of_two();
    if let Some(&asked) = bindings.config.symbols.common_alignments.get(bindings.names.texts[id]) {
        alignment = alignment.max(asked);
    }
    let section =
        Section { size, retention: Retention::Collectable, ..Section::synthetic(".bss", BSS, alignment) };
    bindings.define_by_section(id, section);
    bindings.definers.entry(id).or_insert(file);
}

/// Code may be told to import what the image itself defines. The linker then makes the pointer `__imp_NAME`.
fn import_locally(
    bindings: &mut Bindings,
    id: SymbolId,
    plain: &[u8],
    wanted_by: Option<FileId>,
    reporter: &Reporter,
) {
    let config = bindings.config;
    let Some(target) = bindings.lookup().find_defined(plain) else { return };
    let mut pointer = Section::synthetic(".rdata", READ_ONLY, 8);
    pointer.set_contents(&[0; 8]);
    pointer.relocations =
        bindings.arena.array(&[own_relocation(0, config.machine.info().address_relocation, target)]);
    pointer.retention = Retention::OnDemand;
    bindings.define_by_section(id, pointer);

    // If `--wrap` has made this reference, no declaration is wrong.
    let bare = plain.strip_prefix(b"__wrap_").unwrap_or(plain);
    let is_wrapped = config.symbols.wrapped.iter().any(|&wrapped| wrapped == bare);
    if let Some(by) = wanted_by
        && !is_wrapped
    {
        let file = bindings.files[by].object.id;
        let name = bindings.lookup().spell(target);
        let message = format_args!("{file}: locally defined symbol imported: {name} [LNK{LOCALLY_IMPORTED}]");
        config.warn(reporter, LOCALLY_IMPORTED, message);
    }
}

/// Code may use a DLL's variable that it was not told to import. `synthetic/mingw.rs` says how that works.
fn import_automatically(bindings: &mut Bindings, id: SymbolId) {
    if bindings.config.symbols.auto_import
        && let Some(slot) = bindings.lookup().import_slot(bindings.names.texts[id])
    {
        bindings.definitions[id] = Definition::AutoImport(slot);
        let_slot_be_pointer(bindings, id, slot);
    }
}

/// For MinGW, compilers reach a variable that may be in a DLL through the pointer `.refptr.NAME`. The import's slot
/// holds the same address, and the loader fills that with no help from the runtime.
fn let_slot_be_pointer(bindings: &mut Bindings, variable: SymbolId, slot: SymbolId) {
    let Some(pointer) = bindings.names.find(&join!(".refptr.", bindings.names.texts[variable])) else {
        return;
    };
    let Some(Location { section: id, offset: 0 }) = bindings.definitions[pointer].location() else { return };
    let section = &bindings.sections[id];
    if let [relocation] = section.relocations
        && section.data.starts_with(&[0; 8])
        && relocation.virtual_address.get(LE) == 0
        && bindings.config.machine.relocation_kind(relocation.typ.get(LE)) == RelocationKind::Address64
        && bindings.lookup().target(section.file, relocation.symbol_table_index.get(LE))
            == Definition::AutoImport(slot)
    {
        bindings.sections[id].retention = Retention::OnDemand;
        bindings.definitions[pointer] = bindings.definitions[slot];
    }
}
