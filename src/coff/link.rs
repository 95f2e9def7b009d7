//! The phases of a link, in order. The name of each phase's span is its name in `--time-trace`.

use tracing::info_span;

use super::linked::Linked;
use super::options::Config;
use super::{debug_info, layout, listing, resolve, select, synthetic};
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
    let synthetic = info_span!("tables")
        .in_scope(|| synthetic::synthesize(&mut program, &selection, input_files, reporter))?;
    let layout = info_span!("layout").in_scope(|| layout::lay_out(&mut program, &selection, &synthetic))?;
    let mut linked = Linked {
        program,
        selection,
        layout,
        debug_directory: synthetic.debug_directory,
        pdb: None,
        stripped_pdb: None,
    };
    if linked.program.config.debug.has_pdb {
        linked.pdb = Some(debug_info::build_pdb(&linked, input_files, reporter)?);
        if linked.program.config.debug.stripped_pdb_path.is_some() {
            linked.stripped_pdb = Some(debug_info::build_stripped_pdb(&linked)?);
        }
    }
    Ok(linked)
}
