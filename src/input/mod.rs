//! From a configuration to the bytes of its inputs.

mod files;

pub use files::{FileRead, Files, text};
