//! Orders sections so that code that runs together lies together.

mod c3;
mod cdsort;
mod files;
mod graph;
mod lookup;
#[cfg(test)]
mod tests;

pub use lookup::{Match, Orderable, order};

use super::graph::SectionId;

/// How often one section calls another. Ids may be sparse, and a pair may come more than once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub from: u32,
    pub to: u32,
    pub weight: u64,
}

/// Reads the profile that LLVM writes for COFF and Mach-O. An edge is two 32-bit symbol indices and a 64-bit weight.
pub fn calls_in_profile(profile: &[u8], section_of_symbol: impl Fn(u32) -> Option<SectionId>) -> Vec<Call> {
    let mut calls = Vec::new();
    for edge in profile.as_chunks().0.as_chunks().0 {
        let [ends, weight] = edge.map(u64::from_le_bytes);
        if let (Some(from), Some(to)) =
            (section_of_symbol(ends as u32), section_of_symbol((ends >> 32) as u32))
        {
            calls.push(Call { from: from.0, to: to.0, weight });
        }
    }
    calls
}
