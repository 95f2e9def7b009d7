//! The flags of GNU ld and lld that are for ELF alone, and what each does to a [`Config`].
//! `cli/common_flags.rs` has those that every format takes.

mod dynamic;
mod help;
mod inputs;
mod keywords;
mod lto;
mod output;
mod passes;
mod reports;
mod symbols;

use super::Config;
use crate::cli::flag::Format;
use crate::cli::gnu;

pub use help::help;

pub const FLAGS: gnu::Table<Elf> = gnu::Table {
    topics: &[
        ("ELF: inputs", inputs::FLAGS),
        ("ELF: the output", output::FLAGS),
        ("ELF: symbols", symbols::FLAGS),
        ("ELF: dynamic linking", dynamic::FLAGS),
        ("ELF: link-time optimisation", lto::FLAGS),
        ("ELF: size and speed", passes::FLAGS),
        ("ELF: reports and messages", reports::FLAGS),
        ("ELF: accepted for compatibility", reports::WITHOUT_EFFECT),
    ],
    keywords: keywords::KEYWORDS,
};

pub struct Elf;

impl Format for Elf {
    type Config<'a> = Config<'a>;
}

type Flag = crate::cli::flag::Flag<Elf>;

#[cfg(test)]
mod tests {
    #[test]
    fn every_flag_parses_back_from_its_spelling() {
        super::FLAGS.assert_each_flag_is_found();
    }
}
