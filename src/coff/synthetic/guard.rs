//! The tables of Control Flow Guard: the addresses at which an indirect call, a `longjmp` or a handler may go on.
//! The loader finds them through the runtime's load configuration, which names them by reserved symbols.

use object::{LittleEndian as LE, pe};

use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::Set;
use crate::base::reporter::Reporter;
use crate::coff::program::{Program, reserved};
use crate::coff::section::{Class, NO_SECTION, Table};
use crate::coff::select::Selection;
use crate::coff::symbol::{Definition, Location, SymbolId};
use crate::passes::graph::{FileId, SectionId};

/// `IMAGE_GUARD_EH_CONTINUATION_TABLE_PRESENT`
const CONTINUATION_TABLE_PRESENT: u32 = 0x40_0000;

pub fn add(
    program: &mut Program,
    selection: &Selection,
    delay_stubs: &[Location],
    reporter: &Reporter,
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
    functions
        .extend(named.filter_map(|id| program.definitions[id].location()).chain(delay_stubs.iter().copied()));
    functions.retain(|location| program.sections[location.section].is_code());
    for location in &functions {
        // The loader allows an unaligned target only together with the 15 bytes around it.
        let section = &mut program.sections[selection.survivors.of(location.section)];
        section.alignment_log2 = section.alignment_log2.max(4);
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
    program.define_reserved(reserved::GUARD_FLAGS, Definition::Absolute(flags));
    Ok(tables
        .into_iter()
        .filter_map(|(name, locations)| add_table(program, selection, name, locations))
        .collect())
}

fn add_table(
    program: &mut Program,
    selection: &Selection,
    name: &str,
    locations: Vec<Location>,
) -> Option<(SectionId, Vec<Location>)> {
    let folded = locations.into_iter().map(|location| selection.after_folding(location));
    let mut locations = Vec::from_iter(folded.filter(|location| selection.has(location.section)));
    locations.sort_unstable();
    locations.dedup();
    if locations.is_empty() {
        return None;
    }
    let section = program.reserve_section(".rdata", 4 * locations.len());
    program.define_reserved(
        &format!("__guard_{name}_table"),
        Definition::Section(Location { section, offset: 0 }),
    );
    program.define_reserved(&format!("__guard_{name}_count"), Definition::Absolute(locations.len() as u32));
    Some((section, locations))
}

/// What compilers have listed, as symbol indices.
fn listed(program: &Program, selection: &Selection, table: Table) -> Result<Vec<Location>> {
    let by_file = program.files.try_par_map(|id, file| {
        let mut locations = Vec::new();
        let is_live = |&number: &u32| {
            let parent = file.section_ids[file.comdats[number as usize].root as usize];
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
        let mut functions = Vec::new();
        if file.has_guard_tables {
            return functions;
        }
        // A jump table names its cases, and GNU's assembler a static function, by a section and an addend.
        let symbols = file.object.symbols().map(|(_, symbol)| symbol);
        let starts = symbols.filter(|symbol| symbol.is_function() || symbol.is_external());
        let own_functions = Set::from_iter(
            starts.filter_map(|symbol| file.locate(symbol.section as u32, symbol.value).location()),
        );
        for &id in file.section_ids.iter().filter(|&&id| id != NO_SECTION && selection.has(id)) {
            let section = &program.sections[id];
            if section.class == Class::Dwarf {
                continue;
            }
            for relocation in
                section.relocations.iter().filter(|relocation| !program.is_branch(section, relocation))
            {
                let Some(destination) = program.destination(section, relocation) else { continue };
                let is_external = file.symbol_ids.get(relocation.symbol_table_index.get(LE) as usize)
                    != Some(&SymbolId::LOCAL);
                let is_named =
                    is_external && program.target_of(section, relocation).location() == Some(destination);
                if is_named || own_functions.contains(&destination) {
                    functions.push(destination);
                }
            }
        }
        functions
    });
    let mut functions = by_file.raw.concat();
    // These are the slots that the linker has made for functions that are imported, but defined here.
    for id in (1..selection.first_synthetic.index()).map(SectionId::new).filter(|&id| selection.has(id)) {
        let section = &program.sections[id];
        if section.file == FileId::INTERNAL {
            functions.extend(
                section.relocations.iter().filter_map(|relocation| program.destination(section, relocation)),
            );
        }
    }
    functions
}
