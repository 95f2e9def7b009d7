//! Orders sections so that code that runs together lies together. Nothing here knows of ELF.

mod c3;
mod cdsort;
pub mod files;
mod graph;
#[cfg(test)]
mod tests;

pub use c3::c3;
pub use cdsort::cdsort;

/// How often one section calls another. Ids may be sparse, and a pair may come more than once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub from: u32,
    pub to: u32,
    pub weight: u64,
}
