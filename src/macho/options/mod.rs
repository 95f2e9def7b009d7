//! ld64's command line.

mod config;
mod flags;
mod parse;
mod patterns;
mod values;

pub use config::{Config, FileType, InputMode, InputName, ReportOptions, Undefined};
pub use flags::{FLAGS, VERSION, help};
pub use parse::parse;
