//! The forms that many values share: lists, pairs and numbers.

use crate::base::text::{BStr, ByteSlice, Text};
use crate::cli::value::{Outcome, number};
use crate::coff::options::config::Version;

pub fn list<'a>(text: Text<'a>) -> impl Iterator<Item = Text<'a>> {
    text.split_str(",").filter(|item| !item.is_empty()).map(BStr::new)
}

/// As [`list`], but with colons too, since a compiler's `-Wl,` takes the commas.
pub fn gnu_list<'a>(text: Text<'a>) -> impl Iterator<Item = Text<'a>> {
    text.split(|byte| b",:".contains(byte)).filter(|item| !item.is_empty()).map(BStr::new)
}

pub fn numbers(text: Text) -> Outcome<Vec<u64>> {
    list(text).map(|item| number(item)).collect()
}

/// Stores a value that may have failed to parse.
pub fn store<T>(field: &mut T, value: Outcome<T>) -> Outcome {
    *field = value?;
    Ok(())
}

pub fn split<'a>(text: Text<'a>, separator: &str) -> (Text<'a>, Option<Text<'a>>) {
    match text.split_once_str(separator) {
        Some((first, rest)) => (first.into(), Some(rest.into())),
        None => (text, None),
    }
}

pub fn pair<'a>(text: Text<'a>, separator: &str) -> Outcome<(Text<'a>, Text<'a>)> {
    match split(text, separator) {
        (first, Some(second)) if !first.is_empty() && !second.is_empty() => Ok((first, second)),
        _ => Err(format!("expected two words with `{separator}` between them")),
    }
}

/// A number that must fit into `T`.
pub fn small<T: TryFrom<u64>>(text: &[u8]) -> Outcome<T> {
    T::try_from(number(text)?).map_err(|_| "the number is too large".into())
}

pub fn alignment(text: &[u8]) -> Outcome<u32> {
    let alignment: u32 = small(text)?;
    if !alignment.is_power_of_two() {
        return Err("expected a power of two".into());
    }
    Ok(alignment)
}

/// `MAJOR[.MINOR]`
pub fn version(text: Text) -> Outcome<Version> {
    let (major, minor) = split(text, ".");
    Ok((small(major)?, small(minor.unwrap_or("0".into()))?))
}
