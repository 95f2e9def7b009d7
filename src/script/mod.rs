//! GNU ld's script languages, read into plain data. Nothing here knows of a format or of layout.

pub mod ast;
mod commands;
mod expression;
mod inputs;
mod lexer;
mod parser;
mod sections;
mod spelling;
#[cfg(test)]
mod tests;
pub mod version;

pub use commands::parse;
pub use expression::parse_defsym;
