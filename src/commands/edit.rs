//! Rewrites a user's text file in that file's own manner.

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// `new`, with the byte order mark and the line ends of `old`. The lines before the first change and after the last keep
/// their own ends, and the others get that of the first line.
pub fn in_manner_of(old: &[u8], new: &str) -> String {
    let old = String::from_utf8_lossy(old);
    let (mark, old) = match old.strip_prefix(BYTE_ORDER_MARK) {
        Some(rest) => (BYTE_ORDER_MARK, rest),
        None => ("", &*old),
    };
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.lines().collect();
    let line_end = if old.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let is_same = |(old, new): &(&&str, &&str)| old.lines().next() == Some(new);
    let before = old.iter().zip(&new).take_while(is_same).count();
    let after = old[before..].iter().rev().zip(new[before..].iter().rev()).take_while(is_same).count();

    let mut text = mark.to_owned() + &old[..before].concat();
    for line in &new[before..new.len() - after] {
        if text.len() > mark.len() && !text.ends_with('\n') {
            text += line_end;
        }
        text += line;
        text += line_end;
    }
    text + &old[old.len() - after..].concat()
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
