//! Tells what it means that one word has taken another's place.

use super::class::Class;
use super::dates;
use crate::analysis::diff::lists::first_difference;

/// `mktemp` and compilers give at least this many random letters.
const SHORTEST_RANDOM: usize = 6;
/// git shortens a hash to this many digits.
const SHORTEST_HASH: usize = 7;

pub fn is_of_a_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_of_a_word(letter)).filter(|word| !word.is_empty())
}

/// `before` is the text up to `old`.
pub fn classify(before: &str, old: &str, new: &str) -> Class {
    let both = |test: &dyn Fn(&str) -> bool| test(old) && test(new);
    if old.len() == new.len() && is_temporary_name(before, old, new) {
        return Class::Random;
    }
    if both(&|word| {
        word.strip_prefix("0x").is_some_and(|digits| digits.len() >= 12 && is_hexadecimal(digits))
    }) {
        return Class::Address;
    }
    if dates::are_parts_of_dates(old, new) {
        return Class::Date;
    }
    if both(&|word| word.bytes().all(|byte| byte.is_ascii_digit())) {
        return Class::Number;
    }
    if old.len() == new.len() && old.len() >= SHORTEST_HASH && both(&is_hexadecimal) {
        return Class::Hash;
    }
    // A random part may follow a fixed one, with which it may share a letter by chance.
    let shared = old.floor_char_boundary(first_difference(old.as_bytes(), new.as_bytes()));
    let start = old.floor_char_boundary(shared.min(old.len().saturating_sub(SHORTEST_RANDOM)));
    let changes = old.bytes().zip(new.bytes()).filter(|(old, new)| old != new).count();
    let is_mostly_changed = changes >= SHORTEST_RANDOM - 2 && 2 * changes >= old.len() - start;
    if old.len() == new.len() && old.len() >= SHORTEST_RANDOM && is_mostly_changed {
        if looks_random(&old[start..]) || looks_random(&new[start..]) {
            return Class::Random;
        }
    } else if both(&|word| without_digits(word) == without_digits(old)) {
        return Class::Number;
    }
    Class::Text
}

/// These are the names of `mktemp`, Python's `tempfile`, GCC and rustc.
fn is_temporary_name(before: &str, old: &str, new: &str) -> bool {
    if old.len() >= SHORTEST_RANDOM && ["tmp.", "tmp-", "temp."].iter().any(|start| before.ends_with(start)) {
        return true;
    }
    [("tmp", 6..=10), ("cc", 6..=6), ("rustc", 6..=6), ("rmeta", 6..=6)].into_iter().any(
        |(start, lengths)| {
            old.starts_with(start) && new.starts_with(start) && lengths.contains(&(old.len() - start.len()))
        },
    )
}

fn is_hexadecimal(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn without_digits(word: &str) -> String {
    word.replace(|letter: char| letter.is_ascii_digit(), "")
}

/// People change between small letters, capitals and digits less often than chance does.
fn looks_random(word: &str) -> bool {
    let sort = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let switches = word.as_bytes().array_windows().filter(|[one, next]| sort(one) != sort(next)).count();
    switches >= 2 && 4 * switches >= word.len()
}
