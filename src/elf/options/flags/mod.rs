//! The flags of GNU ld and lld that held takes, and what each does to a [`Config`].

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
use crate::base::text::Text;
use crate::cli::flag::{Names, Takes};
use crate::cli::gnu;
pub use crate::cli::value::number;
use crate::cli::value::{Outcome, address, choose};

pub use help::help;

pub const FLAGS: gnu::Table<Action> = gnu::Table {
    topics: &[
        ("Inputs", inputs::FLAGS),
        ("Output", output::FLAGS),
        ("Symbols", symbols::FLAGS),
        ("Dynamic linking", dynamic::FLAGS),
        ("Link-time optimisation", lto::FLAGS),
        ("Garbage collection, folding and ordering", passes::FLAGS),
        ("Reports and messages", reports::FLAGS),
        ("Accepted for compatibility", reports::WITHOUT_EFFECT),
    ],
    keywords: keywords::KEYWORDS,
};

pub type Flag = crate::cli::flag::Flag<Action>;

pub enum Action {
    Switch(fn(&mut Config)),
    Store(for<'a> fn(&mut Config<'a>, Text<'a>)),
    Check(for<'a> fn(&mut Config<'a>, Text<'a>) -> Outcome),
    /// It stands for one of two flags, by what its value names.
    ByPath {
        file: &'static Flag,
        otherwise: &'static Flag,
    },
}

const fn switch(names: Names, help: &'static str, set: fn(&mut Config)) -> Flag {
    Flag::new(names, Takes::Nothing, help, Action::Switch(set))
}

const fn value(
    names: Names,
    what: &'static str,
    help: &'static str,
    set: for<'a> fn(&mut Config<'a>, Text<'a>),
) -> Flag {
    Flag::new(names, Takes::Value(what), help, Action::Store(set))
}

const fn checked(
    names: Names,
    what: &'static str,
    help: &'static str,
    set: for<'a> fn(&mut Config<'a>, Text<'a>) -> Outcome,
) -> Flag {
    Flag::new(names, Takes::Value(what), help, Action::Check(set))
}

impl Action {
    pub(super) fn apply<'a>(&self, config: &mut Config<'a>, value: Text<'a>) -> Outcome {
        match self {
            Self::Switch(set) => set(config),
            Self::Store(set) => set(config, value),
            Self::Check(set) => set(config, value)?,
            Self::ByPath { otherwise, .. } => otherwise.action.apply(config, value)?,
        }
        Ok(())
    }
}

/// A build passes an empty value where a variable is not set, and other linkers take that for none.
fn unless_empty(value: Text) -> Option<Text> {
    if value.is_empty() { None } else { Some(value) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::ByteSlice;
    use crate::cli::flag::Token;

    #[test]
    fn every_flag_parses_back_from_its_spelling() {
        for flag in FLAGS.options().chain(FLAGS.keywords) {
            let value = if matches!(flag.takes, Takes::Nothing) { "" } else { "=a b" };
            let spelled = gnu::spell(flag, value.as_bytes());
            let args = [spelled.as_bstr()];
            let parsed: Vec<_> = FLAGS.tokens(&args).collect();
            assert!(
                matches!(parsed[..], [Token::Flag(found, text)] if found.help == flag.help && text == value),
                "{args:?}"
            );
        }
    }
}
