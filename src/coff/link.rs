//! The phases of a link, in order. Each reads the program, and returns what it has decided. Where that adds to the
//! program, it is applied here, before the next phase.
//!
//! The name of each phase's span is its name in `--time-trace`.

use tracing::info_span;

use super::layout::{self, Layout};
use super::linked::Linked;
use super::options::Config;
use super::program::Program;
use super::select::{self, Selection};
use super::synthetic::{self, SyntheticSections};
use super::{debug_info, listing, resolve};
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::inspect::listings::log_extractions;

/// Decides every byte of the image, and writes none. Directives and a `.def` file add to `config`.
pub fn link<'j, 'a>(
    config: &'j mut Config<'a>,
    input_files: &mut Files<'a>,
    reporter: &Reporter,
) -> Result<Linked<'j>> {
    let mut program = resolve::resolve(config, input_files, reporter)?;
    log_extractions(|| listing::extractions(&program));
    let selection = select::select(&program, input_files, reporter)?;
    let synthetic =
        info_span!("tables").in_scope(|| add_tables(&mut program, &selection, input_files, reporter))?;
    let layout = info_span!("layout").in_scope(|| lay_out(&mut program, &selection, &synthetic))?;
    let debug_directory = synthetic.debug_directory;
    let mut linked = Linked { program, selection, layout, debug_directory, pdb: None, stripped_pdb: None };
    let debug = &linked.program.config.debug;
    if debug.has_pdb {
        linked.pdb = Some(debug_info::build_pdb(&linked, input_files, reporter)?);
        if debug.stripped_pdb_path.is_some() {
            linked.stripped_pdb = Some(debug_info::build_stripped_pdb(&linked)?);
        }
    }
    Ok(linked)
}

/// Makes the synthetic sections. Each step reads what the one before has added.
fn add_tables(
    program: &mut Program,
    selection: &Selection,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<SyntheticSections> {
    let (tables, additions) = synthetic::make_tables(program, selection, input_files, reporter)?;
    program.apply(additions);
    let (synthetic, additions) = synthetic::reserve_sorted_tables(program, selection, tables, reporter)?;
    program.apply(additions);
    program.apply(synthetic::complete_directories(program, selection, reporter)?);
    Ok(synthetic)
}

fn lay_out<'a>(
    program: &mut Program<'a>,
    selection: &Selection,
    synthetic: &SyntheticSections,
) -> Result<Layout<'a>> {
    let (arrangement, additions) = layout::arrange(program, selection, synthetic)?;
    program.apply(additions);
    let (layout, additions) = layout::assign_addresses(program, selection, synthetic, arrangement)?;
    program.apply(additions);
    Ok(layout)
}
