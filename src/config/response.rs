//! The syntax of response files, as GNU tools read them.

use crate::diag::{Error, Result};

/// Splits `text` at white space. Quotes join, even inside a word, and a backslash escapes.
pub fn split_response(path: &str, text: &str) -> Result<Vec<String>> {
    if text.contains('\0') {
        return Err(Error::bad_file(path, "not a response file: it holds a NUL byte"));
    }
    let (mut words, mut rest) = (Vec::new(), text.trim_ascii_start());
    while !rest.is_empty() {
        let Some((word, after)) = first_word(rest) else {
            let line = 1 + text[..text.len() - rest.len()].matches('\n').count();
            return Err(Error::bad_line(path, line, "a quote or a backslash is left open"));
        };
        words.extend(word);
        rest = after.trim_ascii_start();
    }
    Ok(words)
}

/// Gives the word, unless there is only a continued line, and the text after it.
fn first_word(mut text: &str) -> Option<(Option<String>, &str)> {
    let (mut word, mut quote, mut was_quoted) = (String::new(), None, false);
    loop {
        let is_special = |byte| matches!(byte, b'\\' | b'"' | b'\'') || u8::is_ascii_whitespace(&byte);
        let (plain, rest) = text.split_at(text.bytes().position(is_special).unwrap_or(text.len()));
        word.push_str(plain);
        let mut chars = rest.chars();
        match (chars.next(), quote) {
            (None, Some(_)) => return None,
            (Some('\\'), _) => match chars.next()? {
                '\r' if chars.as_str().starts_with('\n') => drop(chars.next()),
                '\n' => {}
                escaped => word.push(escaped),
            },
            (Some(mark @ ('"' | '\'')), None) => (quote, was_quoted) = (Some(mark), true),
            (Some(mark), Some(open)) if mark == open => quote = None,
            (Some(quoted), Some(_)) => word.push(quoted),
            (_, None) => return Some(((was_quoted || !word.is_empty()).then_some(word), rest)),
        }
        text = chars.as_str();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_join_and_backslashes_escape() {
        let words = split_response("f", "a\r\n\r\n 'b c' d\"e 'f\"g h\\ i '' \\\r\n j").unwrap();
        assert_eq!(words, ["a", "b c", "de 'fg", "h i", "", "j"]);
        assert_eq!(
            split_response("f", "a\nb'c").unwrap_err().to_string(),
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
            assert_eq!(split_response("f", &quoted.join("\r\n")).unwrap(), words);
        }
    }
}
