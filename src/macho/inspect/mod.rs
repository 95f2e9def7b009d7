//! What `held explain`, `held report` and `held diff` learn from a link or a finished file.

mod image;
mod loaded;
mod pointers;
mod sizes;
mod sources;
mod story;
mod why_live;

pub use image::image;
pub use loaded::{loaded_image, output_sections};
pub use sizes::sizes;
pub use sources::sources;
pub use story::{describe_extraction, stories};
pub use why_live::live_symbols;
