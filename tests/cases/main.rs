//! The end-to-end cases, in one binary because each costs a link. `common` explains how to write one.

#[path = "../common/mod.rs"]
mod common;

mod diff;
mod outputs;
mod profile;
