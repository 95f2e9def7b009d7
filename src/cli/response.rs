//! The two ways to quote the words of a response file.

use super::value::{Outcome, choice};
use super::windows_words;
use crate::base::diag::{Error, Result};
use crate::base::text::{self, BStr, BString, ByteSlice};

#[derive(Clone, Copy)]
pub enum Quoting {
    /// As GNU tools read them.
    Posix,
    Windows,
}

impl Quoting {
    pub fn named(style: &[u8]) -> Outcome<Self> {
        choice(style, &[("windows", Self::Windows), ("posix", Self::Posix)])
    }

    pub fn split(self, path: &BStr, text: &[u8]) -> Result<Vec<BString>> {
        match self {
            Self::Posix => split_as_posix(path, text),
            Self::Windows => split_as_windows(path, text),
        }
    }
}

fn split_as_windows(path: &BStr, text: &[u8]) -> Result<Vec<BString>> {
    let words = windows_words::split(text).map_err(|line| left_open(path, text, line, "a quote"))?;
    Ok(words.into_iter().map(|word| word.into_owned().into()).collect())
}

/// Splits `text` at white space. Quotes join, even inside a word, and a backslash escapes.
fn split_as_posix(path: &BStr, text: &[u8]) -> Result<Vec<BString>> {
    let mut words = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let Some((word, after)) = first_word(rest) else {
            let line = 1 + text::count_line_ends(&text[..text.len() - rest.len()]);
            return Err(left_open(path, text, line, "a quote or a backslash"));
        };
        words.extend(word);
        rest = after.trim_ascii_start();
    }
    Ok(words)
}

fn left_open(path: &BStr, text: &[u8], line: usize, what: &str) -> Error {
    let hint = if text.contains_str("\\\"") { "; a `\\` before a quote escapes it" } else { "" };
    Error::bad_line(path, line, format!("{what} is left open{hint}"))
}

/// Gives the word, unless there is only a continued line, and the text after it.
/// `None` if a quote or a backslash is left open.
fn first_word(mut text: &[u8]) -> Option<(Option<BString>, &[u8])> {
    let is_special = |byte: &u8| matches!(byte, b'\\' | b'"' | b'\'') || byte.is_ascii_whitespace();
    let mut word = BString::default();
    let mut quote = None;
    let mut was_quoted = false;
    loop {
        let (plain, rest) = text.split_at(text.iter().position(is_special).unwrap_or(text.len()));
        word.extend_from_slice(plain);
        text = match (rest, quote) {
            ([], Some(_)) | ([b'\\'], _) => return None,
            ([b'\\', b'\r', b'\n', after @ ..] | [b'\\', b'\r' | b'\n', after @ ..], _) => after,
            ([b'\\', escaped, after @ ..], _) => {
                word.push(*escaped);
                after
            }
            ([mark @ (b'"' | b'\''), after @ ..], None) => {
                quote = Some(*mark);
                was_quoted = true;
                after
            }
            ([mark, after @ ..], Some(open)) if *mark == open => {
                quote = None;
                after
            }
            ([quoted, after @ ..], Some(_)) => {
                word.push(*quoted);
                after
            }
            (_, None) if word.is_empty() && !was_quoted => return Some((None, rest)),
            (_, None) => return Some((Some(word), rest)),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_join_and_backslashes_escape() {
        let words = split_as_posix("f".into(), b"a\r\n\r\n 'b c' d\"e 'f\"g h\\ i '' \\\r\n j").unwrap();
        assert_eq!(words, ["a", "b c", "de 'fg", "h i", "", "j"]);
        assert_eq!(
            split_as_posix("f".into(), b"a\rb'c").unwrap_err().to_string(),
            "f:2: a quote or a backslash is left open"
        );
    }

    #[test]
    fn any_quoted_words_come_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut word = || {
                (0..random.usize(..6))
                    .map(|_| random.choice([' ', '\n', '\\', '"', '\'', 'é']).unwrap())
                    .collect()
            };
            let words: [String; 3] = [word(), word(), word()];
            let quoted = words
                .each_ref()
                .map(|word| format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"")));
            assert_eq!(split_as_posix("f".into(), quoted.join("\r\n").as_bytes()).unwrap(), words);
        }
    }
}
