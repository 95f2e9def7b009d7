//! Keeps text out of a binary file that goes to standard output.

use super::backend::{Options, SideOutput};
use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::sys::paths::{self, as_path};
use crate::base::text::Text;

pub fn check_unshared(options: &Options, output: Text) -> Result<()> {
    let reports = &options.reports;
    let common = [
        SideOutput::binary("--repro", reports.repro),
        SideOutput::text("--time-trace", reports.trace.time_trace),
        SideOutput::text("--log-json", reports.trace.log_json),
        SideOutput::text("--manifest", reports.manifest),
        SideOutput::text("--dependency-file", reports.dependency_file),
        SideOutput::printed("--stats", reports.trace.stats),
        SideOutput::printed("-v", options.text_to_print.is_some()),
        SideOutput::text("-Map", reports.map),
        SideOutput::text("--print-symbol-order", reports.symbol_order),
        SideOutput::text("--why-extract", reports.why_extract),
        SideOutput::printed("--cref", reports.cross_references && reports.map.is_none()),
        SideOutput::printed("--print-gc-sections", reports.collected),
        SideOutput::printed("--print-icf-sections", reports.folded),
        SideOutput::printed("--trace", reports.loaded_files),
        SideOutput::printed("--why-live", !reports.why_live.is_empty()),
    ];
    let mut sharers = Vec::new();
    for side in common.iter().chain(&options.side_outputs) {
        let Some(path) = side.path else { continue };
        if path.is_empty() && output == paths::STANDARD_OUTPUT {
            let flag = side.flag;
            return Err(Error::Usage(format!("{flag} needs the name of a file, for the output has none")));
        }
        let path = if path == "-" { paths::STANDARD_OUTPUT.as_ref() } else { as_path(path) };
        if sys::is_captured_standard_output(path) {
            sharers.push(side);
        }
    }
    // Texts may follow each other there, but a binary file must be alone. So those come first.
    sharers.sort_by_key(|side| !side.is_binary);
    let cause = match sharers[..] {
        [first, ..] if sys::is_captured_standard_output(as_path(output)) => {
            format!("{} writes to standard output, which is also the output", first.flag)
        }
        [first, second, ..] if first.is_binary => {
            format!("{} writes to standard output, which is also the file of {}", second.flag, first.flag)
        }
        _ => return Ok(()),
    };
    Err(Error::Usage(format!("{cause}; send one of them elsewhere")))
}
