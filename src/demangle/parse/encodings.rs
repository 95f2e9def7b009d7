//! `<encoding>` and `<special-name>`: what a whole symbol stands for.

use super::Parser;
use super::names::NameFacts;
use crate::demangle::node::{Function, Id, Node};

impl Parser<'_> {
    pub(super) fn mangled_name(&mut self) -> Option<Id> {
        let encoding = self.encoding()?;
        if self.sees(".") {
            return Some(self.add(Node::Clone(encoding, self.rest)));
        }
        if self.rest.is_empty() { Some(encoding) } else { None }
    }

    pub(super) fn encoding(&mut self) -> Option<Id> {
        // An encoding within another has template parameters of its own.
        let outer_levels = std::mem::take(&mut self.levels);
        let encoding = match self.peek()[0] {
            b'T' | b'G' => self.descend(Self::special_name),
            _ => self.descend(Self::function_or_data),
        };
        self.levels = outer_levels;
        encoding
    }

    fn function_or_data(&mut self) -> Option<Id> {
        let mut facts = NameFacts { is_of_encoding: true, ..NameFacts::default() };
        let name = self.name(&mut facts)?;
        if matches!(self.peek()[0], 0 | b'E' | b'.') {
            return Some(name);
        }
        let mut function = Function {
            name: Some(name),
            arguments: facts.arguments,
            has_explicit_object: facts.has_explicit_object,
            qualifiers: facts.qualifiers,
            reference: facts.reference,
            ..Function::default()
        };
        if self.eat("Ua9enable_ifI") {
            let conditions = self.list_until("E", Self::template_argument)?;
            function.enable_if = Some(self.add(Node::ArgumentPack(conditions)));
        }
        if facts.arguments.is_some() && !facts.has_no_result {
            function.result = Some(self.r#type()?);
        }
        function.parameters = self.parameters()?;
        function.requires = self.requires_clause()?;
        Some(self.add(Node::Function(function)))
    }

    fn special_name(&mut self) -> Option<Id> {
        let (role, subject) = match self.take(2)? {
            "TV" => ("vtable for ", self.r#type()?),
            "TT" => ("VTT for ", self.r#type()?),
            "TI" => ("typeinfo for ", self.r#type()?),
            "TS" => ("typeinfo name for ", self.r#type()?),
            "TA" => ("template parameter object for ", self.template_argument()?),
            "TH" => (
                self.pick("TLS init function for ", "thread-local initialization routine for "),
                self.plain_name()?,
            ),
            "TW" => (
                self.pick("TLS wrapper function for ", "thread-local wrapper routine for "),
                self.plain_name()?,
            ),
            "Th" => {
                self.offsets(1)?;
                ("non-virtual thunk to ", self.encoding()?)
            }
            "Tv" => {
                self.offsets(2)?;
                ("virtual thunk to ", self.encoding()?)
            }
            "Tc" => {
                self.call_offset()?;
                self.call_offset()?;
                ("covariant return thunk to ", self.encoding()?)
            }
            "TC" => {
                let derived = self.r#type()?;
                self.offsets(1)?;
                let base = self.r#type()?;
                return Some(self.add(Node::ConstructionVtable { base, derived }));
            }
            "GV" => ("guard variable for ", self.plain_name()?),
            "GR" => {
                let name = self.plain_name()?;
                let number = if self.rest.is_empty() { 0 } else { self.ordinal(36)? };
                return Some(self.add(Node::ReferenceTemporary(name, number)));
            }
            "GA" => ("hidden alias for ", self.encoding()?),
            "GI" => ("initializer for module ", self.module_name(None)??),
            "GT" if self.eat("t") => ("transaction clone for ", self.encoding()?),
            "GT" if self.eat("n") => ("non-transaction clone for ", self.encoding()?),
            _ => return None,
        };
        Some(self.add(Node::Prefixed(role, subject)))
    }

    fn call_offset(&mut self) -> Option<()> {
        match self.take(1)? {
            "h" => self.offsets(1),
            "v" => self.offsets(2),
            _ => None,
        }
    }

    /// Passes the offsets of a thunk or a vtable, which no spelling shows.
    fn offsets(&mut self, count: usize) -> Option<()> {
        for _ in 0..count {
            self.eat("n");
            self.digits();
            self.expect("_")?;
        }
        Some(())
    }
}
