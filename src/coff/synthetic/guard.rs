//! The tables of Control Flow Guard, which stops a program from jumping through a pointer that has been tampered with.
//!
//! With `/guard:cf`, a compiler puts a check before each indirect call, and lists the functions whose addresses its
//! object takes. The linker joins those lists into one sorted table of RVAs, from which the loader makes the bitmap
//! that the check reads. Further tables list the slots of imports whose addresses are taken, and the places at which a
//! `longjmp` or an exception handler may go on.
//!
//! The loader finds the tables through the load configuration (see [`super::runtime`]), which names them by reserved symbols.

use crate::coff::section::File;
use object::{LittleEndian as LE, pe};

use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::Set;
use crate::base::reporter::Reporter;
use crate::coff::program::{Additions, Program, reserved};
use crate::coff::section::{Class, NO_SECTION, Table};
use crate::coff::select::Selection;
use crate::coff::symbol::{Definition, Location};
use crate::passes::graph::{FileId, SectionId};

/// `IMAGE_GUARD_EH_CONTINUATION_TABLE_PRESENT`
const CONTINUATION_TABLE_PRESENT: u32 = 0x40_0000;
/// The loader allows a target that is not aligned to 16 bytes only together with the bytes around it.
const TARGET_ALIGNMENT_LOG2: u8 = 4;

/// Gives each table's section, and the locations whose RVAs it is to hold.
pub fn add(
    program: &Program,
    selection: &Selection,
    delay_stubs: &[Location],
    reporter: &Reporter,
    additions: &mut Additions,
) -> Result<Vec<(SectionId, Vec<Location>)>> {
    let guard = program.config.image.guard;
    if !guard.calls {
        return Ok(Vec::new());
    }
    if program.find_defined(reserved::LOAD_CONFIG).is_none() {
        reporter.warn(format_args!(
            "Control Flow Guard has no effect, since nothing defines {}",
            reserved::LOAD_CONFIG
        ));
    }
    let mut functions = listed(program, selection, Table::GuardedFunctions)?;
    functions.extend(unlisted_functions(program, selection));
    let named = program.exports.iter().filter_map(|export| export.symbol).chain(program.entry);
    functions.extend(named.filter_map(|id| program.definitions[id].location()));
    functions.extend(delay_stubs);
    functions.retain(|location| program.sections[location.section].is_code());
    for location in &functions {
        let section = selection.survivors.of(location.section);
        if program.sections[section].alignment_log2 < TARGET_ALIGNMENT_LOG2 {
            additions.raise_alignment(section, TARGET_ALIGNMENT_LOG2);
        }
    }

    let mut flags = pe::IMAGE_GUARD_CF_INSTRUMENTED | pe::IMAGE_GUARD_CF_FUNCTION_TABLE_PRESENT;
    let mut tables = vec![("fids", functions), ("iat", listed(program, selection, Table::GuardedImports)?)];
    if guard.long_jumps {
        flags |= pe::IMAGE_GUARD_CF_LONGJUMP_TABLE_PRESENT;
        tables.push(("longjmp", listed(program, selection, Table::LongJumpTargets)?));
    }
    if guard.continuations {
        flags |= CONTINUATION_TABLE_PRESENT;
        tables.push(("eh_cont", listed(program, selection, Table::ContinuationTargets)?));
    }
    additions.define_reserved(program.lookup(), reserved::GUARD_FLAGS, Definition::Absolute(flags));
    let mut sections = Vec::new();
    for (name, locations) in tables {
        let locations = distinct_in_image(selection, locations);
        if !locations.is_empty() {
            sections.push((reserve_table(program, name, locations.len(), additions), locations));
        }
    }
    Ok(sections)
}

fn distinct_in_image(selection: &Selection, locations: Vec<Location>) -> Vec<Location> {
    let folded = locations.into_iter().map(|location| selection.after_folding(location));
    let mut locations = Vec::from_iter(folded.filter(|location| selection.has(location.section)));
    locations.sort_unstable();
    locations.dedup();
    locations
}

fn reserve_table(program: &Program, name: &str, count: usize, additions: &mut Additions) -> SectionId {
    let section = additions.reserve_section(".rdata", count * size_of::<u32>());
    let start = Definition::Section(Location::start_of(section));
    additions.define_reserved(program.lookup(), &format!("__guard_{name}_table"), start);
    additions.define_reserved(
        program.lookup(),
        &format!("__guard_{name}_count"),
        Definition::Absolute(count as u32),
    );
    section
}

/// Reads the objects' tables of one kind, which hold indices of symbols.
fn listed(program: &Program, selection: &Selection, table: Table) -> Result<Vec<Location>> {
    let by_file = program.files.try_par_map(|id, file| {
        let mut locations = Vec::new();
        let is_live = |&number: &u32| {
            let parent = file.root_of(number);
            parent == NO_SECTION || selection.live.contains(parent)
        };
        for number in file.tables(table).filter(is_live) {
            let indices =
                file.object.contents(number)?.as_chunks().0.iter().map(|&index| u32::from_le_bytes(index));
            locations.extend(indices.filter_map(|index| program.target(id, index).location()));
        }
        Ok(locations)
    })?;
    Ok(by_file.raw.concat())
}

/// An object that was compiled without the guard may call any function that it takes the address of.
fn unlisted_functions(program: &Program, selection: &Selection) -> Vec<Location> {
    let by_file = program.files.par_map(|_, file| {
        if file.has_guard_tables { Vec::new() } else { taken_functions(program, selection, file) }
    });
    let mut functions = by_file.raw.concat();
    // These are the slots that the linker has made for functions that are imported, but defined here.
    for id in (1..selection.first_table.index()).map(SectionId::new).filter(|&id| selection.has(id)) {
        let section = &program.sections[id];
        if section.file == FileId::INTERNAL {
            functions.extend(
                section.relocations.iter().filter_map(|relocation| program.destination(section, relocation)),
            );
        }
    }
    functions
}

/// The functions that the file's present sections refer to, other than by a branch.
fn taken_functions(program: &Program, selection: &Selection, file: &File) -> Vec<Location> {
    // A jump table names its cases, and GNU's assembler a static function, by a section and an addend.
    let mut own_functions = Set::default();
    for (_, symbol) in file.object.symbols() {
        if (symbol.is_function() || symbol.is_external())
            && let Some(start) = file.locate(symbol.section as u32, symbol.value).location()
        {
            own_functions.insert(start);
        }
    }
    let mut functions = Vec::new();
    for &id in &file.section_ids {
        let section = &program.sections[id];
        if id == NO_SECTION || !selection.has(id) || section.class == Class::Dwarf {
            continue;
        }
        for relocation in section.relocations {
            if program.is_branch(section, relocation) {
                continue;
            }
            let Some(destination) = program.destination(section, relocation) else { continue };
            let is_external = !file.is_local(relocation.symbol_table_index.get(LE));
            let is_named =
                is_external && program.target_of(section, relocation).location() == Some(destination);
            if is_named || own_functions.contains(&destination) {
                functions.push(destination);
            }
        }
    }
    functions
}
