//! What `held explain`, `held report` and `--why-live` ask of a finished link, as plain data.
//!
//! A link keeps no record of its reasons, so that it pays nothing for them. They are worked out again
//! here, from the same views that the passes saw.

mod atlas;
mod keepers;
mod pads;
mod search;
mod sizes;
mod story;
mod twins;

pub use keepers::{Chain, why_live};
pub use pads::{Handler, Pad};
pub use sizes::{Origin, Piece, Sizes, sizes};
pub use story::{Fate, Position, Story, stories};
pub use twins::Folding;
