//! Where an output section is loaded.
//!
//! A section has two addresses. The program uses it at its *address* (VMA). A boot loader or a flash programmer
//! stores it at its *load address* (LMA), from where start-up code copies it. They are equal unless a script says
//! `AT`, and a section that says nothing goes on as the one before it did.

use super::Flow;
use super::start::Start;
use crate::elf::model::format::align_up;
use crate::elf::placement::OutputId;
use crate::script::ast;

impl<'a> Flow<'_, 'a> {
    /// The location counter is at the section's address.
    pub(super) fn choose_load_address(
        &mut self,
        id: OutputId,
        script: Option<&ast::OutputSection<'a>>,
        start: &mut Start,
    ) {
        match script {
            Some(ast::OutputSection { load_address: Some(address), at, .. }) => {
                start.displacement = self.evaluate(address, *at).wrapping_sub(self.dot);
            }
            Some(&ast::OutputSection { load_region: Some(name), at, .. }) => {
                start.load_region = self.region_named(name, at);
            }
            _ => self.follow_previous(script.is_none(), start),
        }
        if let Some(region) = start.load_region
            && start.load_region != start.region
        {
            let next = self.layout.regions[region].next;
            let address = if script.is_some_and(|script| script.aligns_with_input) {
                next.wrapping_add(start.padding)
            } else if start.has_address {
                // The members' alignment has had no say in the address either.
                align_up(next, self.alignment_by_script(script).unwrap_or(1))
            } else {
                align_up(next, self.layout.outputs[id].header.alignment)
            };
            start.displacement = address.wrapping_sub(self.dot);
        }
    }

    /// Has a section without `AT` take on the load region or the displacement of the section before it.
    fn follow_previous(&self, is_orphan: bool, start: &mut Start) {
        let previous = self.previous.start;
        if start.region != previous.region {
            return;
        }
        if previous.load_region.is_some() {
            // As in GNU ld. lld would leave the section's bytes in RAM, where nothing puts them.
            let is_named_alike = is_orphan || start.is_region_named == previous.is_region_named;
            if !start.has_address && is_named_alike {
                start.load_region = previous.load_region;
            }
            return;
        }
        // As in GNU ld, a section that goes back to a lower address starts afresh.
        if !start.has_address || self.dot >= self.previous.address {
            start.displacement = previous.displacement;
        }
    }
}
