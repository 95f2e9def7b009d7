//! Pairs arguments with the flags that they name.

use super::flags::{self, Flag, Takes};
use crate::base::text::{ByteSlice, Text};

pub enum Token {
    /// The value is empty if there is none.
    Flag(&'static Flag, Text),
    Input(Text),
    UnknownKeyword(Text),
    Mistake(String),
}

pub fn tokens(args: &[Text]) -> impl Iterator<Item = Token> {
    let mut args = args.iter().copied().peekable();
    std::iter::from_fn(move || {
        let arg = args.next()?;
        if !arg.starts_with(b"-") || arg == "-" {
            return Some(Token::Input(arg));
        }
        let lacks_value = || format!("{arg} needs a value");
        let token = match arg.strip_prefix(b"-z") {
            Some(b"") => args.next().map(keyword).ok_or_else(lacks_value),
            Some(joined) => Ok(keyword(joined.into())),
            None => option(arg).and_then(|(flag, joined)| {
                let value = match (joined, flag.takes) {
                    (Some(value), _) => value,
                    (None, Takes::Value(_)) => args.next().ok_or_else(lacks_value)?,
                    (None, Takes::OptionalNumber(_)) => {
                        args.next_if(|next| is_number(next)).unwrap_or_default()
                    }
                    (None, _) => Text::default(),
                };
                Ok(Token::Flag(flag, value))
            }),
        };
        Some(token.unwrap_or_else(Token::Mistake))
    })
}

fn is_number(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// The flag that `text` names among `flags`, and the value after its `=`.
fn by_name(
    mut flags: impl Iterator<Item = &'static Flag>,
    text: &'static [u8],
) -> Option<(&'static Flag, Option<Text>)> {
    let (name, value) = match text.split_once_str("=") {
        Some((name, value)) => (name, Some(value.into())),
        None => (text, None),
    };
    let is_named = |flag: &Flag| flag.names.iter().any(|known| known.as_bytes() == name);
    let takes_it = |flag: &Flag| value.is_none() || !matches!(flag.takes, Takes::Nothing);
    flags.find(|flag| is_named(flag) && takes_it(flag)).map(|flag| (flag, value))
}

fn keyword(text: Text) -> Token {
    match by_name(flags::KEYWORDS.iter(), text) {
        Some((flag, value)) => Token::Flag(flag, value.unwrap_or_default()),
        None => Token::UnknownKeyword(text),
    }
}

fn option(arg: Text) -> Result<(&'static Flag, Option<Text>), String> {
    let has_two_dashes = arg.starts_with(b"--");
    let text: &[u8] = &arg[1 + usize::from(has_two_dashes)..];
    // As in GNU ld, `-omagic` names an output file. And `-L=dir` keeps its `=`.
    let may_be_long = (has_two_dashes || !text.starts_with(b"o")) && text.len() > 1 && text[1] != b'=';
    let short = || {
        let (letter, joined) = text.split_at_checked(1).filter(|_| !has_two_dashes)?;
        let (flag, _) = by_name(flags::options(), letter)?;
        let joined = (!joined.is_empty()).then_some(joined.into());
        (joined.is_none() || !matches!(flag.takes, Takes::Nothing)).then_some((flag, joined))
    };
    let long = may_be_long.then(|| by_name(flags::options(), text)).flatten();
    long.or_else(short).ok_or_else(|| unknown(arg, &text.to_str_lossy()))
}

fn unknown(arg: Text, text: &str) -> String {
    let name = text.split('=').next().unwrap_or(text);
    let known =
        flags::options().flat_map(|flag| flag.names).filter(|known| known.len() > 3 && name.len() < 64);
    match known.map(|known| (strsim::osa_distance(name, known), known)).min() {
        Some((0, known)) => format!("--{known} takes no value: {arg}"),
        Some((1..=2, known)) => format!("unknown option: {arg}; did you mean --{known}?"),
        _ => format!("unknown option: {arg}"),
    }
}
