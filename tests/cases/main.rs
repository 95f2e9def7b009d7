//! The end-to-end cases, in one binary because each costs a link. `common` explains how to write one.
// The rules of clippy.toml are for held itself.
#![allow(clippy::disallowed_methods)]

#[path = "../common/mod.rs"]
mod common;

mod aarch64;
mod attest;
mod audit;
mod bazel;
mod bytes;
mod checker;
mod debug;
mod debug_files;
mod demangling;
mod dependent_libraries;
mod diff;
mod driver;
mod driver_buck2;
mod driver_interface;
mod dynamic;
mod encodings;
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
mod macos;
mod manual;
mod options;
mod ordering;
mod outputs;
mod pinned;
mod profile;
mod promises;
mod protections;
mod provenance;
mod records;
mod relaxation;
mod relocatable;
mod report;
mod resolution;
mod scripts;
mod setup;
mod sframe;
mod signals;
mod stable_layout;
mod symbols;
mod tls;
mod transformations;
mod verify;
mod warnings;
mod windows;
mod writing;
mod x86_64;
