//! GNU ld's syntax: long flags with one dash or two, letters with joined values, and `-z` keywords.

use std::iter::Peekable;

use super::common_flags;
use super::expand::Syntax;
use super::flag::{Early, Flag, FlagHelp, Format, Takes, Token, Topic, nearest_name};
use crate::base::text::{BString, ByteSlice, Text, join};

pub struct Table<F: Format> {
    /// The format's own flags that start with a dash. Every table also has those of `common_flags`.
    pub topics: &'static [Topic<F>],
    pub keywords: &'static [Flag<F>],
}

/// A flag, and the value that was in the same argument.
type Found<'a, F> = (&'static Flag<F>, Option<Text<'a>>);

impl<F: Format> Table<F> {
    fn dashed_topics(&self) -> impl Iterator<Item = &'static Topic<F>> {
        common_flags::topics().iter().chain(self.topics)
    }

    fn options(&self) -> impl Iterator<Item = &'static Flag<F>> {
        self.dashed_topics().flat_map(|&(_, flags)| flags)
    }

    pub fn manual(&self) -> Vec<(&'static str, Vec<FlagHelp>)> {
        self.manual_of(|_| true)
    }

    /// Shows only the names that pass `is_shown`, and the flags that have one.
    pub fn manual_of(&self, is_shown: impl Fn(&str) -> bool) -> Vec<(&'static str, Vec<FlagHelp>)> {
        let mut topics = Vec::from_iter(self.dashed_topics().copied());
        if !self.keywords.is_empty() {
            topics.push(("Keywords", self.keywords));
        }
        let mut manual = Vec::new();
        for (heading, flags) in topics {
            let mut rows = Vec::new();
            for flag in flags {
                let shown = flag.names.iter().filter(|name| is_shown(name));
                let spellings = Vec::from_iter(shown.map(|name| synopsis(flag, name)));
                if !spellings.is_empty() {
                    rows.push(flag.describe(spellings.join(", ")));
                }
            }
            manual.push((heading, rows));
        }
        manual
    }

    /// Fails if a flag is hidden by another of its name.
    #[cfg(test)]
    pub fn assert_each_flag_is_found(&self) {
        for flag in self.options().chain(self.keywords) {
            let value = if matches!(flag.takes, Takes::Nothing) { "" } else { "=a b" };
            let spelled = spell(flag, value.as_bytes());
            let parsed = Vec::from_iter(self.tokens(&[spelled.as_bstr()]));
            let is_found =
                matches!(parsed[..], [Token::Flag(found, text)] if found.help == flag.help && text == value);
            assert!(is_found, "{spelled}");
        }
    }

    /// Pairs arguments with the flags that they name.
    pub fn tokens<'a>(&self, args: &[Text<'a>]) -> impl Iterator<Item = Token<'a, F>> {
        let mut args = args.iter().copied().peekable();
        std::iter::from_fn(move || {
            let arg = args.next()?;
            Some(self.token(arg, &mut args))
        })
    }

    /// What `arg` stands for. If its value is the next argument, this takes that from `rest`.
    pub fn token<'a>(
        &self,
        arg: Text<'a>,
        rest: &mut Peekable<impl Iterator<Item = Text<'a>>>,
    ) -> Token<'a, F> {
        if !arg.starts_with(b"-") || arg == "-" {
            return Token::Input(arg);
        }
        let lacks_value = || Token::Mistake(format!("{arg} needs a value"));
        if arg == "-z" {
            let Some(keyword) = rest.next() else { return lacks_value() };
            return self.keyword(keyword);
        }
        if let Some(joined) = arg.strip_prefix(b"-z") {
            return self.keyword(joined.into());
        }
        let Some((flag, joined)) = self.option(arg) else {
            return Token::Mistake(self.unknown(arg));
        };
        if let Some(value) = joined {
            return Token::Flag(flag, value);
        }
        match flag.takes {
            Takes::Value(_) => match rest.next() {
                Some(value) => Token::Flag(flag, value),
                None => lacks_value(),
            },
            Takes::OptionalNumber(_) => {
                Token::Flag(flag, rest.next_if(|next| is_number(next)).unwrap_or_default())
            }
            Takes::Nothing | Takes::OptionalValue(_) => Token::Flag(flag, Text::default()),
        }
    }

    fn keyword<'a>(&self, text: Text<'a>) -> Token<'a, F> {
        match by_name(self.keywords.iter(), text) {
            Some((flag, value)) => Token::Flag(flag, value.unwrap_or_default()),
            None => Token::UnknownKeyword(text),
        }
    }

    fn option<'a>(&self, arg: Text<'a>) -> Option<Found<'a, F>> {
        let has_two_dashes = arg.starts_with(b"--");
        let text = without_dashes(arg);
        // As in GNU ld, `-omagic` names an output file. And `-L=dir` keeps its `=`.
        let may_be_long = (has_two_dashes || !text.starts_with(b"o")) && text.len() > 1 && text[1] != b'=';
        if may_be_long && let Some(found) = by_name(self.options(), text) {
            return Some(found);
        }
        if has_two_dashes {
            return None;
        }
        let (letter, joined) = text.split_at_checked(1)?;
        let (flag, _) = by_name(self.options(), letter)?;
        if joined.is_empty() {
            return Some((flag, None));
        }
        match flag.takes {
            Takes::Nothing => None,
            _ => Some((flag, Some(joined.into()))),
        }
    }

    /// The message for an argument that names no flag.
    fn unknown(&self, arg: Text) -> String {
        let text = without_dashes(arg).to_str_lossy();
        let name = text.split('=').next().unwrap_or(&text);
        match nearest_name(self.options(), name) {
            Some((0, known)) => format!("--{known} takes no value: {arg}"),
            Some((1..=2, known)) => format!("unknown option: {arg}; did you mean --{known}?"),
            _ => format!("unknown option: {arg}"),
        }
    }
}

