//! The values of flags that have a syntax of their own. Most functions parse one, and store it in the configuration.

mod image;
mod inputs;
mod outputs;
mod symbols;
mod syntax;

pub use image::*;
pub use inputs::*;
pub use outputs::*;
pub use symbols::*;
pub use syntax::*;
