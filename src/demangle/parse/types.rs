//! `<type>`.

use super::Parser;
use super::names::NameFacts;
use crate::demangle::node::{Function, Id, Node, Qualifiers, Reference};

impl Parser<'_> {
    pub(super) fn r#type(&mut self) -> Option<Id> {
        match self.builtin_type() {
            Some(builtin) => Some(builtin),
            None => self.descend(Self::substitutable_type),
        }
    }

    fn builtin_type(&mut self) -> Option<Id> {
        let code = self.peek();
        let name = match &code {
            [b'a', _] => "signed char",
            [b'b', _] => "bool",
            [b'c', _] => "char",
            [b'd', _] => "double",
            [b'e', _] => "long double",
            [b'f', _] => "float",
            [b'g', _] => "__float128",
            [b'h', _] => "unsigned char",
            [b'i', _] => "int",
            [b'j', _] => "unsigned int",
            [b'l', _] => "long",
            [b'm', _] => "unsigned long",
            [b'n', _] => "__int128",
            [b'o', _] => "unsigned __int128",
            [b's', _] => "short",
            [b't', _] => "unsigned short",
            [b'v', _] => "void",
            [b'w', _] => "wchar_t",
            [b'x', _] => "long long",
            [b'y', _] => "unsigned long long",
            [b'z', _] => "...",
            b"Da" => "auto",
            b"Dc" => "decltype(auto)",
            b"Dd" => "decimal64",
            b"De" => "decimal128",
            b"Df" => "decimal32",
            b"Dh" => "half",
            b"Di" => "char32_t",
            b"Dn" => self.pick("decltype(nullptr)", "std::nullptr_t"),
            b"Ds" => "char16_t",
            b"Du" => "char8_t",
            _ => return None,
        };
        self.take(if code[0] == b'D' { 2 } else { 1 })?;
        Some(self.add(Node::Builtin(name)))
    }

    fn substitutable_type(&mut self) -> Option<Id> {
        let id = match &self.peek() {
            b"DF" => return self.floating_type(),
            [b'r' | b'V' | b'K' | b'F', _] | b"Do" | b"DO" | b"Dw" | b"Dx" => {
                self.qualified_or_function_type()?
            }
            [b'U', b'0'..=b'9'] => self.vendor_qualified_type()?,
            b"Dt" | b"DT" => self.decltype()?,
            [b'D', _] | b"Ts" | b"Tu" | b"Te" => self.two_letter_type()?,
            [b'T', _] => {
                let parameter = self.template_parameter()?;
                if self.sees("I") && !self.leaves_arguments {
                    self.substitutions.push(parameter);
                    self.with_any_arguments(parameter)?
                } else {
                    parameter
                }
            }
            [b'S', second] if *second != b't' => {
                let mut earlier = self.substitution()?;
                if self.is_module(earlier) {
                    earlier = self.unqualified_name(None, Some(earlier), &mut NameFacts::default())?;
                    self.substitutions.push(earlier);
                }
                if !self.sees("I") {
                    return Some(earlier);
                }
                self.with_any_arguments(earlier)?
            }
            [b'0'..=b'9' | b'N' | b'Z' | b'S' | b'W' | b'U', _] => self.plain_name()?,
            _ => self.one_letter_type()?,
        };
        self.substitutions.push(id);
        Some(id)
    }

    fn one_letter_type(&mut self) -> Option<Id> {
        let node = match self.take(1)? {
            "P" => Node::Pointer(self.r#type()?),
            "R" => Node::Reference(self.r#type()?, Reference::Lvalue),
            "O" => Node::Reference(self.r#type()?, Reference::Rvalue),
            "M" => Node::MemberPointer { class: self.r#type()?, member: self.r#type()? },
            "C" => Node::Sequence(vec![self.r#type()?, self.text(self.pick(" _Complex", " complex"))]),
            "G" => Node::Sequence(vec![self.r#type()?, self.text(self.pick(" _Imaginary", " imaginary"))]),
            "A" => {
                let size = if self.eat("_") { None } else { Some(self.dimension()?) };
                Node::Array(self.r#type()?, size)
            }
            "u" => {
                let name = self.source_name()?;
                if !self.eat("I") {
                    return Some(name);
                }
                let operands = self.list_until("E", Self::template_argument)?;
                let operands = self.add(Node::ArgumentPack(operands));
                Node::Sequence(vec![name, self.between("(", operands, ")")])
            }
            _ => return None,
        };
        Some(self.add(node))
    }

    fn two_letter_type(&mut self) -> Option<Id> {
        let node = match self.take(2)? {
            "Dp" => Node::PackExpansion(self.r#type()?),
            "Dv" => {
                self.eat("_");
                let size = self.dimension()?;
                Node::Vector(self.r#type()?, size)
            }
            "Dk" => Node::Sequence(vec![self.plain_name()?, self.text(" auto")]),
            "DK" => Node::Sequence(vec![self.plain_name()?, self.text(" decltype(auto)")]),
            "DB" => Node::Sequence(vec![self.text("_BitInt("), self.dimension()?, self.text(")")]),
            "DU" => Node::Sequence(vec![self.text("unsigned _BitInt("), self.dimension()?, self.text(")")]),
            "Ts" => Node::Prefixed("struct ", self.plain_name()?),
            "Tu" => Node::Prefixed("union ", self.plain_name()?),
            "Te" => Node::Prefixed("enum ", self.plain_name()?),
            _ => return None,
        };
        Some(self.add(node))
    }

    fn floating_type(&mut self) -> Option<Id> {
        if self.eat("DF16b") {
            return Some(self.add(Node::Builtin("std::bfloat16_t")));
        }
        self.expect("DF")?;
        let bits = self.digits();
        let bits = self.text(bits);
        match self.take(1)? {
            "_" => Some(self.between("_Float", bits, "")),
            "x" => Some(self.between("_Float", bits, "x")),
            _ => None,
        }
    }

    fn dimension(&mut self) -> Option<Id> {
        let digits = self.digits();
        let size = if digits.is_empty() { self.expression()? } else { self.text(digits) };
        self.expect("_")?;
        Some(size)
    }

    pub(super) fn decltype(&mut self) -> Option<Id> {
        self.take(2)?;
        let expression = self.expression()?;
        self.expect("E")?;
        Some(self.add(Node::Decltype(expression)))
    }

    fn vendor_qualified_type(&mut self) -> Option<Id> {
        self.expect("U")?;
        let name = self.source_name()?;
        let qualifier = self.with_any_arguments(name)?;
        let parts = vec![self.r#type()?, self.text(" "), qualifier];
        Some(self.add(Node::Sequence(parts)))
    }

    pub(super) fn qualifiers(&mut self) -> Qualifiers {
        let mut qualifiers = Qualifiers::empty();
        qualifiers.set(Qualifiers::RESTRICT, self.eat("r"));
        qualifiers.set(Qualifiers::VOLATILE, self.eat("V"));
        qualifiers.set(Qualifiers::CONST, self.eat("K"));
        qualifiers
    }

    pub(super) fn reference_qualifier(&mut self) -> Option<Reference> {
        if self.eat("R") {
            Some(Reference::Lvalue)
        } else if self.eat("O") {
            Some(Reference::Rvalue)
        } else {
            None
        }
    }

    /// A function type's qualifiers are part of it, and so make no substitution of their own.
    fn qualified_or_function_type(&mut self) -> Option<Id> {
        let qualifiers = self.qualifiers();
        if !matches!(&self.peek(), [b'F', _] | b"Do" | b"DO" | b"Dw" | b"Dx") {
            let inner = self.r#type()?;
            return Some(self.add(Node::Qualified(inner, qualifiers)));
        }
        let mut function = Function { qualifiers, ..Function::default() };
        if self.eat("Do") {
            function.exceptions = Some(self.text(" noexcept"));
        } else if self.eat("DO") {
            let condition = self.expression()?;
            self.expect("E")?;
            function.exceptions = Some(self.between(" noexcept(", condition, ")"));
        } else if self.eat("Dw") {
            let types = self.list_until("E", Self::r#type)?;
            let types = self.add(Node::ArgumentPack(types));
            function.exceptions = Some(self.between(" throw(", types, ")"));
        }
        if self.eat("Dx") {
            let mut parts = vec![self.text(self.pick(" transaction_safe", ""))];
            parts.extend(function.exceptions);
            function.exceptions = Some(self.add(Node::Sequence(parts)));
        }
        self.expect("F")?;
        // A `Y` marks extern "C".
        self.eat("Y");
        function.result = Some(self.r#type()?);
        function.parameters = self.parameters()?;
        function.reference = self.reference_qualifier();
        self.expect("E")?;
        Some(self.add(Node::Function(function)))
    }

    /// One type or more, where a lone `void` means none.
    pub(super) fn parameters(&mut self) -> Option<Vec<Id>> {
        let mut types = vec![self.r#type()?];
        while !matches!(&self.peek(), [0 | b'E' | b'.' | b'Q' | b'_', _] | b"RE" | b"OE") {
            types.push(self.r#type()?);
        }
        if types.len() == 1 && matches!(self.nodes[types[0]], Node::Builtin("void")) {
            types.clear();
        }
        Some(types)
    }
}
