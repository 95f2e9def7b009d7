//! `<name>` and its parts.

use super::Parser;
use crate::demangle::Dialect;
use crate::demangle::node::{Abbreviation, Id, Node, Qualifiers, Reference};
use crate::demangle::operators::Operator;

/// What a name says of the function that it may belong to.
#[derive(Default)]
pub(super) struct NameFacts {
    /// The name is that of a function or of data, so its template arguments bind the parameters that follow.
    pub is_of_encoding: bool,
    /// The template arguments that end it.
    pub arguments: Option<Id>,
    /// It is a constructor, a destructor or a conversion.
    pub has_no_result: bool,
    pub has_explicit_object: bool,
    pub qualifiers: Qualifiers,
    pub reference: Option<Reference>,
}

const TRAITS: &str = "<char, std::char_traits<char>";
static ABBREVIATIONS: [Abbreviation; 6] = [
    Abbreviation { code: b'a', short: "allocator", template: "allocator", arguments: "" },
    Abbreviation { code: b'b', short: "basic_string", template: "basic_string", arguments: "" },
    Abbreviation {
        code: b's',
        short: "string",
        template: "basic_string",
        arguments: "<char, std::char_traits<char>, std::allocator<char>",
    },
    Abbreviation { code: b'i', short: "istream", template: "basic_istream", arguments: TRAITS },
    Abbreviation { code: b'o', short: "ostream", template: "basic_ostream", arguments: TRAITS },
    Abbreviation { code: b'd', short: "iostream", template: "basic_iostream", arguments: TRAITS },
];

impl<'a> Parser<'a> {
    pub(super) fn plain_name(&mut self) -> Option<Id> {
        self.name(&mut NameFacts::default())
    }

    pub(super) fn name(&mut self, facts: &mut NameFacts) -> Option<Id> {
        if self.eat("N") {
            self.descend(|parser| parser.nested_name(facts))
        } else if self.eat("Z") {
            self.descend(|parser| parser.local_name(facts))
        } else {
            self.unscoped_name(facts)
        }
    }

    fn unscoped_name(&mut self, facts: &mut NameFacts) -> Option<Id> {
        let scope = if self.eat("St") { Some(self.text("std")) } else { None };
        let mut module = None;
        if self.sees("S") {
            let earlier = self.substitution()?;
            if !self.is_module(earlier) {
                return self.specialization(earlier, facts);
            }
            module = Some(earlier);
        }
        let name = self.unqualified_name(scope, module, facts)?;
        if !self.sees("I") {
            return Some(name);
        }
        self.substitutions.push(name);
        self.specialization(name, facts)
    }

    fn nested_name(&mut self, facts: &mut NameFacts) -> Option<Id> {
        facts.has_explicit_object = self.eat("H");
        facts.qualifiers = self.qualifiers();
        facts.reference = self.reference_qualifier();
        let mut prefix = None;
        let mut module = None;
        loop {
            facts.arguments = None;
            let name = match &self.peek() {
                b"St" if prefix.is_none() => {
                    self.take(2)?;
                    prefix = Some(self.text("std"));
                    continue;
                }
                [b'S', _] => {
                    let earlier = self.substitution()?;
                    if self.is_module(earlier) {
                        module = Some(earlier);
                    } else if prefix.is_none() {
                        prefix = Some(earlier);
                    } else {
                        return None;
                    }
                    continue;
                }
                // An `M` marks a data member whose initializer holds a lambda.
                [b'M', _] => {
                    self.take(1)?;
                    continue;
                }
                [b'I', _] => self.specialization(prefix?, facts)?,
                [b'T', _] if prefix.is_none() => self.template_parameter()?,
                b"Dt" | b"DT" if prefix.is_none() => self.decltype()?,
                _ => self.unqualified_name(prefix, module.take(), facts)?,
            };
            if self.eat("E") {
                return Some(name);
            }
            self.substitutions.push(name);
            prefix = Some(name);
        }
    }

    fn local_name(&mut self, facts: &mut NameFacts) -> Option<Id> {
        let function = self.encoding()?;
        self.expect("E")?;
        let outer_levels = std::mem::take(&mut self.levels);
        let entity = if self.eat("s") {
            self.text("string literal")
        } else if self.eat("d") {
            let number = self.ordinal(10)?;
            let name = self.name(facts)?;
            self.add(Node::DefaultArgument(number, name))
        } else {
            self.name(facts)?
        };
        if !facts.is_of_encoding {
            self.levels = outer_levels;
        }
        self.discriminator();
        Some(self.add(Node::Local(function, entity)))
    }

    /// A discriminator tells apart entities of one name in one function, and is not spelled.
    fn discriminator(&mut self) {
        if matches!(self.peek(), [b'_', b'0'..=b'9']) {
            self.take(2);
        } else if self.eat("__") {
            self.digits();
            self.eat("_");
        }
    }

