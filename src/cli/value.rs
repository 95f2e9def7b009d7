//! The values of flags.

use std::num::NonZeroUsize;

use crate::base::text::{ByteSlice, Text};

/// The error is the reason why the value is refused.
pub type Outcome<T = ()> = Result<T, String>;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Link,
    /// Prints the version, and links if there are inputs.
    VersionAndLink,
    Version,
    Help,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Icf {
    #[default]
    None,
    Safe,
    All,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum CallGraphSort {
    None,
    #[default]
    C3,
    CacheDirected,
}

const MOST_THREADS: u64 = 1024;

/// The one of `choices` that `text` names.
pub fn choice<T: Clone>(text: &[u8], choices: &[(&str, T)]) -> Outcome<T> {
    if let Some((_, choice)) = choices.iter().find(|(name, _)| name.as_bytes() == text) {
        return Ok(choice.clone());
    }
    let names: Vec<&str> = choices.iter().map(|&(name, _)| name).filter(|name| !name.is_empty()).collect();
    Err(format!("expected one of {}", names.join(", ")))
}

/// Stores that [`choice`] in `field`.
pub fn choose<T: Clone>(field: &mut T, text: &[u8], choices: &[(&str, T)]) -> Outcome {
    *field = choice(text, choices)?;
    Ok(())
}

/// A build passes an empty value where a variable is not set, and other linkers take that for none.
pub fn unless_empty(value: Text) -> Option<Text> {
    if value.is_empty() { None } else { Some(value) }
}

pub fn without_hex_prefix(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"0x").or(text.strip_prefix(b"0X"))
}

fn digits(text: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(text.to_str().ok()?, radix).ok()
}

/// Decimal, or hexadecimal after `0x`.
pub fn number(text: &[u8]) -> Outcome<u64> {
    match without_hex_prefix(text) {
        Some(_) => address(text),
        None => digits(text, 10).ok_or("expected a number".into()),
    }
}

/// An address is always hexadecimal, as GNU ld has it.
pub fn address(text: &[u8]) -> Outcome<u64> {
    digits(without_hex_prefix(text).unwrap_or(text), 16).ok_or("expected a hexadecimal number".into())
}

/// `None` stands for as many as the machine allows.
pub fn thread_count(text: &[u8]) -> Outcome<Option<NonZeroUsize>> {
    if text.is_empty() {
        return Ok(None);
    }
    match NonZeroUsize::new(number(text)?.min(MOST_THREADS) as usize) {
        Some(count) => Ok(Some(count)),
        None => Err("expected at least 1".into()),
    }
}
