//! The end-to-end cases, in one binary because each costs a link. `common` explains how to write one.

#[path = "../common/mod.rs"]
mod common;

mod aarch64;
mod debug;
mod diff;
mod driver;
mod driver_buck2;
mod driver_interface;
mod dynamic;
mod errors;
mod explain;
mod gc;
mod generated;
mod hermetic;
mod icf;
mod inputs;
mod kernel;
mod lto;
mod manual;
mod options;
mod ordering;
mod outputs;
mod profile;
mod promises;
mod provenance;
mod relocatable;
mod report;
mod scripts;
mod symbols;
mod tls;
mod verify;
mod x86_64;
