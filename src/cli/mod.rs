//! Command lines, in any syntax: tables of flags, response files and `held.toml`.

pub mod compiler;
pub mod config_file;
pub mod expand;
pub mod flag;
pub mod gnu;
mod output_kind;
pub mod response;

pub use output_kind::OutputKind;
