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

use super::arch::RuntimeFunction;
use super::program::Program;
use super::select::Selection;
use super::symbol::Location;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::SectionId;

pub struct SyntheticSections {
    /// These go before the other sections of their names.
    pub heads: Vec<SectionId>,
    /// `.pdata`, with its entries.
    pub exception_table: (SectionId, Vec<RuntimeFunction>),
    /// Each is to hold the sorted RVAs of its locations.
    pub address_tables: Vec<(SectionId, Vec<Location>)>,
    pub debug_directory: DebugDirectory,
}

pub fn synthesize<'a>(
    program: &mut Program<'a>,
    selection: &Selection,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<SyntheticSections> {
    for fold in &selection.folded {
        let alignment_log2 = program.sections[fold.section].alignment_log2;
        let survivor = &mut program.sections[fold.survivor];
        survivor.alignment_log2 = survivor.alignment_log2.max(alignment_log2);
    }
    let is_present =
        |function: &&RuntimeFunction| selection.present.sections.contains(function.start.section);
    let mut functions = Vec::from_iter(selection.functions.all.iter().filter(is_present).copied());

    let mut bindings = imports::add(program, &selection.present);
    let delay_thunks = delay::add(program, &selection.present, &mut bindings, &mut functions)?;
    bindings.apply(program);
    exports::add(program)?;
    let debug_directory = debug_directory::add(program);
    resources::add(program, input_files, reporter)?;
    let heads =
        if program.config.is_mingw() { mingw::add(program, selection, reporter)? } else { Vec::new() };
    let address_tables = guard::add(program, selection, &delay_thunks, reporter)?;
    runtime::complete_tls_directory(program, selection)?;
    runtime::complete_load_config(program, reporter)?;

    let exception_table = program
        .reserve_section(".pdata", functions.len() * program.config.machine.info().runtime_function_size);
    Ok(SyntheticSections {
        heads,
        exception_table: (exception_table, functions),
        address_tables,
        debug_directory,
    })
}
