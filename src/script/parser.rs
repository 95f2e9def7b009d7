//! What all parts of a linker script share: blocks, `INCLUDE` and assignments.

use super::ast::{Assertion, Assignment, Binary, Command, Expr, Name};
use super::expression::{assertion, expression};
use super::lexer::{Lexer, Word};
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::text::{BStr, Text};

pub const MAX_INCLUDE_DEPTH: usize = 64;
/// Bounds the work that a few files can ask for by each including the next one twice.
const MAX_INCLUDED_BYTES: usize = 64 << 20;
const MAX_INCLUDES: usize = 10_000;

const ASSIGNMENTS: [(&str, Option<Binary>); 10] = [
    ("=", None),
    ("+=", Some(Binary::Add)),
    ("-=", Some(Binary::Subtract)),
    ("*=", Some(Binary::Multiply)),
    ("/=", Some(Binary::Divide)),
    ("<<=", Some(Binary::ShiftLeft)),
    (">>=", Some(Binary::ShiftRight)),
    ("&=", Some(Binary::BitAnd)),
    ("|=", Some(Binary::BitOr)),
    ("^=", Some(Binary::BitXor)),
];

/// Keywords of GNU ld and lld that held knows, but does not implement.
const UNSUPPORTED: [&str; 15] = [
    "ASCIZ",
    "CLASS",
    "CREATE_OBJECT_SYMBOLS",
    "FLOAT",
    "FORCE_COMMON_ALLOCATION",
    "FORCE_GROUP_ALLOCATION",
    "HLL",
    "INHIBIT_COMMON_ALLOCATION",
    "LD_FEATURE",
    "LIB",
    "MAP",
    "NOFLOAT",
    "OVERWRITE_SECTIONS",
    "SPECIAL",
    "SYSLIB",
];

/// Gives the path and the text of the file that an `INCLUDE` names, after the `SEARCH_DIR`s so far.
pub type Include<'b, 'a> = &'b mut dyn FnMut(&BStr, &[Name<'a>]) -> Result<(Text<'a>, Text<'a>)>;

/// Reads one item of a list, which may add any number of values.
type Item<'b, 'a, T> = fn(&mut Parser<'b, 'a>, &mut Vec<T>) -> Result<()>;

pub struct Parser<'b, 'a> {
    pub arena: &'a Arena,
    pub lexer: Lexer<'a>,
    /// What stands inside `SECTIONS` and means the same as a command: `ENTRY`, and an overlay's `NOCROSSREFS`.
    pub inner_commands: Vec<Command<'a>>,
    pub search_folders: Vec<Name<'a>>,
    include: Include<'b, 'a>,
    includers: Vec<Lexer<'a>>,
    includes: usize,
    included_bytes: usize,
}

impl<'b, 'a> Parser<'b, 'a> {
    pub fn new(arena: &'a Arena, lexer: Lexer<'a>, include: Include<'b, 'a>) -> Self {
        Self {
            arena,
            lexer,
            inner_commands: Vec::new(),
            search_folders: Vec::new(),
            include,
            includers: Vec::new(),
            includes: 0,
            included_bytes: 0,
        }
    }

    /// Reads `{ item... }`.
    pub fn block<T>(&mut self, item: Item<'b, 'a, T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.lexer.expect("{")?;
        while !self.lexer.eat("}") {
            if self.lexer.is_done() {
                return Err(self.lexer.expected("`}`"));
            }
            self.step(item, &mut items)?;
        }
        Ok(items)
    }

    /// Reads items up to the end of the current file.
    pub fn file<T>(&mut self, item: Item<'b, 'a, T>, items: &mut Vec<T>) -> Result<()> {
        while !self.lexer.is_done() {
            self.step(item, items)?;
        }
        Ok(())
    }

    fn step<T>(&mut self, item: Item<'b, 'a, T>, items: &mut Vec<T>) -> Result<()> {
        if self.lexer.eat(";") || self.lexer.eat(",") {
            Ok(())
        } else if self.lexer.peek(Word::Label) == "INCLUDE" {
            self.included(item, items)
        } else {
            item(self, items)
        }
    }

    fn included<T>(&mut self, item: Item<'b, 'a, T>, items: &mut Vec<T>) -> Result<()> {
        let at = self.lexer.at;
        self.lexer.expect("INCLUDE")?;
        let (path, text) = (self.include)(self.lexer.name(Word::Pattern)?, &self.search_folders)?;
        self.includers.push(self.lexer);
        self.includes += 1;
        self.included_bytes += text.len();
        if self.includers.iter().any(|includer| includer.at.file == path) {
            return Err(at.error(format_args!("{path} includes itself")));
        }
        if self.includers.len() > MAX_INCLUDE_DEPTH {
            return Err(at.error(format_args!("INCLUDE nests deeper than the limit of {MAX_INCLUDE_DEPTH}")));
        }
        if self.includes > MAX_INCLUDES || self.included_bytes > MAX_INCLUDED_BYTES {
            let mib = MAX_INCLUDED_BYTES >> 20;
            return Err(
                at.error(format_args!("INCLUDE passes the limit of {MAX_INCLUDES} files or {mib} MiB"))
            );
        }
        self.lexer = Lexer::new(path, text);
        self.file(item, items)?;
        self.lexer = self.includers.pop().expect("pushed above");
        Ok(())
    }

    /// An assignment in any of its forms, if one comes next.
    pub fn assignment(&mut self) -> Result<Option<Assignment<'a>>> {
        for keyword in ["PROVIDE", "HIDDEN", "PROVIDE_HIDDEN"] {
            if self.lexer.eat_pair(keyword, "(") {
                let mut inner =
                    self.bare_assignment()?.ok_or_else(|| self.lexer.expected("an assignment"))?;
                if inner.symbol == "." {
                    let cause = format!("{keyword} cannot apply to the location counter");
                    return Err(inner.at.error(cause));
                }
                self.lexer.expect(")")?;
                inner.provide = keyword.starts_with("PROVIDE");
                inner.hidden = keyword.ends_with("HIDDEN");
                return Ok(Some(inner));
            }
        }
        let assignment = self.bare_assignment()?;
        if assignment.is_some() && !self.lexer.eat(",") {
            self.lexer.expect(";")?;
        }
        Ok(assignment)
    }

    fn bare_assignment(&mut self) -> Result<Option<Assignment<'a>>> {
        let at = self.lexer.at;
        for kind in [Word::Symbol, Word::Label] {
            let mut ahead = self.lexer;
            let Some(symbol) = ahead.try_name(kind) else { continue };
            let Some(operator) = ahead.eat_sign(&ASSIGNMENTS) else { continue };
            self.lexer = ahead;
            let mut value = expression(&mut self.lexer)?;
            if let Some(operator) = operator {
                let old_value = if symbol == "." { Expr::Dot } else { Expr::Symbol(symbol) };
                value = Expr::binary(operator, old_value, value);
            }
            return Ok(Some(Assignment { symbol, value, provide: false, hidden: false, at }));
        }
        Ok(None)
    }

    pub fn assertion(&mut self) -> Result<Option<Assertion<'a>>> {
        if !self.lexer.eat_pair("ASSERT", "(") {
            return Ok(None);
        }
        Ok(Some(assertion(&mut self.lexer)?))
    }

    /// Fails if the next word is a keyword that held does not implement.
    pub fn refuse_unsupported(&self) -> Result<()> {
        let word = self.lexer.peek(Word::Label);
        if UNSUPPORTED.iter().any(|keyword| word == keyword.as_bytes()) {
            return Err(self.lexer.at.error(format_args!("{word} is not supported")));
        }
        Ok(())
    }
}
