//! Works out the answers to questions about finished links: why two files differ, where the bytes come from, and
//! whether a manifest still gives its output. It returns data and text, and prints nothing.

pub mod attest;
pub mod diff;
pub mod manifest_file;
pub mod profile;
pub mod replay;
pub mod report;
mod target;
pub mod verify;
pub mod wording;
