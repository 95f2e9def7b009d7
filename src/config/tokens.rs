//! Pairs arguments with the flags that they name.

use super::Text;
use super::flags::{self, Flag, Takes};

pub enum Token {
    /// The value is empty if there is none.
    Flag(&'static Flag, Text),
    Input(Text),
    UnknownKeyword(Text),
    Mistake(String),
}

pub fn tokens(args: &[Text]) -> impl Iterator<Item = Token> {
    let mut args = args.iter().copied();
    std::iter::from_fn(move || {
        let arg = args.next()?;
        if !arg.starts_with('-') || arg == "-" {
            return Some(Token::Input(arg));
        }
        let mut separate_value = || args.next().ok_or_else(|| format!("{arg} needs a value"));
        let token = match arg.strip_prefix("-z") {
            Some("") => separate_value().map(keyword),
            Some(joined) => Ok(keyword(joined)),
            None => option(arg).and_then(|(flag, joined)| match (joined, flag.takes) {
                (None, Takes::Value(_)) => Ok(Token::Flag(flag, separate_value()?)),
                _ => Ok(Token::Flag(flag, joined.unwrap_or(""))),
            }),
        };
        Some(token.unwrap_or_else(Token::Mistake))
    })
}

/// The flag that `text` names among `flags`, and the value after its `=`.
fn by_name(
    mut flags: impl Iterator<Item = &'static Flag>,
    text: Text,
) -> Option<(&'static Flag, Option<Text>)> {
    let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
    let takes_it = |flag: &&Flag| value.is_none() || !matches!(flag.takes, Takes::Nothing);
    flags.find(|flag| flag.names.contains(&name) && takes_it(flag)).map(|flag| (flag, value))
}

fn keyword(text: Text) -> Token {
    match by_name(flags::KEYWORDS.iter(), text) {
        Some((flag, value)) => Token::Flag(flag, value.unwrap_or("")),
        None => Token::UnknownKeyword(text),
    }
}

fn option(arg: Text) -> Result<(&'static Flag, Option<Text>), String> {
    let (text, has_two_dashes) = arg.strip_prefix("--").map_or((&arg[1..], false), |text| (text, true));
    // As in GNU ld, `-omagic` names an output file. And `-L=dir` keeps its `=`.
    let may_be_long =
        (has_two_dashes || !text.starts_with('o')) && text.len() > 1 && text.get(1..2) != Some("=");
    let short = || {
        let (letter, joined) = text.split_at_checked(1).filter(|_| !has_two_dashes)?;
        let (flag, _) = by_name(flags::options(), letter)?;
        let joined = (!joined.is_empty()).then_some(joined);
        (joined.is_none() || !matches!(flag.takes, Takes::Nothing)).then_some((flag, joined))
    };
    may_be_long
        .then(|| by_name(flags::options(), text))
        .flatten()
        .or_else(short)
        .ok_or_else(|| unknown(arg, text))
}

fn unknown(arg: &str, text: &str) -> String {
    let name = text.split('=').next().unwrap_or(text);
    let known =
        flags::options().flat_map(|flag| flag.names).filter(|known| known.len() > 3 && name.len() < 64);
    match known.map(|known| (strsim::osa_distance(name, known), known)).min() {
        Some((0, known)) => format!("--{known} takes no value: {arg}"),
        Some((1..=2, known)) => format!("unknown option: {arg}; did you mean --{known}?"),
        _ => format!("unknown option: {arg}"),
    }
}
