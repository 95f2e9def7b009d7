//! Errors and warnings. Workers return them as values, so their order never depends on timing.

mod demangle;
mod error;

pub use demangle::{Dialect, demangle, demangle_as, demangle_name};
pub use error::{Error, Place, Result};
