//! Rewrites a user's text file in that file's own manner.

use std::borrow::Cow;

use crate::base::text::ByteSlice;
use crate::input;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// `new`, with the byte order mark and the line ends of `old`. The lines before the first change and after the last keep
/// their own ends, and the others get that of the first line.
pub fn in_manner_of(old: &[u8], new: &str) -> String {
    // The result is UTF-8, so only a mark of UTF-8 is kept. Text in that encoding is borrowed.
    let (mark, old_text) = match input::decode(old) {
        Some(Cow::Borrowed(text)) if text.len() < old.len() => (BYTE_ORDER_MARK, text),
        _ => ("", old),
    };
    let old_text = old_text.to_str_lossy();
    let old_lines: Vec<&str> = old_text.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.lines().collect();
    let uses_crlf = old_lines.first().is_some_and(|line| line.ends_with("\r\n"));
    let line_end = if uses_crlf { "\r\n" } else { "\n" };
    let leading = count_same(old_lines.iter(), new_lines.iter());
    let trailing = count_same(old_lines[leading..].iter().rev(), new_lines[leading..].iter().rev());

    let mut text = old_lines[..leading].concat();
    for line in &new_lines[leading..new_lines.len() - trailing] {
        // The last of the old lines may have had no end.
        if !text.is_empty() && !text.ends_with('\n') {
            text += line_end;
        }
        text += line;
        text += line_end;
    }
    text += &old_lines[old_lines.len() - trailing..].concat();
    format!("{mark}{text}")
}

/// How many of the first lines are the same. Only the old ones have their ends.
fn count_same<'a>(old: impl Iterator<Item = &'a &'a str>, new: impl Iterator<Item = &'a &'a str>) -> usize {
    old.zip(new).take_while(|(old, new)| old.lines().next() == Some(new)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_has_the_new_lines_and_an_insertion_keeps_every_old_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let lines = Vec::from_iter((0..random.usize(..6)).map(|_| ["a", "b", "c"][random.usize(..3)]));
            let ended = Vec::from_iter(
                lines.iter().map(|line| format!("{line}{}", ["\n", "\r\n"][random.usize(..2)])),
            );
            let mark = ["", BYTE_ORDER_MARK][random.usize(..2)];
            let old = mark.to_owned() + &ended.concat();
            let mut new = lines.clone();
            new.insert(random.usize(..=lines.len()), "new");
            let new_text = new.join("\n") + "\n";

            let result = in_manner_of(old.as_bytes(), &new_text);
            let inserted =
                if ended.first().is_some_and(|line| line.contains('\r')) { "new\r\n" } else { "new\n" };
            assert_eq!(result.replace(inserted, ""), old);
            let unended = in_manner_of(old.trim_end().as_bytes(), &new_text);
            for result in [result, unended] {
                assert_eq!(Vec::from_iter(result.strip_prefix(mark).unwrap().lines()), new);
            }
        }
    }
}
