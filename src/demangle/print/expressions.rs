//! Expressions. GNU puts nearly every operand in parentheses, and LLVM only those that precedence requires.

use super::Printer;
use crate::demangle::node::{Expression, Id, Node};
use crate::demangle::operators::{Form, Operator, Precedence};

impl Printer<'_> {
    pub(super) fn expression(&mut self, expression: &Expression) {
        match *expression {
            Expression::Literal(of, value) => self.literal(of, value),
            Expression::StringLiteral(of) => self.between("\"<", of, ">\""),
            Expression::Lambda(id) => {
                self.write("[]");
                if let Node::Closure(closure) = &self.nodes[id] {
                    self.closure_signature(id, closure);
                }
                self.write("{...}");
            }
            Expression::FunctionParameter(index) if self.is_gnu => {
                self.write(&format!("{{parm#{}}}", index + 1))
            }
            Expression::FunctionParameter(index) => {
                self.write("fp");
                self.ordinal(index);
            }
            Expression::Prefix(operator, operand) => self.prefix(operator, operand),
            Expression::Postfix(operator, operand) => {
                self.operand(operand, |level| level > Precedence::Postfix);
                self.write(operator.symbol);
            }
            Expression::Binary(operator, left, right) => {
                let closes_arguments = self.context.is_in_arguments && matches!(operator.symbol, ">" | ">>");
                let needs_parentheses = self.pick(operator.symbol == ">", closes_arguments);
                if needs_parentheses {
                    self.bracketed("(", ")", |printer| printer.binary(operator, left, right));
                } else {
                    self.binary(operator, left, right);
                }
            }
            Expression::Conditional(condition, then, otherwise) => {
                self.operand(condition, |level| level >= Precedence::Conditional);
                self.write(self.pick("?", " ? "));
                self.operand(then, |_| false);
                self.write(" : ");
                self.operand(otherwise, |level| level > Precedence::Assignment);
            }
            Expression::Call(callee, ref arguments) => {
                let callee = match &self.nodes[callee] {
                    Node::Function(function) if self.is_gnu => function.name.unwrap_or(callee),
                    _ => callee,
                };
                self.operand(callee, |_| false);
                self.parenthesized_list(arguments);
            }
            Expression::Cast(target, operand) => {
                self.parenthesized(target);
                self.operand(operand, |_| true);
            }
            Expression::ListCast(target, ref operands) => {
                self.parenthesized(target);
                self.parenthesized_list(operands);
            }
            Expression::NamedCast(operator, target, operand) => {
                self.write(operator.symbol);
                self.between("<", target, ">");
                self.parenthesized(operand);
            }
            Expression::Keyword(operator, operand) => {
                self.write(operator.symbol);
                self.write(" ");
                if operator.form == Form::OfType {
                    self.parenthesized(operand);
                } else {
                    self.operand(operand, |_| true);
                }
            }
            Expression::New { operator, ref placement, of, ref initializer } => {
                self.write(self.pick("new", operator.symbol));
                if !placement.is_empty() {
                    self.write(self.pick(" ", ""));
                    self.parenthesized_list(placement);
                }
                self.between(" ", of, "");
                if let Some(arguments) = initializer
                    && (self.is_gnu || !arguments.is_empty())
                {
                    self.parenthesized_list(arguments);
                }
            }
            Expression::Braced(of, ref elements) => {
                if let Some(of) = of {
                    self.node(of);
                }
                self.write("{");
                self.list(elements);
                self.write("}");
            }
            Expression::Designated(designator, value) => {
                self.node(designator);
                if matches!(self.nodes[value], Node::Expression(Expression::Designated(..))) {
                    return self.node(value);
                }
                self.write(self.pick("=", " = "));
                self.operand(value, |_| false);
            }
            Expression::Fold(operator, left, right) => {
                self.bracketed("(", ")", |printer| printer.fold(operator, left, right));
            }
            Expression::SizeofPack(pack) => self.sizeof_pack(pack),
            Expression::Requires(ref parameters, ref requirements) => self.requires(parameters, requirements),
        }
    }

    pub(super) fn precedence(&self, id: Id) -> Precedence {
        match self.nodes[id] {
            Node::Expression(Expression::Prefix(operator, _)) if operator.form == Form::Increment => {
                Precedence::Unary
            }
            Node::Expression(
                Expression::Prefix(operator, _)
                | Expression::Postfix(operator, _)
                | Expression::Binary(operator, ..)
                | Expression::NamedCast(operator, ..)
                | Expression::Keyword(operator, _)
                | Expression::New { operator, .. },
            ) => operator.precedence,
            Node::Expression(Expression::Conditional(..)) => Precedence::Conditional,
            Node::Expression(Expression::Call(..)) => Precedence::Postfix,
            Node::Expression(Expression::Cast(..) | Expression::ListCast(..)) => Precedence::Cast,
            _ => Precedence::Primary,
        }
    }

    /// `is_too_loose` says at which precedences LLVM wants parentheses.
    fn operand(&mut self, id: Id, is_too_loose: impl Fn(Precedence) -> bool) {
        if self.is_gnu {
            self.gnu_operand(id);
        } else if is_too_loose(self.precedence(id)) {
            self.parenthesized(id);
        } else {
            self.node(id);
        }
    }

    pub(super) fn gnu_operand(&mut self, id: Id) {
        match self.nodes[id] {
            Node::Text(_)
            | Node::Nested(..)
            | Node::Expression(Expression::Braced(..) | Expression::FunctionParameter(_)) => self.node(id),
            _ => self.parenthesized(id),
        }
    }

    fn prefix(&mut self, operator: &Operator, mut operand: Id) {
        // GNU spells the address of an unqualified member function as C++ does, without its parameters.
        if self.is_gnu
            && operator.code == "ad"
            && let Node::Function(function) = &self.nodes[operand]
            && function.qualifiers.is_empty()
            && function.reference.is_none()
            && let Some(name) = function.name
            && matches!(self.nodes[name], Node::Nested(..))
        {
            operand = name;
        }
        self.write(operator.symbol);
        if operator.is_word() {
            self.write(" ");
        }
        self.operand(operand, |level| level >= Precedence::Unary && !operator.is_word());
    }

    fn binary(&mut self, operator: &Operator, left: Id, right: Id) {
        let precedence = operator.precedence;
        let is_assignment = precedence == Precedence::Assignment;
        self.operand(
            left,
            |level| if is_assignment { level >= Precedence::LogicalOr } else { level > precedence },
        );
        if operator.code == "ix" {
            return self.bracketed("[", "]", |printer| printer.node(right));
        }
        self.infix(operator);
        self.operand(right, |level| if is_assignment { level > precedence } else { level >= precedence });
    }

    fn infix(&mut self, operator: &Operator) {
        let is_spaced = !self.is_gnu && operator.precedence > Precedence::PointerToMember;
        if is_spaced && operator.precedence != Precedence::Comma {
            self.write(" ");
        }
        self.write(operator.symbol);
        if is_spaced {
            self.write(" ");
        }
    }

    fn fold(&mut self, operator: &Operator, left: Option<Id>, right: Option<Id>) {
        let symbol = self.pick(operator.symbol.to_owned(), format!(" {} ", operator.symbol));
        if let Some(left) = left {
            self.fold_operand(left, right.is_none());
            self.write(&symbol);
        }
        self.write("...");
        if let Some(right) = right {
            self.write(&symbol);
            let is_pack = left.is_none_or(|left| self.pack_length(left).is_none());
            self.fold_operand(right, is_pack);
        }
    }

    fn fold_operand(&mut self, operand: Id, is_pack: bool) {
        if self.is_gnu {
            // With no element chosen, each pack is spelled whole.
            self.context.element = usize::MAX;
            self.gnu_operand(operand);
        } else if is_pack {
            self.bracketed("(", ")", |printer| printer.pack_expansion(operand));
        } else {
            self.operand(operand, |level| level > Precedence::Cast);
        }
    }

    /// GNU gives the count, and LLVM the elements.
    fn sizeof_pack(&mut self, pack: Id) {
        let elements = self.elements(pack);
        if !self.is_gnu {
            return match elements {
                Some(_) => self.between("sizeof... (", pack, ")"),
                None => self.bracketed("sizeof...(", ")", |printer| printer.pack_expansion(pack)),
            };
        }
        let mut count = if elements.is_none() { self.pack_length(pack).unwrap_or(0) } else { 0 };
        for &element in elements.unwrap_or_default() {
            self.spend(1);
            count += match self.nodes[element] {
                Node::PackExpansion(pattern) => self.pack_length(pattern).unwrap_or(0),
                _ => 1,
            };
        }
        self.number(count);
    }

    fn requires(&mut self, parameters: &[Id], requirements: &[Id]) {
        self.write("requires ");
        if !parameters.is_empty() {
            self.parenthesized_list(parameters);
            self.write(" ");
        }
        self.bracketed("{", " }", |printer| {
            for &requirement in requirements {
                printer.between(" ", requirement, ";");
            }
        });
    }

    fn literal(&mut self, of: Id, value: &str) {
        let builtin = if let Node::Builtin(name) = self.nodes[of] { name } else { "" };
        let suffix = match (builtin, value) {
            ("bool", "0") => return self.write("false"),
            ("bool", "1") => return self.write("true"),
            ("float" | "double" | "long double" | "__float128", _) => {
                return self.floating_literal(builtin, value);
            }
            ("int", _) => "",
            ("unsigned int", _) => "u",
            ("long", _) => "l",
            ("unsigned long", _) => "ul",
            ("long long", _) => "ll",
            ("unsigned long long", _) => "ull",
            _ => {
                self.parenthesized(of);
                ""
            }
        };
        if value.starts_with('n') {
            self.write("-");
        }
        self.write(value.trim_start_matches('n'));
        self.write(suffix);
    }

    /// The value is mangled as its bits in hexadecimal, which GNU shows as they are.
    fn floating_literal(&mut self, of: &str, value: &str) {
        let text = match (of, u64::from_str_radix(value, 16)) {
            ("float", Ok(bits)) if !self.is_gnu => hexadecimal(f32::from_bits(bits as u32).into()) + "f",
            ("double", Ok(bits)) if !self.is_gnu => hexadecimal(f64::from_bits(bits)),
            _ => format!("({of})[{value}]"),
        };
        self.write(&text);
    }
}

/// As C's `%a` prints it.
fn hexadecimal(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if !value.is_finite() {
        return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
    }
    const FRACTION_BITS: u32 = 52;
    const EXPONENT_BIAS: i32 = 1023;
    let biased = (value.abs().to_bits() >> FRACTION_BITS) as i32;
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - EXPONENT_BIAS };
    let fraction = format!(".{:013x}", value.to_bits() & ((1 << FRACTION_BITS) - 1));
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}0x{}{fraction}p{exponent:+}", biased.min(1))
}
