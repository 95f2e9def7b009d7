//! A recursive descent over the ABI's grammar. It never backs up, so its time is linear.
//!
//! A mangled name spells each of its parts once. Every prefix and type that has been read joins a list, and a later
//! *substitution*, such as `S_` or `S0_`, stands for an entry of it. Each rule gives `None` if the name does not follow it.

mod encodings;
mod expressions;
mod names;
mod templates;
mod types;

use super::Dialect;
use super::node::{Id, Node};

/// Bounds the searches that would otherwise make parsing quadratic.
const LONGEST_SEARCH: usize = 256;

pub enum Failure {
    Malformed,
    TooDeep,
}

/// Gives the nodes and the root of a name whose `_Z` is gone.
pub fn parse(text: &str, dialect: Dialect, depth: usize) -> Result<(Vec<Node<'_>>, Id), Failure> {
    // GCC mangles `A::x` as `sr1A1x` and the ABI as `sr1AE1x`. Only the rest of the name tells which it is.
    for has_qualifier_levels in [true, false] {
        let mut parser = Parser::new(text, dialect, has_qualifier_levels, depth);
        if let Some(root) = parser.mangled_name() {
            return Ok((parser.nodes, root));
        }
        if parser.is_too_deep {
            return Err(Failure::TooDeep);
        }
    }
    Err(Failure::Malformed)
}

struct Parser<'a> {
    rest: &'a str,
    dialect: Dialect,
    has_qualifier_levels: bool,
    nodes: Vec<Node<'a>>,
    substitutions: Vec<Id>,
    /// What the template parameters stand for, outermost level first.
    levels: Vec<Vec<Id>>,
    /// The latest identifier outside template arguments, which a constructor repeats.
    class_name: &'a str,
    /// The level of the lambda whose signature this is, where an undeclared parameter is an `auto`.
    lambda_level: Option<usize>,
    /// The parser is in the type of a conversion operator, whose template arguments are still to come.
    is_in_conversion: bool,
    /// Any template arguments that follow a template parameter are that operator's.
    leaves_arguments: bool,
    is_in_constraint: bool,
    depth_left: usize,
    is_too_deep: bool,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, dialect: Dialect, has_qualifier_levels: bool, depth_left: usize) -> Self {
        Self {
            rest: text,
            dialect,
            has_qualifier_levels,
            nodes: Vec::with_capacity(32),
            substitutions: Vec::with_capacity(16),
            levels: Vec::new(),
            class_name: "",
            lambda_level: None,
            is_in_conversion: false,
            leaves_arguments: false,
            is_in_constraint: false,
            depth_left,
            is_too_deep: false,
        }
    }

    fn add(&mut self, node: Node<'a>) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn text(&mut self, text: &'a str) -> Id {
        self.add(Node::Text(text))
    }

    fn between(&mut self, before: &'a str, inner: Id, after: &'a str) -> Id {
        let parts = vec![self.text(before), inner, self.text(after)];
        self.add(Node::Sequence(parts))
    }

    /// Chooses by the dialect.
    fn pick<T>(&self, gnu: T, llvm: T) -> T {
        if self.dialect == Dialect::Gnu { gnu } else { llvm }
    }

    /// Every cycle in the grammar passes through here.
    fn descend<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth_left == 0 {
            self.is_too_deep = true;
            return None;
        }
        self.depth_left -= 1;
        let result = rule(self);
        self.depth_left += 1;
        result
    }

    /// The next two bytes, with zeros beyond the end.
    fn peek(&self) -> [u8; 2] {
        let byte = |index| self.rest.as_bytes().get(index).copied().unwrap_or(0);
        [byte(0), byte(1)]
    }

    fn sees(&self, prefix: &str) -> bool {
        self.rest.starts_with(prefix)
    }

    fn sees_digit(&self) -> bool {
        self.peek()[0].is_ascii_digit()
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn expect(&mut self, prefix: &str) -> Option<()> {
        if self.eat(prefix) { Some(()) } else { None }
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.find(|c| !is_wanted(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn digits(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_digit())
    }

    fn number(&mut self) -> Option<usize> {
        let number: u32 = self.digits().parse().ok()?;
        Some(number as usize)
    }

    /// Counts `_` as 0, `0_` as 1, and so on.
    fn ordinal(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(|c| c.is_digit(radix) && !c.is_ascii_lowercase());
        self.expect("_")?;
        if digits.is_empty() {
            return Some(0);
        }
        let number = u32::from_str_radix(digits, radix).ok()?;
        Some(number as usize + 1)
    }

    fn list_until(&mut self, end: &str, item: fn(&mut Self) -> Option<Id>) -> Option<Vec<Id>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
        }
        Some(items)
    }
}
