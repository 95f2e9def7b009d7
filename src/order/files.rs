//! The text files that ask for an order.

use crate::diag::{Error, Result};

/// A line of a call-graph file: `caller callee count`.
#[derive(Debug, PartialEq)]
pub struct NamedCall<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub weight: u64,
}

pub fn parse_call_graph<'a>(path: &str, text: &'a str) -> Result<Vec<NamedCall<'a>>> {
    let call = |(number, line): (usize, &'a str)| {
        let mut fields = line.split_whitespace();
        let [Some(from), Some(to), Some(count), None] = std::array::from_fn(|_| fields.next()) else {
            return Err(Error::bad_line(path, number, "expected a caller, a callee and a count"));
        };
        let bad_count =
            |_| Error::bad_line(path, number, format_args!("`{count:.80}` is not a 64-bit count"));
        Ok(NamedCall { from, to, weight: count.parse().map_err(bad_count)? })
    };
    lines(text).map(call).collect()
}

/// The symbols of a symbol ordering file, one to a line. Repeats remain.
pub fn parse_symbol_order(text: &str) -> Vec<&str> {
    lines(text).map(|(_, symbol)| symbol).collect()
}

/// The lines that say something, with their numbers. A `#` inside a word is part of a name.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r'))).filter_map(|(number, line)| {
        let starts_word = |&at: &usize| at == 0 || line[..at].ends_with(char::is_whitespace);
        let end = line.match_indices('#').map(|(at, _)| at).find(starts_word).unwrap_or(line.len());
        Some((number, line[..end].trim())).filter(|(_, line)| !line.is_empty())
    })
}