    pub(super) fn unqualified_name(
        &mut self,
        mut scope: Option<Id>,
        module: Option<Id>,
        facts: &mut NameFacts,
    ) -> Option<Id> {
        let module = self.module_name(module)?;
        let is_friend = scope.is_some() && self.eat("F");
        // An `L` marks internal linkage.
        self.eat("L");
        facts.has_no_result = false;
        let mut name = match &self.peek() {
            [b'0'..=b'9', _] => self.source_name()?,
            b"Ut" => {
                self.take(2)?;
                let number = self.ordinal(10)?;
                self.add(Node::UnnamedType(number))
            }
            b"Ul" => self.closure(facts.is_of_encoding)?,
            b"DC" => {
                self.take(2)?;
                let names = self.list_until("E", Self::source_name)?;
                self.add(Node::StructuredBinding(names))
            }
            [b'C' | b'D', _] => {
                facts.has_no_result = true;
                if let Node::Abbreviation { class, .. } = self.nodes[scope?] {
                    scope = Some(self.add(Node::Abbreviation { class, is_in_full: true }));
                }
                self.constructor_or_destructor(scope?)?
            }
            code => {
                facts.has_no_result = code == b"cv";
                self.operator_name(facts.is_of_encoding)?
            }
        };
        if let Some(module) = module {
            name = self.add(Node::Attached(name, module));
        }
        name = self.abi_tags(name)?;
        if is_friend {
            name = self.add(Node::Friend(name));
        }
        if let Some(scope) = scope {
            name = self.add(Node::Nested(scope, name));
        }
        Some(name)
    }

    fn constructor_or_destructor(&mut self, class: Id) -> Option<Id> {
        let is_destructor = self.take(1)? == "D";
        let is_inherited = self.eat("I");
        if !self.sees_digit() {
            return None;
        }
        self.take(1)?;
        if is_inherited {
            self.r#type()?;
        }
        // GNU's choice shows in an inherited constructor, which it names after the base, and in an unnamed class.
        let name = if self.dialect == Dialect::Gnu { self.class_name } else { self.last_identifier(class) };
        Some(self.add(if is_destructor { Node::Destructor(name) } else { Node::Constructor(name) }))
    }

    fn last_identifier(&self, mut name: Id) -> &'a str {
        for _ in 0..super::LONGEST_SEARCH {
            name = match self.nodes[name] {
                Node::Text(text) => return text,
                Node::Abbreviation { class, .. } => return class.template,
                Node::Nested(_, last) => last,
                Node::Template(inner, _) | Node::AbiTag(inner, _) | Node::Attached(inner, _) => inner,
                _ => break,
            };
        }
        ""
    }

    pub(super) fn operator_name(&mut self, is_of_encoding: bool) -> Option<Id> {
        let node = match self.take(2)? {
            "cv" => {
                self.is_in_conversion = is_of_encoding;
                self.leaves_arguments = true;
                let target = self.r#type()?;
                self.is_in_conversion = false;
                self.leaves_arguments = false;
                Node::Conversion(target)
            }
            "li" => Node::Prefixed("operator\"\" ", self.source_name()?),
            code if matches!(code.as_bytes(), [b'v', b'0'..=b'9']) => {
                Node::Prefixed("operator ", self.source_name()?)
            }
            code => Node::Operator(Operator::find(code)?),
        };
        Some(self.add(node))
    }

    pub(super) fn identifier(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        if length == 0 {
            return None;
        }
        self.take(length)
    }

    pub(super) fn source_name(&mut self) -> Option<Id> {
        let name = self.identifier()?;
        self.class_name = if name.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { name };
        Some(self.text(self.class_name))
    }

    fn abi_tags(&mut self, mut name: Id) -> Option<Id> {
        while self.eat("B") {
            let tag = self.identifier()?;
            name = self.add(Node::AbiTag(name, tag));
        }
        Some(name)
    }

    /// Extends `module` by the parts that follow, if there are any.
    pub(super) fn module_name(&mut self, mut module: Option<Id>) -> Option<Option<Id>> {
        while self.eat("W") {
            let separator = if self.eat("P") { ":" } else { "." };
            let part = self.identifier()?;
            let longer = self.add(Node::Module(module, separator, part));
            self.substitutions.push(longer);
            module = Some(longer);
        }
        Some(module)
    }

    pub(super) fn is_module(&self, id: Id) -> bool {
        matches!(self.nodes[id], Node::Module(..))
    }

    pub(super) fn substitution(&mut self) -> Option<Id> {
        self.expect("S")?;
        let code = self.peek()[0];
        let Some(class) = ABBREVIATIONS.iter().find(|class| class.code == code) else {
            let index = self.ordinal(36)?;
            return self.substitutions.get(index).copied();
        };
        self.take(1)?;
        self.class_name = class.template;
        let name = self.add(Node::Abbreviation { class, is_in_full: false });
        let tagged = self.abi_tags(name)?;
        if tagged != name {
            self.substitutions.push(tagged);
        }
        Some(tagged)
    }
}
