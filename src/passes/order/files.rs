//! The text files that ask for an order.

use crate::base::diag::{Error, Result};
use crate::base::text::{self, BStr, ByteSlice};

/// A line of a call-graph file: `caller callee count`.
#[derive(Debug, PartialEq)]
pub struct NamedCall<'a> {
    pub from: &'a BStr,
    pub to: &'a BStr,
    pub weight: u64,
}

pub fn parse_call_graph<'a>(path: &BStr, text: &'a BStr) -> Result<Vec<NamedCall<'a>>> {
    let mut calls = Vec::new();
    for (number, line) in lines(text) {
        let mut fields = line.fields_with(char::is_whitespace).map(BStr::new);
        let [Some(from), Some(to), Some(count), None] = std::array::from_fn(|_| fields.next()) else {
            return Err(Error::bad_line(path, number, "expected a caller, a callee and a count"));
        };
        let count = count.to_str_lossy();
        let Ok(weight) = count.parse() else {
            return Err(Error::bad_line(path, number, format_args!("`{count:.80}` is not a 64-bit count")));
        };
        calls.push(NamedCall { from, to, weight });
    }
    Ok(calls)
}

/// The symbols of a symbol ordering file, one to a line. Repeats remain.
pub fn parse_symbol_order(text: &BStr) -> Vec<&BStr> {
    lines(text).map(|(_, symbol)| symbol).collect()
}

/// The lines that say something, with their numbers. A `#` inside a word is part of a name.
fn lines(text: &BStr) -> impl Iterator<Item = (usize, &BStr)> {
    (1..).zip(text::lines(text)).filter_map(|(number, line)| {
        let starts_word = |&at: &usize| at == 0 || line[at - 1].is_ascii_whitespace();
        let end = line.find_iter("#").find(starts_word).unwrap_or(line.len());
        let line = text::trim(&line[..end]);
        if line.is_empty() { None } else { Some((number, line)) }
    })
}
