//! link.exe's syntax: `/name:value` or `-name:value`, in any letter case, and response files as Windows writes them.
//!
//! held's own flags keep their two dashes, since link.exe gives `/manifest` another meaning.

use std::borrow::Cow;

use super::expand::Syntax;
use super::flag::{Early, Flag, FlagHelp, Format, Takes, Token, Topic, nearest_name};
use super::gnu;
use super::response::Quoting;
use crate::base::text::{self, ByteSlice, Text};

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

/// Splits at white space, as `CommandLineToArgvW` does. The error is the line of a quote that is left open.
///
/// Quotes join. Backslashes are plain, except before a quote: there each pair gives one, and an odd one escapes it.
pub fn split(text: &[u8]) -> Result<Vec<Cow<'_, [u8]>>, usize> {
    // A `.drectve` section may be padded with zeros.
    let is_space = |byte: &u8| byte.is_ascii_whitespace() || *byte == 0;
    let mut words = Vec::new();
    let mut start = 0;
    while let Some(skipped) = text[start..].iter().position(|byte| !is_space(byte)) {
        start += skipped;
        let rest = &text[start..];
        let plain = rest.iter().position(|byte| is_space(byte) || *byte == b'"').unwrap_or(rest.len());
        if rest.get(plain) != Some(&b'"') {
            words.push(rest[..plain].into());
            start += plain;
            continue;
        }
        let (word, length) =
            unquote(rest, is_space).ok_or_else(|| 1 + text::count_line_ends(&text[..start]))?;
        words.push(word.into());
        start += length;
    }
    Ok(words)
}

/// Gives the first word, and how much of `text` it takes. `None` if a quote is left open.
fn unquote(text: &[u8], is_space: impl Fn(&u8) -> bool) -> Option<(Vec<u8>, usize)> {
    let mut word = Vec::new();
    let mut is_quoted = false;
    let mut backslashes = 0;
    let mut position = 0;
    while let Some(&byte) = text.get(position) {
        if !is_quoted && is_space(&byte) {
            break;
        }
        position += 1;
        if byte != b'"' {
            word.push(byte);
            backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
            continue;
        }
        word.truncate(word.len() - usize::div_ceil(backslashes, 2));
        if backslashes % 2 == 1 {
            word.push(b'"');
        } else if is_quoted && text.get(position) == Some(&b'"') {
            word.push(b'"');
            position += 1;
        } else {
            is_quoted = !is_quoted;
        }
        backslashes = 0;
    }
    if is_quoted { None } else { Some((word, position)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        split(text.as_bytes()).unwrap().iter().map(|word| word.to_str_lossy().into()).collect()
    }

    #[test]
    fn the_examples_of_microsofts_manual_split_as_it_says() {
        assert_eq!(words(r#""a b c" d e"#), ["a b c", "d", "e"]);
        assert_eq!(words(r#""ab\"c" "\\" d"#), ["ab\"c", "\\", "d"]);
        assert_eq!(words(r#"a\\\b d"e f"g h"#), [r"a\\\b", "de fg", "h"]);
        assert_eq!(words(r#"a\\\"b c d"#), [r#"a\"b"#, "c", "d"]);
        assert_eq!(words(r#"a\\\\"b c" d e"#), [r"a\\b c", "d", "e"]);
        assert_eq!(split(b"a\r\n\r\n\"b"), Err(3));
    }

    #[test]
    fn any_quoted_words_come_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut word = || {
                String::from_iter(
                    (0..random.usize(..6)).map(|_| random.choice([' ', '\\', '"', 'é']).unwrap()),
                )
            };
            let plain = [word(), word(), word()];
            let quote = |word: &String| {
                let double_the_end =
                    |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
                format!("\"{}\"", Vec::from_iter(word.split('"').map(double_the_end)).join("\\\""))
            };
            assert_eq!(words(&plain.each_ref().map(quote).join("\r\n")), plain);
        }
    }
}
