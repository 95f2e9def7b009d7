//! Command lines, in any syntax: tables of flags, response files and `held.toml`.

pub mod apply;
pub mod argument;
pub mod common;
pub mod common_flags;
pub mod compiler;
pub mod config_file;
pub mod darwin;
pub mod either_quoting;
pub mod expand;
pub mod flag;
pub mod gnu;
pub mod microsoft;
mod output_kind;
pub mod response;
pub mod value;
pub mod windows_words;

pub use output_kind::OutputKind;

/// Configure scripts take the last number for GNU ld's version, and Linux refuses a linker whose line
/// neither starts with "GNU ld" nor names LLD. Without the `v`, libtool would take held's own number for
/// that of a GNU ld too old for version scripts, and let a library export all its symbols.
pub const VERSION: &str =
    concat!("held v", env!("CARGO_PKG_VERSION"), " (follows LLD 19.1 and is compatible with GNU ld 2.44)\n");
