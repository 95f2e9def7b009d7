//! Version scripts and dynamic lists, and which of their patterns applies to a symbol.

use super::ast::{Location, SymbolPattern, VersionNode};
use super::lexer::{Lexer, Word};
use super::spelling::spellings;
use crate::base::diag::Result;
use crate::base::glob::Glob;
use crate::base::par::Map;
use crate::base::text::{ByteSlice, Text};
use crate::demangle::Spelling;

impl<'a> VersionNode<'a> {
    /// An anonymous node that exports `patterns`, as `--export-dynamic-symbol` gives them.
    pub fn exporting(patterns: impl IntoIterator<Item = Text<'a>>) -> Self {
        let globals = patterns.into_iter().map(|text| SymbolPattern { glob: Glob::new(text), is_cpp: false });
        Self {
            globals: globals.collect(),
            ..Self::empty(Location { file: "the command line".into(), line: 1 })
        }
    }

    fn empty(at: Location<'a>) -> Self {
        Self { name: None, parents: Vec::new(), globals: Vec::new(), locals: Vec::new(), at }
    }
}

pub fn parse_version_script<'a>(path: Text<'a>, text: Text<'a>) -> Result<Vec<VersionNode<'a>>> {
    let mut lexer = Lexer::new(path, text);
    let nodes = version_nodes(&mut lexer)?;
    if lexer.is_done() && !nodes.is_empty() { Ok(nodes) } else { Err(lexer.expected("a version")) }
}

/// Gives anonymous nodes without locals.
pub fn parse_dynamic_list<'a>(path: Text<'a>, text: Text<'a>) -> Result<Vec<VersionNode<'a>>> {
    let mut lexer = Lexer::new(path, text);
    let mut nodes = Vec::new();
    while !lexer.is_done() {
        let node = node_body(&mut lexer)?;
        if !node.locals.is_empty() {
            return Err(node.at.error("a dynamic list cannot have `local:`"));
        }
        lexer.expect(";")?;
        nodes.push(node);
    }
    Ok(nodes)
}

/// Nodes, up to a `}` or the end.
pub(super) fn version_nodes<'a>(lexer: &mut Lexer<'a>) -> Result<Vec<VersionNode<'a>>> {
    let mut nodes = Vec::new();
    while !lexer.is_done() && !lexer.sees("}") {
        let at = lexer.at;
        let name = lexer.try_name(Word::Label);
        let mut node = VersionNode { name, at, ..node_body(lexer)? };
        while let Some(parent) = lexer.try_name(Word::Label) {
            node.parents.push(parent);
        }
        lexer.expect(";")?;
        nodes.push(node);
    }
    match nodes.iter().find(|node| node.name.is_none()) {
        Some(node) if nodes.len() > 1 => Err(node.at.error("an anonymous version must be the only one")),
        _ => Ok(nodes),
    }
}

