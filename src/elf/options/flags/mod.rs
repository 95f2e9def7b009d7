//! The table of flags, from which come the parser, `--help`, the man page and the completions.

mod dynamic;
mod help;
mod inputs;
mod keywords;
mod lto;
mod output;
mod passes;
mod reports;
mod symbols;

pub use help::{VERSION, help};
pub use keywords::KEYWORDS;

use super::Config;
use crate::base::text::{BString, ByteSlice, Text, join};

/// The flags that start with a dash, under their headings.
pub const SECTIONS: [(&str, &[Flag]); 8] = [
    ("Inputs", inputs::FLAGS),
    ("Output", output::FLAGS),
    ("Symbols", symbols::FLAGS),
    ("Dynamic linking", dynamic::FLAGS),
    ("Link-time optimisation", lto::FLAGS),
    ("Garbage collection, folding and ordering", passes::FLAGS),
    ("Reports and messages", reports::FLAGS),
    ("Accepted for compatibility", reports::WITHOUT_EFFECT),
];

pub fn options() -> impl Iterator<Item = &'static Flag> {
    SECTIONS.into_iter().flat_map(|(_, flags)| flags)
}

pub struct Flag {
    /// Without dashes. The first is the one that manifests use.
    pub names: &'static [&'static str],
    pub takes: Takes,
    pub help: &'static str,
    pub bearing: Bearing,
    /// Follows `-z`.
    pub is_keyword: bool,
    action: Action,
}

/// What follows a flag, with the name that `--help` gives it.
#[derive(Clone, Copy)]
pub enum Takes {
    Nothing,
    Value(&'static str),
    /// Only after `=`.
    OptionalValue(&'static str),
    /// After `=`, or as the next argument if that is a number.
    OptionalNumber(&'static str),
}

/// Whether a flag belongs in a manifest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bearing {
    Output,
    Incidental,
}

/// The error is the reason why the value is refused.
type Outcome<T = ()> = Result<T, String>;
type Names = &'static [&'static str];

enum Action {
    Switch(fn(&mut Config)),
    Store(fn(&mut Config, Text)),
    Check(fn(&mut Config, Text) -> Outcome),
}

const fn flag(names: Names, takes: Takes, help: &'static str, action: Action) -> Flag {
    Flag { names, takes, help, bearing: Bearing::Output, is_keyword: false, action }
}

const fn switch(names: Names, help: &'static str, set: fn(&mut Config)) -> Flag {
    flag(names, Takes::Nothing, help, Action::Switch(set))
}

const fn value(names: Names, what: &'static str, help: &'static str, set: fn(&mut Config, Text)) -> Flag {
    flag(names, Takes::Value(what), help, Action::Store(set))
}

const fn checked(
    names: Names,
    what: &'static str,
    help: &'static str,
    set: fn(&mut Config, Text) -> Outcome,
) -> Flag {
    flag(names, Takes::Value(what), help, Action::Check(set))
}

impl Flag {
    const fn optional(mut self) -> Self {
        if let Takes::Value(what) = self.takes {
            self.takes = Takes::OptionalValue(what);
        }
        self
    }

    const fn optional_number(mut self) -> Self {
        if let Takes::Value(what) = self.takes {
            self.takes = Takes::OptionalNumber(what);
        }
        self
    }

    /// For a flag that cannot change the output's bytes.
    const fn incidental(mut self) -> Self {
        self.bearing = Bearing::Incidental;
        self
    }

    const fn z(mut self) -> Self {
        self.is_keyword = true;
        self
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub(super) fn apply(&self, config: &mut Config, value: Text) -> Outcome {
        match self.action {
            Action::Switch(set) => set(config),
            Action::Store(set) => set(config, value),
            Action::Check(set) => set(config, value)?,
        }
        Ok(())
    }

    /// The flag and its value as one argument.
    pub(super) fn spell(&self, value: &[u8]) -> BString {
        let name = self.name();
        let (dashes, equals) = match name.len() {
            _ if self.is_keyword => ("-z", "="),
            1 if !value.is_empty() || !matches!(self.takes, Takes::Value(_)) => ("-", ""),
            _ => ("--", "="),
        };
        let has_value = !value.is_empty() || matches!(self.takes, Takes::Value(_));
        if has_value { join!(dashes, name, equals, value) } else { join!(dashes, name) }
    }
}

/// Stores the choice that `text` names.
fn choose<T: Clone>(field: &mut T, text: &[u8], choices: &[(&str, T)]) -> Outcome {
    let Some((_, choice)) = choices.iter().find(|(name, _)| name.as_bytes() == text) else {
        let names: Vec<&str> =
            choices.iter().map(|&(name, _)| name).filter(|name| !name.is_empty()).collect();
        return Err(format!("expected one of {}", names.join(", ")));
    };
    *field = choice.clone();
    Ok(())
}

fn without_hex_prefix(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"0x").or(text.strip_prefix(b"0X"))
}

fn digits(text: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(text.to_str().ok()?, radix).ok()
}

/// Decimal, or hexadecimal after `0x`.
pub fn number(text: &[u8]) -> Outcome<u64> {
    match without_hex_prefix(text) {
        Some(_) => address(text),
        None => digits(text, 10).ok_or("expected a number".into()),
    }
}

/// Always hexadecimal, as GNU ld has it.
fn address(text: &[u8]) -> Outcome<u64> {
    digits(without_hex_prefix(text).unwrap_or(text), 16).ok_or("expected a hexadecimal number".into())
}

#[cfg(test)]
mod tests {
    use super::super::tokens::{Token, tokens};
    use super::*;

    #[test]
    fn every_flag_parses_back_from_its_spelling() {
        for flag in options().chain(KEYWORDS) {
            let value = if matches!(flag.takes, Takes::Nothing) { "" } else { "=a b" };
            let args = [crate::base::text::leak(flag.spell(value.as_bytes()))];
            let parsed: Vec<_> = tokens(&args).collect();
            assert!(
                matches!(parsed[..], [Token::Flag(found, text)] if found.help == flag.help && text == value),
                "{args:?}"
            );
        }
    }
}
