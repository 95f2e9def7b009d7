//! What `held explain`, `held report` and `--why-live` ask of a finished link, as plain data.
//!
//! A link keeps no record of its reasons, so that it pays nothing for them. They are worked out again
//! here, from the same views that the passes saw.

pub mod landing_pads;
mod search;
mod sizes;
mod story;
pub mod symbol_map;
mod twins;
pub mod why_live;

pub use landing_pads::{Handler, Pad};
pub use sizes::{Piece, Sizes, SourceKind, sizes};
pub use story::{Fate, Position, Story, stories};
pub use twins::Folding;
pub use why_live::{Chain, why_live};
