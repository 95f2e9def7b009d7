//! Answers what `held explain`, `report`, `diff` and `--why-live` ask.
//!
//! A link keeps no record of its reasons, so that it pays nothing for them. They are worked out again
//! here, from the same views that the passes saw.

mod image;
mod landing_pads;
mod loaded;
mod other_names;
mod package;
mod search;
mod sizes;
mod sources;
mod story;
mod symbol_map;
mod twins;
mod why_live;

pub use image::{image, output_sections};
pub use loaded::loaded_image;
pub use package::check_package;
pub use sizes::sizes;
pub use sources::{intermediate_source, sources};
pub use story::stories;
pub use why_live::live_symbols;
