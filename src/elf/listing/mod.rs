//! The lists that flags ask for, such as the map.

pub mod decisions;
pub mod map;
pub mod symbols;

use super::linked::Linked;
use crate::inspect::listings::{self, Listing, printed};

pub fn listings(linked: Linked) -> Vec<Listing> {
    let config = linked.program.config;
    listings::log_removals(&linked);
    let mut listings = listings::listings(&linked, &config.common.reports, linked.output_path());
    if config.reports.memory_usage {
        listings.push(printed(map::memory_usage(&linked.layout.regions)));
    }
    listings
}
