//! The algorithms that know no object format. A format shows them its sections through `graph`.

pub mod extract;
pub mod gc;
pub mod graph;
pub mod handlers;
pub mod icf;
pub mod merge;
pub mod names;
pub mod order;
pub mod slack;
