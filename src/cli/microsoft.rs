//! link.exe's syntax: `/name:value` or `-name:value`, in any letter case.
//!
//! held's own flags keep their two dashes, since link.exe gives `/manifest` another meaning.

use super::expand::Syntax;
use super::flag::{Early, Flag, FlagHelp, Format, Takes, Token, Topic, nearest_name};
use super::gnu;
use super::response::Quoting;
use crate::base::text::{ByteSlice, Text};

/// As the first arguments, these choose the syntax.
pub const FLAVOR: [&str; 2] = ["-flavor", "link"];

pub struct Table<F: Format> {
    pub topics: &'static [Topic<F>],
    pub own: gnu::Table<F>,
}

impl<F: Format> Table<F> {
    fn options(&self) -> impl Iterator<Item = &'static Flag<F>> + Clone {
        self.topics.iter().flat_map(|&(_, flags)| flags)
    }

    pub fn manual(&self) -> Vec<(&'static str, Vec<FlagHelp>)> {
        let describe = |flag: &Flag<F>| flag.describe(synopsis(flag));
        self.topics.iter().map(|&(heading, flags)| (heading, flags.iter().map(describe).collect())).collect()
    }

    /// For the flags with two dashes. A name of one letter has only one, and so cannot be used here.
    pub fn manual_of_own(&self) -> Vec<(&'static str, Vec<FlagHelp>)> {
        self.own.manual_of(|name| name.len() > 1)
    }

    /// A slash also starts a path, so what follows one is an input unless it names a flag.
    pub fn token<'a>(&self, arg: Text<'a>) -> Token<'a, F> {
        if arg.starts_with(b"--") {
            return self.own.tokens(&[arg]).next().expect("one argument gives one token");
        }
        match find(self.options(), arg) {
            Some(token) => token,
            None if arg.starts_with(b"-") => Token::Mistake(self.unknown(arg)),
            None => Token::Input(arg),
        }
    }

    pub fn unknown(&self, arg: Text) -> String {
        let name = name_and_value(&arg[1..]).0.to_str_lossy().to_ascii_lowercase();
        match nearest_name(self.options(), &name) {
            Some((1..=2, known)) => format!("unknown option: {arg}; did you mean /{known}?"),
            _ => format!("unknown option: {arg}"),
        }
    }
}

/// `None` if `arg` names none of `flags`.
pub fn find<'a, F: Format>(
    mut flags: impl Iterator<Item = &'static Flag<F>>,
    arg: Text<'a>,
) -> Option<Token<'a, F>> {
    let (name, value) = name_and_value(arg.strip_prefix(b"/").or(arg.strip_prefix(b"-"))?);
    let flag =
        flags.find(|flag| flag.names.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes())))?;
    Some(match (flag.takes, value) {
        (Takes::Nothing, Some(_)) => Token::Mistake(format!("/{} takes no value: {arg}", flag.name())),
        (Takes::Value(_), None | Some([])) => Token::Mistake(format!("{arg} needs a value")),
        _ => Token::Flag(flag, value.unwrap_or_default().into()),
    })
}

fn name_and_value(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    match text.split_once_str(":") {
        Some((name, value)) => (name, Some(value)),
        None => (text, None),
    }
}

fn synopsis<F: Format>(flag: &Flag<F>) -> String {
    let spelling = |name: &&str| match flag.takes {
        Takes::Nothing => format!("/{name}"),
        Takes::Value(what) => format!("/{name}:{what}"),
        Takes::OptionalValue(what) | Takes::OptionalNumber(what) => format!("/{name}[:{what}]"),
    };
    flag.names.iter().map(spelling).collect::<Vec<_>>().join(", ")
}

impl<F: Format> Syntax for Table<F> {
    fn quoting(&self) -> Option<Quoting> {
        Some(Quoting::Windows)
    }

    fn early_flags<'a>(&self, args: &[Text<'a>]) -> Vec<(Early, Text<'a>)> {
        let own = args.iter().filter(|arg| arg.starts_with(b"--"));
        own.flat_map(|&arg| self.own.early_flags(&[arg])).collect()
    }
}
