//! Types. C++ spells one around what it declares, as `void (*` and `)(int)` lie around `f`.

use super::Printer;
use crate::demangle::node::{Function, Id, Node, Qualifiers, Reference};

/// The types that bind tighter than a pointer, so that a pointer to one needs parentheses.
#[derive(Clone, Copy, PartialEq)]
enum Tight {
    Array,
    Function,
}

impl Printer<'_> {
    /// Spells the part of a type that precedes a declarator, or all of any other node. Says whether more follows.
    pub(super) fn before_declarator(&mut self, id: Id) -> bool {
        self.descend(|printer| {
            let id = printer.resolve(id);
            match printer.nodes[id] {
                Node::Qualified(inner, qualifiers) => printer.before_qualified(inner, qualifiers),
                Node::Pointer(inner) => printer.before_pointer(inner, None, "*"),
                Node::MemberPointer { class, member } => printer.before_pointer(member, Some(class), "::*"),
                Node::Reference(inner, kind) => {
                    let (inner, kind) = printer.collapse(inner, kind);
                    printer.before_pointer(inner, None, kind.symbol())
                }
                Node::Array(element, _) => {
                    printer.before_declarator(element);
                    true
                }
                Node::Function(Function { name: None, result: Some(result), .. }) => {
                    printer.before_result(result);
                    true
                }
                _ => {
                    printer.undivided(id);
                    false
                }
            }
        })
    }

    pub(super) fn after_declarator(&mut self, id: Id) {
        self.descend(|printer| {
            let id = printer.resolve(id);
            match printer.nodes[id] {
                Node::Qualified(inner, _) => printer.after_declarator(inner),
                Node::Pointer(inner) | Node::MemberPointer { member: inner, .. } => {
                    printer.after_pointer(inner)
                }
                Node::Reference(inner, kind) => {
                    let (inner, _) = printer.collapse(inner, kind);
                    printer.after_pointer(inner);
                }
                Node::Array(element, size) => {
                    printer.write(if printer.text.ends_with(']') { "[" } else { " [" });
                    if let Some(size) = size {
                        printer.node(size);
                    }
                    printer.write("]");
                    printer.after_declarator(element);
                }
                Node::Function(ref function) if function.name.is_none() => {
                    printer.signature(function, function.result)
                }
                _ => {}
            }
        });
    }

    fn before_qualified(&mut self, inner: Id, mut qualifiers: Qualifiers) -> bool {
        let has_more = self.before_declarator(inner);
        // `T const` where T is `int const`: only LLVM says it twice.
        let mut inner = self.resolve(inner);
        if let Node::Array(element, _) = self.nodes[inner] {
            inner = self.resolve(element);
        }
        if let Node::Qualified(_, present) = self.nodes[inner]
            && self.is_gnu
        {
            qualifiers.remove(present);
        }
        self.qualifiers(qualifiers);
        has_more
    }

    fn qualifiers(&mut self, qualifiers: Qualifiers) {
        let words = [
            (Qualifiers::CONST, " const"),
            (Qualifiers::VOLATILE, " volatile"),
            (Qualifiers::RESTRICT, " restrict"),
        ];
        for (qualifier, word) in words {
            if qualifiers.contains(qualifier) {
                self.write(word);
            }
        }
    }

    /// A reference to a reference is one reference, and an rvalue one only if both are.
    fn collapse(&mut self, mut referent: Id, mut kind: Reference) -> (Id, Reference) {
        self.return_to_first_scope(referent);
        loop {
            referent = self.resolve(referent);
            let Node::Reference(inner, inner_kind) = self.nodes[referent] else { break };
            if !self.spend(1) {
                break;
            }
            referent = inner;
            if inner_kind == Reference::Lvalue {
                kind = inner_kind;
            }
        }
        (referent, kind)
    }

    fn tightness(&mut self, id: Id) -> Option<Tight> {
        self.descend(|printer| {
            let id = printer.resolve(id);
            match printer.nodes[id] {
                Node::Array(..) => Some(Tight::Array),
                Node::Function(_) => Some(Tight::Function),
                Node::Qualified(inner, _) => printer.tightness(inner),
                _ => None,
            }
        })
    }

    fn before_pointer(&mut self, target: Id, class: Option<Id>, symbol: &str) -> bool {
        let has_more = self.before_declarator(target);
        match self.tightness(target) {
            Some(Tight::Array) if self.is_gnu || class.is_none() => self.write(" ("),
            Some(_) if self.is_gnu && !self.text.ends_with([' ', '(', '*']) => self.write(" ("),
            Some(_) if self.is_gnu && class.is_some() && !self.text.ends_with(' ') => self.write(" ("),
            Some(_) => self.write("("),
            None if class.is_some() => self.write(" "),
            None => {}
        }
        if let Some(class) = class {
            self.node(class);
        }
        self.write(symbol);
        has_more
    }

    fn after_pointer(&mut self, target: Id) {
        if self.tightness(target).is_some() {
            self.write(")");
        }
        self.after_declarator(target);
    }

    fn before_result(&mut self, result: Id) {
        if !self.before_declarator(result) || !self.is_gnu {
            self.write(" ");
        }
    }

    pub(super) fn function(&mut self, function: &Function, shows_result: bool) {
        let outer_scope = self.context.scope;
        self.enter_scope(function.arguments);
        let result = if shows_result { function.result } else { None };
        if let Some(result) = result
            && !self.before_declarator(result)
        {
            self.write(" ");
        }
        if let Some(name) = function.name {
            // The arguments in its name cannot refer to themselves.
            let scope = std::mem::replace(&mut self.context.scope, outer_scope);
            self.node(name);
            self.context.scope = scope;
        }
        self.signature(function, result);
        self.context.scope = outer_scope;
    }

    fn signature(&mut self, function: &Function, result: Option<Id>) {
        let open = if function.has_explicit_object { "(this " } else { "(" };
        self.bracketed(open, ")", |printer| printer.list(&function.parameters));
        if self.is_gnu {
            self.exceptions(function);
            self.function_qualifiers(function);
        }
        if let Some(result) = result {
            self.after_declarator(result);
        }
        if !self.is_gnu {
            self.function_qualifiers(function);
            self.exceptions(function);
        }
        if let Some(conditions) = function.enable_if {
            self.between(" [enable_if:", conditions, "]");
        }
        if let Some(constraint) = function.requires {
            self.between(" requires ", constraint, "");
        }
    }

    fn exceptions(&mut self, function: &Function) {
        if let Some(exceptions) = function.exceptions {
            self.node(exceptions);
        }
    }

    fn function_qualifiers(&mut self, function: &Function) {
        self.qualifiers(function.qualifiers);
        if let Some(reference) = function.reference {
            self.write(" ");
            self.write(reference.symbol());
        }
    }
}
