//! From arguments, response files and `held.toml` to a configuration.

pub mod file;
