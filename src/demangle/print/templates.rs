//! From template parameters to their arguments, and the expansion of packs.

use super::Printer;
use crate::demangle::node::{Expression, Id, Node};

/// The arguments of a function template that is being spelled.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    arguments: Id,
    outer: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub scope: Option<usize>,
    /// Which element of its packs an expansion has reached.
    pub element: usize,
    /// The closure type whose signature this is.
    pub closure: Option<Id>,
    /// The arguments of the template whose name this is, which a conversion operator refers to.
    pub template: Option<Id>,
    pub is_in_arguments: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn enter_scope(&mut self, arguments: Option<Id>) {
        if let Some(arguments) = arguments {
            self.scopes.push(Scope { arguments, outer: self.context.scope });
            self.context.scope = Some(self.scopes.len() - 1);
        }
    }

    pub(super) fn elements(&self, id: Id) -> Option<&'a [Id]> {
        match &self.nodes[id] {
            Node::ArgumentPack(elements) => Some(elements),
            _ => None,
        }
    }

    /// The argument of a template parameter, and the scope that the argument is to be read in.
    fn argument(&self, parameter: Id) -> Option<(Id, Option<usize>)> {
        let Node::TemplateParameter { index, bound } = self.nodes[parameter] else { return None };
        let as_bound = bound.map(|argument| (argument, self.context.scope));
        let in_scope = self.context.scope.and_then(|scope| {
            let Scope { arguments, outer } = self.scopes[scope];
            Some((*self.elements(arguments)?.get(index)?, outer))
        });
        if !self.is_gnu {
            as_bound.or(in_scope)
        } else if self.context.closure.is_none() {
            in_scope.or(as_bound)
        } else {
            None
        }
    }

    /// Follows template parameters to what they stand for, and moves to its scope.
    pub(super) fn resolve(&mut self, mut id: Id) -> Id {
        while let Some((argument, scope)) = self.argument(id) {
            if !self.spend(1) {
                break;
            }
            self.context.scope = scope;
            match self.elements(argument) {
                Some(elements) if self.context.element < elements.len() => {
                    id = elements[self.context.element]
                }
                _ => id = argument,
            }
        }
        id
    }

    /// GNU reads a reference to a template parameter in the scope where it first met one, even if that is wrong.
    pub(super) fn return_to_first_scope(&mut self, referent: Id) {
        let is_parameter = matches!(self.nodes[referent], Node::TemplateParameter { .. });
        if !self.is_gnu || !is_parameter || self.context.closure.is_some() {
            return;
        }
        self.first_scopes.resize(self.nodes.len(), None);
        match self.first_scopes[referent] {
            Some(first) => self.context.scope = Some(first),
            None => self.first_scopes[referent] = self.context.scope,
        }
    }

    /// Spells a parameter that has no argument, which is right only in the signature of a generic lambda.
    pub(super) fn unbound_parameter(&mut self, index: usize) {
        let Some(Node::Closure(closure)) = self.context.closure.map(|id| &self.nodes[id]) else {
            self.is_malformed = true;
            return self.give_up();
        };
        if let Some(&declaration) = closure.template_parameters.get(index)
            && let Node::Sequence(parts) = &self.nodes[declaration]
            && let Some(&name) = parts.last()
        {
            return self.node(name);
        }
        self.write("auto:");
        self.number(index + 1);
    }

    pub(super) fn template_arguments(&mut self, arguments: Id) {
        if self.is_gnu && self.text.ends_with('<') {
            self.write(" ");
        }
        self.context.is_in_arguments = true;
        self.between("<", arguments, "");
        // GNU keeps two closing brackets apart, but forgets to after an empty pack.
        if self.is_gnu && self.text.ends_with('>') && self.trimmed_at != Some(self.text.len()) {
            self.write(" ");
        }
        self.write(">");
    }

    pub(super) fn pack_expansion(&mut self, pattern: Id) {
        let Some(length) = self.pack_length(pattern) else {
            if self.is_gnu {
                self.gnu_operand(pattern);
            } else {
                self.node(pattern);
            }
            return self.write("...");
        };
        for element in 0..length {
            if !self.spend(1) {
                return;
            }
            if element > 0 {
                self.write(", ");
            }
            self.context.element = element;
            self.node(pattern);
        }
    }

    /// The length of the first pack that `pattern` names outside the expansions within it.
    pub(super) fn pack_length(&mut self, pattern: Id) -> Option<usize> {
        if let Some((argument, _)) = self.argument(pattern) {
            return self.elements(argument).map(<[Id]>::len);
        }
        self.descend(|printer| {
            let parts = parts(&printer.nodes[pattern]);
            printer.spend(parts.len());
            parts.into_iter().find_map(|part| printer.pack_length(part))
        })
    }
}

/// The children that can name a pack.
fn parts(node: &Node) -> Vec<Id> {
    match *node {
        Node::Nested(first, second)
        | Node::Template(first, second)
        | Node::Vector(first, second)
        | Node::MemberPointer { class: first, member: second } => vec![first, second],
        Node::Conversion(inner)
        | Node::Prefixed(_, inner)
        | Node::Qualified(inner, _)
        | Node::Pointer(inner)
        | Node::Reference(inner, _)
        | Node::Decltype(inner) => vec![inner],
        Node::Array(element, size) => size.into_iter().chain([element]).collect(),
        Node::Sequence(ref parts) | Node::ArgumentPack(ref parts) => parts.clone(),
        Node::Function(ref function) => function.result.iter().chain(&function.parameters).copied().collect(),
        Node::Expression(ref expression) => operands(expression),
        _ => Vec::new(),
    }
}

fn operands(expression: &Expression) -> Vec<Id> {
    match *expression {
        Expression::Literal(inner, _)
        | Expression::Prefix(_, inner)
        | Expression::Postfix(_, inner)
        | Expression::Keyword(_, inner) => vec![inner],
        Expression::Binary(_, first, second)
        | Expression::Cast(first, second)
        | Expression::NamedCast(_, first, second)
        | Expression::Designated(first, second) => vec![first, second],
        Expression::Conditional(condition, then, otherwise) => vec![condition, then, otherwise],
        Expression::Call(first, ref rest) | Expression::ListCast(first, ref rest) => {
            [&[first], &rest[..]].concat()
        }
        Expression::Braced(of, ref elements) => of.iter().chain(elements).copied().collect(),
        Expression::New { ref placement, of, ref initializer, .. } => {
            [placement, &[of][..], initializer.as_deref().unwrap_or_default()].concat()
        }
        _ => Vec::new(),
    }
}
