//! Tokens on demand. What a word may hold depends on where it stands (`a-b` is one file, but two
//! symbols), so the parser names the kind of word that it wants.

use std::fmt::Display;

use super::ast::{Location, Name};
use crate::base::diag::{Error, Result};
use crate::base::text::{self, ByteSlice, Text};

#[derive(Clone, Copy)]
pub enum Word {
    /// A symbol, a number or a keyword.
    Symbol,
    /// An output section, a region, a segment or a version.
    Label,
    /// A path or a glob.
    Pattern,
    /// A glob in a version script, where `::` joins but `:` ends.
    Export,
}

impl Word {
    fn length(self, text: &[u8]) -> usize {
        let punctuation: &[u8] = match self {
            Word::Symbol => b"_.$",
            Word::Label => b"_.$/\\~+-@",
            Word::Pattern => b"_.$/\\~+-@=[]*?!^:%",
            Word::Export => b"_.$/\\~+-@=[]*?!^",
        };
        let mut length = 0;
        loop {
            match (self, &text[length..]) {
                (Word::Export, [b':', b':', ..]) => length += 2,
                (Word::Export | Word::Label, [b'/', b'*', ..]) => return length,
                (_, [c, ..]) if c.is_ascii_alphanumeric() || !c.is_ascii() || punctuation.contains(c) => {
                    length += 1
                }
                _ => return length,
            }
        }
    }
}

/// A position in a script, always at the start of a token. Copy it to look ahead.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    rest: &'a [u8],
    pub at: Location<'a>,
}

impl<'a> Lexer<'a> {
    pub fn new(path: Text<'a>, text: Text<'a>) -> Self {
        let mut lexer = Self { rest: text, at: Location { file: path, line: 1 } };
        lexer.advance(0);
        lexer
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// Passes `length` bytes, and the spaces and comments after them.
    fn advance(&mut self, length: usize) {
        let mut rest = &self.rest[length..];
        loop {
            rest = rest.trim_start_with(char::is_whitespace);
            if rest.starts_with(b"#") {
                let line_end = rest.find_byteset("\r\n").unwrap_or(rest.len());
                rest = &rest[line_end..];
            } else if let Some(comment) = rest.strip_prefix(b"/*")
                && let Some((_, after)) = comment.split_once_str("*/")
            {
                rest = after;
            } else {
                break;
            }
        }
        self.at.line += text::count_line_ends(&self.rest[..self.rest.len() - rest.len()]);
        self.rest = rest;
    }

    pub fn sees(&self, punctuation: &str) -> bool {
        self.rest.starts_with_str(punctuation) && !self.in_open_comment()
    }

    /// Closed comments have been passed, so one that comes next is never closed.
    fn in_open_comment(&self) -> bool {
        self.rest.starts_with(b"/*")
    }

    /// Passes `punctuation` if it comes next, and gives whether it did.
    pub fn eat(&mut self, punctuation: &str) -> bool {
        let found = self.sees(punctuation);
        if found {
            self.advance(punctuation.len());
        }
        found
    }

    pub fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(format_args!("`{punctuation}`"))) }
    }

    /// The next word, which is empty if something else comes next.
    pub fn peek(&self, kind: Word) -> Name<'a> {
        if self.in_open_comment() { Name::default() } else { self.rest[..kind.length(self.rest)].into() }
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek(Word::Symbol) == keyword && self.eat(keyword)
    }

    /// Passes `keyword` only if `punctuation` follows, and that too.
    pub fn eat_pair(&mut self, keyword: &str, punctuation: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.eat_keyword(keyword) && ahead.eat(punctuation);
        if found {
            *self = ahead;
        }
        found
    }

    /// Passes the first of the signs in `table` that comes next, and gives its meaning.
    pub fn eat_sign<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        for &(sign, meaning) in table {
            if self.eat(sign) {
                return Some(meaning);
            }
        }
        None
    }

    /// Passes one of the keywords in `table` and a `(`, if they come next, and gives the keyword's meaning.
    pub fn eat_call<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        for &(keyword, meaning) in table {
            if self.eat_pair(keyword, "(") {
                return Some(meaning);
            }
        }
        None
    }

    /// A word, or any text in quotes. Unlike [`Self::name`], a miss is cheap.
    pub fn try_name(&mut self, kind: Word) -> Option<Name<'a>> {
        if let Some(quoted) = self.rest.strip_prefix(b"\"") {
            let (name, _) = quoted.split_once_str("\"")?;
            self.advance(name.len() + 2);
            return Some(name.into());
        }
        let word = self.peek(kind);
        if word.is_empty() {
            return None;
        }
        self.advance(word.len());
        Some(word)
    }

    pub fn name(&mut self, kind: Word) -> Result<Name<'a>> {
        self.try_name(kind).ok_or_else(|| self.expected("a name"))
    }

    /// What `read` reads, and then `)`.
    pub fn closed<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// Reads `(name)`.
    pub fn argument(&mut self, kind: Word) -> Result<Name<'a>> {
        self.expect("(")?;
        self.closed(|lexer| lexer.name(kind))
    }

    /// The error for finding something other than `wanted`.
    pub fn expected(&self, wanted: impl Display) -> Error {
        let word = self.peek(Word::Pattern).to_str_lossy();
        self.at.error(match self.rest.chars().next() {
            None => format!("expected {wanted}, but the text ends"),
            Some(_) if self.in_open_comment() => "unclosed comment".to_owned(),
            Some('"') if !self.rest[1..].contains(&b'"') => "this quote is never closed".to_owned(),
            Some(next) if word.is_empty() => format!("expected {wanted}, found `{}`", next.escape_debug()),
            Some(_) => format!("expected {wanted}, found `{word:.80}`"),
        })
    }
}
