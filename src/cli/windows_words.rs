//! Words as Windows quotes them, in a response file or in an object's `.drectve` section.

use std::borrow::Cow;

use crate::base::text;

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
    use crate::base::text::ByteSlice;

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
