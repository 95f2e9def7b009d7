//! Unwind and exception tables.

mod lsda;
