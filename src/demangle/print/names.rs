//! Names, and the other nodes that no declarator divides.

use super::Printer;
use crate::demangle::node::{Abbreviation, Closure, Id, Node};

impl Printer<'_> {
    pub(super) fn undivided(&mut self, id: Id) {
        match self.nodes[id] {
            Node::Text(text) | Node::Builtin(text) | Node::Constructor(text) => self.write(text),
            Node::Destructor(class) => {
                self.write("~");
                self.write(class);
            }
            Node::Abbreviation { class, is_in_full } => self.abbreviation(class, is_in_full),
            Node::Nested(scope, name) => {
                self.node(scope);
                self.between("::", name, "");
            }
            Node::Template(name, arguments) => self.specialization(name, arguments),
            Node::AbiTag(name, tag) => {
                self.between("", name, "[abi:");
                self.write(tag);
                self.write("]");
            }
            Node::Attached(name, module) => {
                self.node(name);
                self.between("@", module, "");
            }
            Node::Module(parent, separator, part) => {
                if let Some(parent) = parent {
                    self.between("", parent, separator);
                }
                self.write(part);
            }
            Node::Friend(name) => self.between(self.pick("", "friend "), name, self.pick("[friend]", "")),
            Node::Operator(operator) => {
                self.write(if operator.is_word() { "operator " } else { "operator" });
                self.write(operator.symbol);
            }
            Node::Conversion(target) => {
                self.enter_scope(self.context.template);
                self.between("operator ", target, "");
            }
            Node::Local(function, entity) => {
                self.inner_encoding(function);
                self.between("::", entity, "");
            }
            Node::DefaultArgument(number, name) => {
                if self.is_gnu {
                    self.write(&format!("{{default arg#{}}}::", number + 1));
                }
                self.node(name);
            }
            Node::Closure(ref closure) => self.closure(id, closure),
            Node::UnnamedType(number) => self.unnamed_type(number),
            Node::StructuredBinding(ref names) => self.bracketed("[", "]", |printer| printer.list(names)),
            Node::ConstructionVtable { base, derived } => {
                self.between("construction vtable for ", base, "-in-");
                self.node(derived);
            }
            Node::ReferenceTemporary(name, number) => {
                let role = self.pick(format!("reference temporary #{number}"), "reference temporary".into());
                self.between(&(role + " for "), name, "");
            }
            Node::Clone(original, suffix) => self.clone_of(original, suffix),
            Node::Prefixed(prefix, inner) => self.between(prefix, inner, ""),
            Node::Sequence(ref parts) => {
                for &part in parts {
                    self.node(part);
                }
            }
            Node::Function(ref function) => {
                let is_local = function.name.is_some_and(|name| matches!(self.nodes[name], Node::Local(..)));
                let is_outermost = self.text.is_empty();
                let shows_result = !self.is_gnu || !is_local || is_outermost;
                self.function(function, shows_result);
            }
            Node::Vector(element, size) => {
                self.node(element);
                self.between(self.pick(" __vector(", " vector["), size, self.pick(")", "]"));
            }
            Node::Decltype(expression) => {
                self.write(self.pick("decltype ", "decltype"));
                self.parenthesized(expression);
            }
            Node::TemplateParameter { index, .. } => self.unbound_parameter(index),
            Node::InventedName(letter, number) => {
                self.write("$");
                self.write(letter);
                self.ordinal(self.pick(number + 1, number));
            }
            Node::ArgumentPack(ref elements) => self.list(elements),
            Node::PackExpansion(pattern) => self.pack_expansion(pattern),
            Node::Expression(ref expression) => self.expression(expression),
            Node::Qualified(..)
            | Node::Pointer(_)
            | Node::Reference(..)
            | Node::MemberPointer { .. }
            | Node::Array(..) => self.node(id),
        }
    }

    fn specialization(&mut self, name: Id, arguments: Id) {
        let outer = self.context.template.replace(arguments);
        self.node(name);
        self.context.template = outer;
        self.template_arguments(arguments);
    }

    fn abbreviation(&mut self, class: &Abbreviation, is_in_full: bool) {
        self.write("std::");
        if !is_in_full || class.arguments.is_empty() {
            return self.write(class.short);
        }
        self.write(class.template);
        self.write(class.arguments);
        self.write(self.pick(" >", ">"));
    }

    /// GNU leaves out the result of a function that only serves as a scope.
    fn inner_encoding(&mut self, id: Id) {
        match &self.nodes[id] {
            Node::Function(function) => self.function(function, !self.is_gnu),
            _ => self.node(id),
        }
    }

    fn unnamed_type(&mut self, number: usize) {
        if self.is_gnu {
            return self.write(&format!("{{unnamed type#{}}}", number + 1));
        }
        self.write("'unnamed");
        self.ordinal(number);
        self.write("'");
    }

    fn closure(&mut self, id: Id, closure: &Closure) {
        if self.is_gnu {
            self.write("{lambda");
            self.closure_signature(id, closure);
            self.write(&format!("#{}}}", closure.number + 1));
        } else {
            self.write("'lambda");
            self.ordinal(closure.number);
            self.write("'");
            self.closure_signature(id, closure);
        }
    }

    pub(super) fn closure_signature(&mut self, id: Id, closure: &Closure) {
        self.context.closure = Some(id);
        if !closure.template_parameters.is_empty() {
            self.bracketed("<", ">", |printer| printer.list(&closure.template_parameters));
        }
        if let Some(constraint) = closure.requires {
            self.between(" requires ", constraint, " ");
        }
        self.parenthesized_list(&closure.parameters);
        if let Some(constraint) = closure.trailing_requires {
            self.between(" requires ", constraint, "");
        }
    }

    /// GNU spells `.isra.0.cold` as two clones: a number belongs to the word before it.
    fn clone_of(&mut self, original: Id, suffix: &str) {
        self.node(original);
        if !self.is_gnu {
            return self.bracketed(" (", ")", |printer| printer.write(suffix));
        }
        for (index, part) in suffix.split('.').skip(1).enumerate() {
            if index == 0 {
                self.write(" [clone ");
            } else if !part.starts_with(|c: char| c.is_ascii_digit()) {
                self.write("] [clone ");
            }
            self.write(".");
            self.write(part);
        }
        self.write("]");
    }
}
