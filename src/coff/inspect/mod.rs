//! What `held explain`, `held report` and `held diff` learn from a link or an image.

mod image;
mod landing_pads;
mod loaded;
mod sizes;
mod sources;
mod story;
mod symbol_map;
mod why_live;

pub use image::{image, output_sections};
pub use loaded::loaded_image;
pub use sizes::sizes;
pub use sources::{imported_dlls, sources};
pub use story::stories;
pub use why_live::live_symbols;
