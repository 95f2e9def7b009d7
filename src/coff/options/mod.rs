//! What either command line asks for. Objects and `.def` files add to it while they are loaded.

mod config;
pub mod def_file;
pub mod directives;
mod gnu_flags;
mod lib_flags;
mod link_flags;
mod parse;
mod sdk;
mod values;

pub use config::*;
pub use parse::{
    LIB_FLAGS, MINGW_FLAGS, MSVC_FLAGS, default_output_name, help, librarian_help, parse, parse_for_librarian,
};
