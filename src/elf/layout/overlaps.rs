//! Finds sections that are in each other's way.

use object::elf;

use super::offsets::unplaceable;
use crate::base::diag::{Error, Result};
use crate::elf::linked::Layout;
use crate::elf::options::Config;
use crate::elf::placement::{OutputId, Placement};

pub(super) fn check(config: &Config, placement: &Placement, layout: &Layout) -> Result<()> {
    if !config.duties().makes_image {
        return Ok(());
    }
    if !config.layout.no_check_sections {
        let mut addresses = Vec::new();
        let mut load_addresses = Vec::new();
        for (id, output) in layout.written().filter(|(_, output)| output.takes_memory()) {
            if !placement.outputs[id].script.is_some_and(|script| script.in_overlay) {
                addresses.push((output.header.address, id));
            }
            if output.is_in_file() {
                load_addresses.push((output.load_address, id));
            }
        }
        check_apart(placement, layout, "address", addresses)?;
        check_apart(placement, layout, "load address", load_addresses)?;
    }
    check_thread_locals(layout)
}

fn check_apart(
    placement: &Placement,
    layout: &Layout,
    what: &str,
    mut starts: Vec<(u64, OutputId)>,
) -> Result<()> {
    starts.sort_unstable();
    for &[(first_start, first), (start, second)] in starts.array_windows() {
        if start - first_start < layout.outputs[first].header.size {
            let cause =
                format!("overlaps {} at the {what} {start:#x}", placement.outputs[first].name.escape_ascii());
            return Err(unplaceable(placement, second, &cause));
        }
    }
    Ok(())
}

/// One segment has to cover all thread-local sections, and nothing else.
fn check_thread_locals(layout: &Layout) -> Result<()> {
    let outputs = layout.written().map(|(_, output)| output);
    let mut rest = outputs
        .filter(|output| output.takes_memory() || output.has(elf::SHF_TLS))
        .skip_while(|output| !output.has(elf::SHF_TLS))
        .skip_while(|output| output.has(elf::SHF_TLS));
    if rest.any(|output| output.has(elf::SHF_TLS)) {
        return Err(Error::Unlinkable("a script puts other sections between the thread-local ones".into()));
    }
    Ok(())
}
