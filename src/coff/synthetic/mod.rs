//! The sections that the linker makes. Most are ordinary sections with relocations. The few whose bytes depend
//! on the order of addresses get their sizes here, and their contents after layout.

mod app_manifest;
mod debug_directory;
mod delay;
mod exports;
mod guard;
mod imports;
mod mingw;
mod resource_inputs;
mod resources;
mod runtime;
mod xml;

pub use app_manifest::side_by_side_manifest;
pub use debug_directory::{DebugDirectory, pdb_path};
pub use runtime::complete_directories;

use super::arch::RuntimeFunction;
use super::program::{Additions, Program};
use super::select::Selection;
use super::symbol::Location;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::SectionId;

pub struct SyntheticSections {
    /// These go before the other sections of their names.
    pub heads: Vec<SectionId>,
    /// `.pdata`, which is to hold an entry for each of `functions`.
    pub exception_table: SectionId,
    pub functions: Vec<RuntimeFunction>,
    /// Each is to hold the sorted RVAs of its locations.
    pub address_tables: Vec<(SectionId, Vec<Location>)>,
    pub debug_directory: DebugDirectory,
}

/// What [`reserve_sorted_tables`] needs of the first step.
pub struct Tables {
    heads: Vec<SectionId>,
    functions: Vec<RuntimeFunction>,
    delay_stubs: Vec<Location>,
    debug_directory: DebugDirectory,
}

/// Makes the sections whose contents need no address, and gives each import its place.
pub fn make_tables<'a>(
    program: &Program<'a>,
    selection: &Selection,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<(Tables, Additions<'a>)> {
    let mut additions = program.additions();
    for fold in &selection.folded {
        let needed = program.sections[fold.section].alignment_log2;
        if needed > program.sections[fold.survivor].alignment_log2 {
            additions.raise_alignment(fold.survivor, needed);
        }
    }
    let is_present =
        |function: &&RuntimeFunction| selection.present.sections.contains(function.start.section);
    let mut functions = Vec::from_iter(selection.functions.all.iter().filter(is_present).copied());

    let mut places = imports::add(program, &selection.present, &mut additions);
    let delay_stubs = delay::add(program, &selection.present, &mut places, &mut functions, &mut additions)?;
    places.define_symbols(program, &mut additions);
    exports::add(program, &mut additions)?;
    let debug_directory = debug_directory::add(program, &mut additions);
    resources::add(program, input_files, reporter, &mut additions)?;
    let mut heads = Vec::new();
    if program.config.is_mingw() {
        heads = mingw::add(program, selection, reporter, &mut additions)?;
    }
    Ok((Tables { heads, functions, delay_stubs, debug_directory }, additions))
}

/// Makes room for the tables that are sorted by address: those of Control Flow Guard, and `.pdata`.
pub fn reserve_sorted_tables<'a>(
    program: &Program<'a>,
    selection: &Selection,
    tables: Tables,
    reporter: &Reporter,
) -> Result<(SyntheticSections, Additions<'a>)> {
    let Tables { heads, functions, delay_stubs, debug_directory } = tables;
    let mut additions = program.additions();
    let address_tables = guard::add(program, selection, &delay_stubs, reporter, &mut additions)?;
    let entry_size = program.config.machine.info().runtime_function_size;
    let exception_table = additions.reserve_section(".pdata", functions.len() * entry_size);
    Ok((SyntheticSections { heads, exception_table, functions, address_tables, debug_directory }, additions))
}
