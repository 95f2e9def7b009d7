//! Template arguments, parameters and constraints, and the closure types that may declare parameters.

use super::Parser;
use super::names::NameFacts;
use crate::demangle::Dialect;
use crate::demangle::node::{Closure, Id, Node};

impl Parser<'_> {
    /// `template` with the arguments that follow.
    pub(super) fn specialization(&mut self, template: Id, facts: &mut NameFacts) -> Option<Id> {
        self.expect("I")?;
        let class_name = self.class_name;
        let left_arguments = std::mem::take(&mut self.leaves_arguments);
        if facts.is_of_encoding {
            self.levels = vec![Vec::new()];
        }
        let mut arguments = Vec::new();
        while !self.sees("E") && !self.sees("Q") {
            let is_declared_pack = self.sees("Tp");
            let mut argument = self.template_argument()?;
            arguments.push(argument);
            // LLVM does not see a pack behind its declaration, and so does not expand it.
            if is_declared_pack && self.dialect == Dialect::Llvm {
                argument = self.add(Node::Sequence(vec![argument]));
            }
            if facts.is_of_encoding {
                self.levels.first_mut()?.push(argument);
            }
        }
        // A template head's constraint is not spelled.
        self.requires_clause()?;
        self.expect("E")?;
        self.class_name = class_name;
        self.leaves_arguments = left_arguments;
        let pack = self.add(Node::ArgumentPack(arguments));
        facts.arguments = Some(pack);
        Some(self.add(Node::Template(template, pack)))
    }

    pub(super) fn with_any_arguments(&mut self, name: Id) -> Option<Id> {
        if self.sees("I") { self.specialization(name, &mut NameFacts::default()) } else { Some(name) }
    }

    pub(super) fn template_argument(&mut self) -> Option<Id> {
        // Only overloading needs the parameter's declaration.
        while self.sees_parameter_declaration() {
            self.parameter_declaration(&mut Vec::new())?;
        }
        if self.eat("X") {
            let expression = self.expression()?;
            self.expect("E")?;
            Some(expression)
        } else if self.eat("J") || self.eat("I") {
            let elements = self.descend(|parser| parser.list_until("E", Self::template_argument))?;
            Some(self.add(Node::ArgumentPack(elements)))
        } else if self.sees("L") {
            self.expression()
        } else {
            self.r#type()
        }
    }

    pub(super) fn template_parameter(&mut self) -> Option<Id> {
        let start = self.rest;
        self.expect("T")?;
        let level = if self.eat("L") { self.ordinal(10)? } else { 0 };
        let index = self.ordinal(10)?;
        let mut bound = self.levels.get(level).and_then(|level| level.get(index)).copied();
        if self.is_in_constraint {
            // A constraint counts levels from the outermost template, whose arguments the name may not hold.
            bound = Some(self.text(&start[..start.len() - self.rest.len() - 1]));
        } else if self.is_in_conversion {
            bound = None;
        } else if bound.is_none() && self.lambda_level == Some(level) {
            bound = Some(self.text("auto"));
        }
        Some(self.add(Node::TemplateParameter { index, bound }))
    }

    pub(super) fn requires_clause(&mut self) -> Option<Option<Id>> {
        if !self.eat("Q") {
            return Some(None);
        }
        let was_in_constraint = std::mem::replace(&mut self.is_in_constraint, true);
        let constraint = self.expression()?;
        self.is_in_constraint = was_in_constraint;
        Some(Some(constraint))
    }

    fn sees_parameter_declaration(&self) -> bool {
        matches!(self.peek(), [b'T', b'y' | b'k' | b'n' | b't' | b'p'])
    }

    /// Invents a name for the parameter, and adds it to `names`.
    fn parameter_declaration(&mut self, names: &mut Vec<Id>) -> Option<Id> {
        let is_pack = self.eat("Tp");
        let (letter, kind) = match self.take(2)? {
            "Ty" => ("T", self.text("typename")),
            "Tk" => ("T", self.descend(Self::plain_name)?),
            "Tn" => ("N", self.r#type()?),
            "Tt" => ("TT", self.descend(Self::template_head)?),
            _ => return None,
        };
        // GNU numbers all parameters together, and LLVM each kind apart.
        let latest =
            names.iter().rev().take(super::LONGEST_SEARCH).find_map(|&name| match self.nodes[name] {
                Node::InventedName(other, number) if other == letter => Some(number + 1),
                _ => None,
            });
        let number = self.pick(names.len(), latest.unwrap_or(0));
        let name = self.add(Node::InventedName(letter, number));
        names.push(name);
        let gap = self.text(if is_pack { self.pick("... ", " ...") } else { " " });
        Some(self.add(Node::Sequence(vec![kind, gap, name])))
    }

    /// Reads the parameters of a template template parameter.
    fn template_head(&mut self) -> Option<Id> {
        let mut names = Vec::new();
        let mut declarations = Vec::new();
        while self.sees_parameter_declaration() {
            declarations.push(self.parameter_declaration(&mut names)?);
        }
        self.requires_clause()?;
        self.expect("E")?;
        let list = self.add(Node::ArgumentPack(declarations));
        Some(self.between("template<", list, self.pick("> class", "> typename")))
    }

    pub(super) fn closure(&mut self, is_of_encoding: bool) -> Option<Id> {
        self.expect("Ul")?;
        let hides_outer_levels = is_of_encoding || self.dialect == Dialect::Gnu;
        let outer_levels = if hides_outer_levels { Some(std::mem::take(&mut self.levels)) } else { None };
        let level = self.levels.len();
        let outer_lambda = self.lambda_level.replace(level);
        let mut names = Vec::new();
        let mut template_parameters = Vec::new();
        while self.sees_parameter_declaration() {
            template_parameters.push(self.parameter_declaration(&mut names)?);
        }
        self.levels.push(names);
        let requires = self.requires_clause()?;
        let parameters = self.parameters()?;
        let trailing_requires = self.requires_clause()?;
        self.expect("E")?;
        let number = self.ordinal(10)?;
        self.levels.truncate(level);
        if let Some(levels) = outer_levels {
            self.levels = levels;
        }
        self.lambda_level = outer_lambda;
        let closure = Closure { template_parameters, requires, parameters, trailing_requires, number };
        Some(self.add(Node::Closure(closure)))
    }
}
