//! Puts the atoms into sections and segments, and gives each an address.

mod addresses;
mod arrange;
mod frames;
mod plan;
mod thunks;
mod unwind_info;

use tracing::debug;

use super::program::Program;
use super::select::Selection;
use super::slots::Slots;
use crate::base::diag::Result;
pub use arrange::arrange;
pub use frames::frames_section;
pub use plan::{Island, Layout, OutputBody, OutputSection, Placed, Segment};

/// `header_size` is that of the header and the load commands. Thunks and `__unwind_info` depend on the addresses and
/// move them in turn, so this repeats until neither grows.
pub fn assign_addresses<'a>(
    program: &Program<'a>,
    selection: &Selection,
    slots: &Slots,
    layout: &mut Layout<'a>,
    header_size: u64,
) -> Result<()> {
    for passes in 1.. {
        addresses::assign(program, selection, slots, layout, header_size)?;
        let placed = Placed { program, selection, slots, layout };
        let unwind_info = unwind_info::encode(&placed)?;
        let mut has_grown = thunks::add_missing(program, selection, slots, layout);
        if let Some(section) =
            layout.sections.iter_mut().find(|section| matches!(section.body, OutputBody::UnwindInfo))
        {
            has_grown |= unwind_info.len() as u64 > section.size;
            section.size = section.size.max(unwind_info.len() as u64);
        }
        layout.unwind_info = unwind_info;
        if !has_grown {
            debug!(target: "stats", passes, thunks = layout.islands.iter().map(|island| island.thunks.len()).sum::<usize>());
            break;
        }
    }
    Ok(())
}
