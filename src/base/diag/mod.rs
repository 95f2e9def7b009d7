//! Errors and warnings. Workers return them as values, so their order never depends on timing.

mod error;

pub use error::{Error, Place, Result};
