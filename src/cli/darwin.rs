//! ld64's syntax: one dash, whole names, and each value in an argument of its own.
//!
//! A flag may take several values. Its row names them between commas, and its action gets them joined so. held also
//! takes `-name=value,value`, which is how a manifest records a flag as one argument.

use std::iter::Peekable;

use super::apply::Word;
use super::expand::{Syntax, is_placeholder};
use super::flag::{Early, Flag, FlagHelp, Format, Takes, Token, Topic, nearest_name};
use super::gnu;
use crate::base::arena::Arena;
use crate::base::text::{ByteSlice, Text, join};

/// As the first arguments, these choose the syntax.
pub const FLAVOR: [&str; 2] = ["-flavor", "darwin"];

/// The flags of every format that ld64 or lld has with one dash.
const SHARED: [&str; 7] = ["-demangle", "-help", "-mllvm", "-o", "-t", "-v", "-w"];

pub struct Table<F: Format> {
    pub topics: &'static [Topic<F>],
    /// The flags whose value may follow at once, as in `-lz`.
    pub joined: Topic<F>,
    /// Those with two dashes.
    pub own: gnu::Table<F>,
}

enum Found<'a, F: Format> {
    Separate(&'static Flag<F>, Vec<Text<'a>>),
    Joined(&'static Flag<F>, Text<'a>),
    Other(Token<'a, F>),
}

impl<F: Format> Table<F> {
    fn options(&self) -> impl Iterator<Item = &'static Flag<F>> {
        self.topics.iter().flat_map(|&(_, flags)| flags)
    }

    pub fn manual(&self) -> Vec<(&'static str, Vec<FlagHelp>)> {
        let rows = |&(heading, flags): &Topic<F>, gap| {
            (heading, Vec::from_iter(flags.iter().map(|flag| flag.describe(synopsis(flag, gap)))))
        };
        let mut manual = vec![rows(&self.joined, "")];
        manual.extend(self.topics.iter().map(|topic| rows(topic, " ")));
        manual
    }

    /// For the flags with two dashes.
    pub fn manual_of_own(&self) -> Vec<(&'static str, Vec<FlagHelp>)> {
        self.own.manual_of(|name| name.len() > 1 || SHARED.iter().any(|shared| shared[1..] == *name))
    }

    /// Pairs arguments with the flags that they name.
    pub fn words<'a>(&self, args: &[Text<'a>], arena: &'a Arena) -> Vec<Word<'a, F>> {
        let word = |flag: &'static Flag<F>, gap: &str, value: &[u8]| {
            let whole = arena.text(join!("-", flag.name(), gap, value));
            Word { token: Token::Flag(flag, &whole[whole.len() - value.len()..]), as_written: Some(whole) }
        };
        let mut words = Vec::new();
        for found in self.scan(args) {
            words.push(match found {
                Found::Separate(flag, values) if values.is_empty() => word(flag, "", b""),
                Found::Separate(flag, values) => word(flag, "=", &bstr::join(",", values)),
                // Without a value, the flag would take the next argument.
                Found::Joined(_, value) if value.is_empty() => continue,
                Found::Joined(flag, value) => word(flag, "", value),
                Found::Other(token) => token.into(),
            });
        }
        words
    }

    fn scan<'a>(&self, args: &[Text<'a>]) -> impl Iterator<Item = Found<'a, F>> {
        let mut args = args.iter().copied().peekable();
        std::iter::from_fn(move || {
            let arg = args.next()?;
            Some(self.find(arg, &mut args))
        })
    }

    /// What `arg` stands for. It takes its values from `rest`.
    fn find<'a>(&self, arg: Text<'a>, rest: &mut Peekable<impl Iterator<Item = Text<'a>>>) -> Found<'a, F> {
        let Some(text) = arg.strip_prefix(b"-") else { return Found::Other(Token::Input(arg)) };
        if text.starts_with(b"-") || SHARED.iter().any(|&shared| arg == shared) {
            return Found::Other(self.own.token(arg, rest));
        }
        if let Some(flag) = self.named(text) {
            return with_values(flag, arg, rest);
        }
        if let Some((name, value)) = text.split_once_str("=")
            && let Some(flag) = self.named(name)
            && value_count(flag) > 0
        {
            return Found::Separate(flag, vec![value.into()]);
        }
        for flag in self.joined.1 {
            match text.strip_prefix(flag.name().as_bytes()) {
                Some([]) => {
                    return rest
                        .next()
                        .map_or_else(|| lacks_values(arg, 1), |value| Found::Joined(flag, value));
                }
                Some(value) => return Found::Joined(flag, value.into()),
                None => {}
            }
        }
        Found::Other(Token::Mistake(match nearest_name(self.options(), &text.to_str_lossy()) {
            Some((1..=2, known)) => format!("unknown option: {arg}; did you mean -{known}?"),
            _ => format!("unknown option: {arg}"),
        }))
    }

    fn named(&self, name: &[u8]) -> Option<&'static Flag<F>> {
        self.options().find(|flag| flag.names.iter().any(|known| known.as_bytes() == name))
    }
}

fn with_values<'a, F: Format>(
    flag: &'static Flag<F>,
    arg: Text,
    rest: &mut impl Iterator<Item = Text<'a>>,
) -> Found<'a, F> {
    let count = value_count(flag);
    let values = Vec::from_iter(rest.take(count));
    if values.len() < count {
        return lacks_values(arg, count);
    }
    if let Some(value) = values.iter().rev().skip(1).find(|value| value.contains(&b',')) {
        return Found::Other(Token::Mistake(format!("{arg}: {value} must hold no comma")));
    }
    Found::Separate(flag, values)
}

fn lacks_values<'a, F: Format>(arg: Text, count: usize) -> Found<'a, F> {
    let message =
        if count == 1 { format!("{arg} needs a value") } else { format!("{arg} needs {count} values") };
    Found::Other(Token::Mistake(message))
}

fn value_count<F: Format>(flag: &Flag<F>) -> usize {
    match flag.takes {
        Takes::Value(what) => what.split(',').count(),
        _ => 0,
    }
}

/// The values of a flag that takes several.
pub fn values<const COUNT: usize>(joined: Text<'_>) -> Result<[Text<'_>; COUNT], String> {
    let values = Vec::from_iter(joined.splitn_str(COUNT, ",").map(Text::from));
    values.try_into().map_err(|_| format!("expected {COUNT} values"))
}

fn synopsis<F: Format>(flag: &Flag<F>, gap: &str) -> String {
    let names = Vec::from_iter(flag.names.iter().map(|name| format!("-{name}"))).join(", ");
    match flag.takes {
        Takes::Value(what) => format!("{names}{gap}{}", what.replace(',', " ")),
        _ => names,
    }
}

impl<F: Format> Syntax for Table<F> {
    fn names_response_file(&self, path: &[u8]) -> bool {
        !is_placeholder(path)
    }

    fn early_flags<'a>(&self, args: &[Text<'a>]) -> Vec<(Early, Text<'a>)> {
        let mut early_flags = Vec::new();
        for found in self.scan(args) {
            let (flag, value) = match found {
                Found::Separate(flag, values) => (flag, values.first().copied().unwrap_or_default()),
                Found::Joined(flag, value) | Found::Other(Token::Flag(flag, value)) => (flag, value),
                Found::Other(_) => continue,
            };
            if let Some(early) = flag.early {
                early_flags.push((early, value));
            }
        }
        early_flags
    }
}