fn node_body<'a>(lexer: &mut Lexer<'a>) -> Result<VersionNode<'a>> {
    let mut node = VersionNode::empty(lexer.at);
    let mut is_local = false;
    // Whether each open `extern` block is for C++.
    let mut blocks = Vec::new();
    lexer.expect("{")?;
    loop {
        let at = lexer.at;
        let is_quoted = lexer.sees("\"");
        if lexer.eat("}") {
            if blocks.pop().is_none() {
                return Ok(node);
            }
            lexer.eat(";");
            continue;
        }
        let text = lexer.try_name(Word::Export).ok_or_else(|| lexer.expected("a symbol or `}`"))?;
        match text.as_bytes() {
            b"global" | b"local" if lexer.eat(":") => is_local = text == "local",
            b"extern" if lexer.sees("\"") => {
                blocks.push(match &*lexer.name(Word::Export)?.to_str_lossy() {
                    "C" => false,
                    "C++" => true,
                    language => return Err(at.error(format_args!("extern \"{language}\" is not supported"))),
                });
                lexer.expect("{")?;
            }
            _ => {
                let glob = if is_quoted { Glob::exact(text) } else { Glob::new(text) };
                let patterns = if is_local { &mut node.locals } else { &mut node.globals };
                patterns.push(SymbolPattern { glob, is_cpp: blocks.last() == Some(&true) });
                if !lexer.sees("}") {
                    lexer.expect(";")?;
                }
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Local,
    /// With the index of its node.
    Global(usize),
    /// It depends on a part of the name's C++ spelling that is past the demangler's limits.
    Unknown,
}

/// Finds the pattern that claims a symbol, by lld's precedence: the first exact name, else a glob of
/// the last node that has one, else a `*` likewise. Within a node, `global:` wins.
#[derive(Default)]
pub struct VersionMatcher {
    plain: Patterns,
    cpp: Option<Patterns>,
    everything_else: Option<Scope>,
}

/// The claim of the lowest rank wins.
#[derive(Clone, Copy)]
struct Match {
    rank: usize,
    scope: Scope,
}

#[derive(Default)]
struct Patterns {
    exact: Map<Box<[u8]>, Match>,
    /// The globs by their prefixes, so that a name meets only those that it could match.
    globs: Map<Box<[u8]>, Vec<(Glob, Match)>>,
    /// The lengths of those prefixes, in ascending order.
    prefix_lengths: Vec<usize>,
}

impl VersionMatcher {
    pub fn new(nodes: &[VersionNode]) -> Self {
        let mut matcher = Self::default();
        for (index, node) in nodes.iter().enumerate() {
            // An exact name of the first node ranks lowest. All globs follow, with those of the last node first.
            let exact_turn = index;
            let glob_turn = 2 * nodes.len() - index;
            let turn = |pattern: &SymbolPattern| {
                if pattern.glob.literal().is_some() { exact_turn } else { glob_turn }
            };
            // Locals come first here only so that a global `*` replaces a local one.
            for pattern in &node.locals {
                matcher.add(pattern, Match { rank: 2 * turn(pattern) + 1, scope: Scope::Local });
            }
            for pattern in &node.globals {
                matcher.add(pattern, Match { rank: 2 * turn(pattern), scope: Scope::Global(index) });
            }
        }
        matcher
    }

    fn add(&mut self, SymbolPattern { glob, is_cpp }: &SymbolPattern, claim: Match) {
        if glob.matches_all() {
            self.everything_else = Some(claim.scope);
        } else if *is_cpp {
            self.cpp.get_or_insert_default().add(glob, claim);
        } else {
            self.plain.add(glob, claim);
        }
    }

    pub fn find(&self, name: &[u8]) -> Option<Scope> {
        let mut matches = Vec::new();
        let mut undecided = Vec::new();
        if let Some(patterns) = &self.cpp {
            for spelling in spellings(name) {
                match spelling {
                    Spelling::Whole(text) => matches.extend(patterns.find(text.as_bytes())),
                    Spelling::Start(text) => {
                        patterns.match_start(text.as_bytes(), &mut matches, &mut undecided)
                    }
                }
            }
        }
        let best = self.plain.find(name).into_iter().chain(matches).min_by_key(|found| found.rank);
        let scope = best.map(|found| found.scope).or(self.everything_else);
        let would_matter =
            |other: &Match| Some(other.scope) != scope && best.is_none_or(|best| other.rank < best.rank);
        if undecided.iter().any(would_matter) { Some(Scope::Unknown) } else { scope }
    }

    pub fn has_cpp_patterns(&self) -> bool {
        self.cpp.is_some()
    }

    /// Whether a pattern that is no glob matches `name`.
    pub fn names_exactly(&self, name: &[u8]) -> bool {
        if self.plain.exact.contains_key(name) {
            return true;
        }
        let Some(patterns) = &self.cpp else { return false };
        spellings(name).any(|spelling| match spelling {
            Spelling::Whole(text) => patterns.exact.contains_key(text.as_bytes()),
            Spelling::Start(_) => false,
        })
    }

    /// The names that are exported one by one outside `extern "C++"`, each with its node's index.
    pub fn exact_globals(&self) -> impl Iterator<Item = (&[u8], usize)> {
        self.plain.exact.iter().filter_map(|(name, found)| match found.scope {
            Scope::Global(node) => Some((&**name, node)),
            Scope::Local | Scope::Unknown => None,
        })
    }
}

impl Patterns {
    fn add(&mut self, glob: &Glob, found: Match) {
        let prefix = glob.prefix();
        if glob.literal().is_some() {
            let holder = self.exact.entry(prefix.into()).or_insert(found);
            *holder = std::cmp::min_by_key(*holder, found, |found| found.rank);
            return;
        }
        self.globs.entry(prefix.into()).or_default().push((glob.clone(), found));
        if let Err(place) = self.prefix_lengths.binary_search(&prefix.len()) {
            self.prefix_lengths.insert(place, prefix.len());
        }
    }

    /// Finds the patterns that match a name of which only the start is known, and those that might.
    fn match_start(&self, start: &[u8], matches: &mut Vec<Match>, undecided: &mut Vec<Match>) {
        for (glob, found) in self.globs.values().flatten() {
            match glob.matches_start(start) {
                Some(true) => matches.push(*found),
                Some(false) => {}
                None => undecided.push(*found),
            }
        }
        // A name that is past a limit has a long spelling, also if little of it is known.
        const SHORTEST_SPELLING: usize = 128;
        for (text, found) in &self.exact {
            if text.len() >= SHORTEST_SPELLING && text.starts_with(start) {
                undecided.push(*found);
            }
        }
    }

    fn find(&self, name: &[u8]) -> Option<Match> {
        if let Some(&found) = self.exact.get(name) {
            return Some(found);
        }
        let prefixes = self.prefix_lengths.iter().map_while(|&length| name.get(..length));
        let candidates = prefixes.filter_map(|prefix| self.globs.get(prefix)).flatten();
        let matches = candidates.filter(|(glob, _)| glob.matches(name)).map(|&(_, found)| found);
        matches.min_by_key(|found| found.rank)
    }
}
