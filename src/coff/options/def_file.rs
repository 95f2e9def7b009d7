//! Module-definition (`.def`) files: a DLL's name and exports, and a few settings of its headers.
//!
//! ```text
//! LIBRARY greeting
//! EXPORTS
//!   hello @1            ; a comment
//!   count DATA
//!   sleep = kernel32.Sleep
//! ```

use std::iter::Peekable;

use super::config::{Config, Export, MemorySize};
use super::values;
use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::sys::paths;
use crate::base::text::{self, BStr, Text, join};
use crate::cli::value::{Outcome, number};
use crate::input::Files;

const STATEMENTS: [&str; 10] = [
    "DESCRIPTION",
    "EXCLUDE_SYMBOLS",
    "EXPORTS",
    "HEAPSIZE",
    "IMPORTS",
    "LIBRARY",
    "NAME",
    "SECTIONS",
    "STACKSIZE",
    "VERSION",
];

#[derive(Clone, Copy)]
struct Token<'a> {
    text: Text<'a>,
    is_quoted: bool,
    line: usize,
}

impl Token<'_> {
    fn is(&self, word: &str) -> bool {
        !self.is_quoted && self.text == word
    }

    fn is_name(&self) -> bool {
        !["=", "==", ","].iter().chain(&STATEMENTS).any(|word| self.is(word))
    }
}

/// Reads the `.def` files that the command line names.
pub fn read_all<'a>(config: &mut Config<'a>, input_files: &mut Files<'a>) -> Result<()> {
    let arena = input_files.arena;
    for path in Set::from_iter(config.inputs.def_files.iter().copied()) {
        let text = input_files.read_text(path, "/def")?;
        apply(config, path, text)?;
    }
    if let Some(name) = config.exports.image_name.map(|name| paths::file_name(name)) {
        let extension = if config.image.is_dll { ".dll" } else { ".exe" };
        config.exports.image_name =
            Some(if name.contains(&b'.') { name } else { arena.text(join!(name, extension)) });
    }
    Ok(())
}

/// Flags win over the file's name and base, as in lld.
fn apply<'a>(config: &mut Config<'a>, path: &BStr, text: Text<'a>) -> Result<()> {
    let mut parser = Parser { tokens: tokens(path, text)?.into_iter().peekable(), line: 1 };
    while let Some(keyword) = parser.next_if(|_| true) {
        parser.statement(config, keyword).map_err(|cause| Error::bad_line(path, parser.line, cause))?;
    }
    Ok(())
}

fn tokens<'a>(path: &BStr, text: Text<'a>) -> Result<Vec<Token<'a>>> {
    let mut tokens = Vec::new();
    // Old editors end a file with Ctrl-Z.
    let text = text.strip_suffix(b"\x1a").unwrap_or(text);
    for (line, mut rest) in (1..).zip(text::lines(text)) {
        loop {
            rest = text::trim(rest);
            let (word, length) = match rest {
                [] | [b';', ..] => break,
                [quote @ (b'"' | b'\''), after @ ..] => {
                    let length = memchr::memchr(*quote, after);
                    let length = length.ok_or_else(|| Error::bad_line(path, line, "a quote is left open"))?;
                    (&after[..length], length + 2)
                }
                [b'=', b'=', ..] => (&rest[..2], 2),
                [b'=' | b',', ..] => (&rest[..1], 1),
                _ => {
                    let ends_word = |byte: &u8| byte.is_ascii_whitespace() || b"=,;".contains(byte);
                    let length = rest.iter().position(ends_word).unwrap_or(rest.len());
                    (&rest[..length], length)
                }
            };
            tokens.push(Token { text: word.into(), is_quoted: length > word.len(), line });
            rest = &rest[length..];
        }
    }
    Ok(tokens)
}

struct Parser<'a> {
    tokens: Peekable<std::vec::IntoIter<Token<'a>>>,
    line: usize,
}

