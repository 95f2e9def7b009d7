//! Unwind tables: `.eh_frame`, its index, and the exception tables that it points to.

mod frames;

mod kept;
pub mod lsda;
mod sframe;

pub use frames::{EhFrames, Fde, Record};

pub use kept::{KeptEhFrames, offset_from_record};
pub use sframe::SFrame;
