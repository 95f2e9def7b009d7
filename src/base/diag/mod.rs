//! Errors and warnings. Workers return them as values, so their order never depends on timing.

mod demangle;
mod error;

pub use demangle::{Dialect, Spelling, demangle, demangle_name, spell};
pub use error::{Error, Place, Result};
