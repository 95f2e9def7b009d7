//! The syntax of response files, as GNU tools read them.

use crate::base::diag::{Error, Result};
use crate::base::sys::paths::BACKSLASH_SEPARATES;
use crate::base::text::{self, BStr, BString};

/// Splits `text` at white space. Quotes join, even inside a word, and a backslash escapes.
pub fn split_response(path: &BStr, text: &[u8]) -> Result<Vec<BString>> {
    let mut words = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let Some((word, after)) = first_word(rest) else {
            let line = 1 + text::count_line_ends(&text[..text.len() - rest.len()]);
            return Err(Error::bad_line(path, line, "a quote or a backslash is left open"));
        };
        let written = BStr::new(&rest[..rest.len() - after.len()]);
        if BACKSLASH_SEPARATES && is_ambiguous(written) {
            let cure = "write `/` for a separator, or quotes in place of an escape";
            return Err(Error::bad_file(
                path,
                format!("the `\\` in {written} could mean two things; {cure}"),
            ));
        }
        words.extend(word);
        rest = after.trim_ascii_start();
    }
    Ok(words)
}

/// Gives the word, unless there is only a continued line, and the text after it.
/// `None` if a quote or a backslash is left open.
fn first_word(text: &[u8]) -> Option<(Option<BString>, &[u8])> {
    let (word, rest) = read_word(text, false)?;
    if BACKSLASH_SEPARATES && has_a_separator(&text[..text.len() - rest.len()]) {
        return read_word(text, true);
    }
    Some((word, rest))
}

/// The bytes that follow a backslash.
fn escaped_bytes(written: &[u8]) -> impl Iterator<Item = u8> {
    let mut bytes = written.iter().copied();
    std::iter::from_fn(move || bytes.find(|&byte| byte == b'\\').and_then(|_| bytes.next()))
}

/// No tool escapes the first byte of a plain name, so a backslash before one shows a path that Windows has spelled.
fn has_a_separator(written: &[u8]) -> bool {
    escaped_bytes(written)
        .any(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte) || !byte.is_ascii())
}

/// `a\(b)` may be a path or an escape, and a wrong guess would write another file or other bytes than were meant.
fn is_ambiguous(written: &[u8]) -> bool {
    let is_usual = |byte: u8| byte.is_ascii_whitespace() || br#"\"'$"#.contains(&byte);
    // In `-Llib\ -lf`, the backslash may end a folder, and the flag after it would be lost.
    let joins_a_flag = written.windows(4).any(|bytes| {
        matches!(bytes, [b'\\', b' ' | b'\t', b'-', next] if next.is_ascii_alphabetic() || *next == b'-')
    });
    joins_a_flag || (!has_a_separator(written) && !escaped_bytes(written).all(is_usual))
}

/// In a path of Windows', a backslash escapes only white space and quotes.
fn read_word(mut text: &[u8], is_windows_path: bool) -> Option<(Option<BString>, &[u8])> {
    let is_special = |byte: &u8| matches!(byte, b'\\' | b'"' | b'\'') || byte.is_ascii_whitespace();
    let mut word = BString::default();
    let mut quote = None;
    let mut was_quoted = false;
    loop {
        let (plain, rest) = text.split_at(text.iter().position(is_special).unwrap_or(text.len()));
        word.extend_from_slice(plain);
        text = match (rest, quote) {
            // On Windows, a folder's name may end a line.
            ([b'\\'] | [b'\\', b'\r' | b'\n', ..], None) if BACKSLASH_SEPARATES && !word.is_empty() => {
                word.push(b'\\');
                &rest[1..]
            }
            ([], Some(_)) | ([b'\\'], _) => return None,
            ([b'\\', b'\r', b'\n', after @ ..] | [b'\\', b'\r' | b'\n', after @ ..], _) => after,
            ([b'\\', escaped, after @ ..], _) => {
                if is_windows_path && !escaped.is_ascii_whitespace() && !b"\"'".contains(escaped) {
                    word.push(b'\\');
                }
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
        let words = split_response("f".into(), b"a\r\n\r\n 'b c' d\"e 'f\"g h\\ i '' \\\r\n j").unwrap();
        assert_eq!(words, ["a", "b c", "de 'fg", "h i", "", "j"]);
        assert_eq!(
            split_response("f".into(), b"a\rb'c").unwrap_err().to_string(),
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
            assert_eq!(split_response("f".into(), quoted.join("\r\n").as_bytes()).unwrap(), words);
        }
    }
}