impl<'a> Parser<'a> {
    fn next_if(&mut self, is_wanted: impl FnOnce(&Token) -> bool) -> Option<Token<'a>> {
        let token = self.tokens.next_if(is_wanted)?;
        self.line = token.line;
        Some(token)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.next_if(|token| token.is(word)).is_some()
    }

    /// GNU ld also takes an export's attributes in lower case. At the start of a line, such a word is a name.
    fn eat_attribute(&mut self, word: &str) -> bool {
        let line = self.line;
        let lower_case = word.to_ascii_lowercase();
        self.next_if(|token| token.is(word) || (token.line == line && token.is(&lower_case))).is_some()
    }

    fn section(&mut self, config: &mut Config<'a>) -> Outcome {
        const ATTRIBUTES: [(&str, u8); 4] =
            [("EXECUTE", b'e'), ("READ", b'r'), ("SHARED", b's'), ("WRITE", b'w')];
        let name = self.name()?;
        let mut letters = Vec::new();
        while let Some(&(_, letter)) = ATTRIBUTES.iter().find(|(word, _)| self.eat_attribute(word)) {
            letters.push(letter);
            self.eat(",");
        }
        if letters.is_empty() {
            return Err(format!("expected EXECUTE, READ, SHARED or WRITE after {name}"));
        }
        config.image.section_attributes.insert(name, values::section_attributes(&letters)?);
        Ok(())
    }

    fn name(&mut self) -> Outcome<Text<'a>> {
        let token = self.next_if(|token| token.is_name() && !token.text.is_empty());
        token.map(|token| token.text).ok_or("expected a name or a number".into())
    }

    fn statement(&mut self, config: &mut Config<'a>, keyword: Token) -> Outcome {
        match &**keyword.text {
            b"EXPORTS" => {
                while self.tokens.peek().is_some_and(Token::is_name) {
                    config.exports.list.push(self.export()?);
                }
            }
            b"LIBRARY" | b"NAME" => {
                let name = self.next_if(|token| token.is_name() && !token.is("BASE"));
                if config.exports.image_name.is_none() {
                    config.exports.image_name = name.map(|name| name.text);
                }
                if self.eat("BASE") && self.eat("=") {
                    let base = self.name()?;
                    if config.image.base.is_none() {
                        values::base(config, base)?;
                    }
                }
            }
            b"HEAPSIZE" => self.memory_size(&mut config.image.heap)?,
            b"STACKSIZE" => self.memory_size(&mut config.image.stack)?,
            b"VERSION" => config.image.version = values::version(self.name()?)?,
            // link.exe has long ignored it.
            b"DESCRIPTION" => {
                self.name()?;
            }
            // These are from 16-bit Windows, and GNU ld passes over them.
            b"CODE" | b"DATA" => {
                let line = self.line;
                while self.next_if(|token| token.line == line).is_some() {}
            }
            b"EXCLUDE_SYMBOLS" => {
                while self.tokens.peek().is_some_and(Token::is_name) {
                    config.exports.excluded_symbols.push(self.name()?);
                    self.eat(",");
                }
            }
            b"SECTIONS" => {
                while self.tokens.peek().is_some_and(Token::is_name) {
                    self.section(config)?;
                }
            }
            b"IMPORTS" => return Err("IMPORTS is not supported; make an import library".into()),
            _ => return Err(format!("unknown statement: {}", keyword.text)),
        }
        Ok(())
    }

    fn memory_size(&mut self, size: &mut MemorySize) -> Outcome {
        size.reserve = number(self.name()?)?;
        if self.eat(",") {
            size.commit = number(self.name()?)?;
        }
        Ok(())
    }

    fn export(&mut self) -> Outcome<Export<'a>> {
        let is_ordinal = |token: &Token| match token.text.strip_prefix(b"@") {
            Some(digits) if !token.is_quoted => digits.is_empty() || number(digits).is_ok(),
            _ => false,
        };
        let mut export = Export::new(self.name()?);
        if self.eat("=") {
            export.target = self.name()?;
        }
        loop {
            if let Some(token) = self.next_if(is_ordinal) {
                let digits = if token.is("@") { self.name()? } else { &token.text[1..] };
                export.ordinal = Some(values::ordinal(digits)?);
            } else if export.ordinal.is_some() && self.eat_attribute("NONAME") {
                export.has_no_name = true;
            } else if self.eat_attribute("DATA") {
                export.is_data = true;
            } else if self.eat_attribute("CONSTANT") {
                export.is_constant = true;
            } else if self.eat_attribute("PRIVATE") {
                export.is_private = true;
            } else if self.eat("==") || self.eat("EXPORTAS") {
                export.exported_as = Some(self.name()?);
            } else if !self.eat(",") {
                return Ok(export);
            }
        }
    }
}
