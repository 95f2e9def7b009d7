//! Command lines, in any syntax: tables of flags, response files and `held.toml`.

pub mod compiler;
pub mod config_file;
pub mod response;
