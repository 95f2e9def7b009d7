//! Keeps text out of a binary file that goes to standard output.

use super::backend::{Options, SideOutput};
use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::text::{Text, as_path};

const DEVICE: &str = "/dev/stdout";

pub fn check_unshared(options: &Options, output: Text) -> Result<()> {
    let common = [
        SideOutput::binary("--repro", options.repro),
        SideOutput::text("--time-trace", options.trace.time_trace),
        SideOutput::text("--log-json", options.trace.log_json),
        SideOutput::text("--manifest", options.manifest),
        SideOutput::text("--dependency-file", options.dependency_file),
        SideOutput::printed("--stats", options.trace.stats),
        SideOutput::printed("-v", options.text_to_print.is_some()),
    ];
    let mut sharers = Vec::new();
    for side in common.iter().chain(&options.side_outputs) {
        let Some(path) = side.path else { continue };
        if path.is_empty() && output == DEVICE {
            let flag = side.flag;
            return Err(Error::Usage(format!("{flag} needs the name of a file, for the output has none")));
        }
        if sys::is_captured_standard_output(if path == "-" { DEVICE.as_ref() } else { as_path(path) }) {
            sharers.push(side);
        }
    }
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
