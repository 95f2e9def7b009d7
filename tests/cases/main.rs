//! The end-to-end cases, in one binary because each costs a link. `common` explains how to write one.

#[path = "../common/mod.rs"]
mod common;

mod aarch64;
mod bytes;
mod checker;
mod debug;
mod demangling;
mod diff;
mod driver;
mod driver_buck2;
mod driver_interface;
mod dynamic;
mod errors;
mod explain;
mod flags;
mod gc;
mod generated;
mod hermetic;
mod icf;
mod inputs;
mod kernel;
mod loader;
mod lto;
mod manual;
mod options;
mod ordering;
mod outputs;
mod pinned;
mod profile;
mod promises;
mod provenance;
mod records;
mod relaxation;
mod relocatable;
mod report;
mod scripts;
mod setup;
mod sframe;
mod stable_layout;
mod symbols;
mod tls;
mod verify;
mod warnings;
mod windows;
mod x86_64;