impl<F: Format> Syntax for Table<F> {
    fn early_flags<'a>(&self, args: &[Text<'a>]) -> Vec<(Early, Text<'a>)> {
        let mut early_flags = Vec::new();
        for token in self.tokens(args) {
            if let Token::Flag(flag, value) = token
                && let Some(early) = flag.early
            {
                early_flags.push((early, value));
            }
        }
        early_flags
    }
}

fn without_dashes(arg: &[u8]) -> &[u8] {
    arg.strip_prefix(b"--").unwrap_or(&arg[1..])
}

fn is_number(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

fn by_name<F: Format>(
    mut flags: impl Iterator<Item = &'static Flag<F>>,
    text: &[u8],
) -> Option<Found<'_, F>> {
    let (name, value) = match text.split_once_str("=") {
        Some((name, value)) => (name, Some(value.into())),
        None => (text, None),
    };
    let is_named = |flag: &Flag<F>| flag.names.iter().any(|known| known.as_bytes() == name);
    let takes_value = |flag: &Flag<F>| value.is_none() || !matches!(flag.takes, Takes::Nothing);
    let flag = flags.find(|flag| is_named(flag) && takes_value(flag))?;
    Some((flag, value))
}

/// The flag and its value as one argument.
pub fn spell<F: Format>(flag: &Flag<F>, value: &[u8]) -> BString {
    let name = flag.name();
    let needs_value = matches!(flag.takes, Takes::Value(_));
    // An empty value cannot be joined to a single letter, which would take the next argument instead.
    let (dashes, equals) = if flag.is_keyword {
        ("-z", "=")
    } else if name.len() == 1 && !(needs_value && value.is_empty()) {
        ("-", "")
    } else {
        ("--", "=")
    };
    if needs_value || !value.is_empty() { join!(dashes, name, equals, value) } else { join!(dashes, name) }
}

/// One of its spellings, such as `--soname=NAME` or `-h NAME`.
fn synopsis<F: Format>(flag: &Flag<F>, name: &str) -> String {
    let (dashes, equals) = if flag.is_keyword {
        ("-z ", "=")
    } else if name.len() == 1 {
        ("-", " ")
    } else {
        ("--", "=")
    };
    match flag.takes {
        Takes::Nothing => format!("{dashes}{name}"),
        Takes::Value(what) => format!("{dashes}{name}{equals}{what}"),
        Takes::OptionalValue(what) | Takes::OptionalNumber(what) => format!("{dashes}{name}[={what}]"),
    }
}
