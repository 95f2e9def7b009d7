//! Orders sections so that code that runs together lies together.

mod c3;
mod cdsort;
mod files;
mod graph;
mod lookup;
#[cfg(test)]
mod tests;

pub use lookup::{Match, Orderable, order};

/// How often one section calls another. Ids may be sparse, and a pair may come more than once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub from: u32,
    pub to: u32,
    pub weight: u64,
}
