//! `<expression>`, which appears in template arguments, `decltype` and constraints.

use super::Parser;
use crate::demangle::Dialect;
use crate::demangle::node::{Expression, Id, Node};
use crate::demangle::operators::{Form, Operator};

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Option<Id> {
        self.descend(|parser| match &parser.peek() {
            [b'L', _] => parser.primary_expression(),
            [b'T', _] => parser.template_parameter(),
            [b'0'..=b'9', _] | b"on" | b"dn" => parser.base_unresolved_name(None),
            [b'u', _] => parser.vendor_expression(),
            _ => parser.coded_expression(),
        })
    }

    fn expressions(&mut self) -> Option<Vec<Id>> {
        self.list_until("E", Self::expression)
    }

    fn add_expression(&mut self, expression: Expression<'a>) -> Option<Id> {
        Some(self.add(Node::Expression(expression)))
    }

    fn primary_expression(&mut self) -> Option<Id> {
        self.expect("L")?;
        if self.eat("_Z") || self.eat("Z") {
            let entity = self.encoding()?;
            self.expect("E")?;
            return Some(entity);
        }
        let code = self.peek();
        let of = if &code == b"Ul" { self.closure(false)? } else { self.r#type()? };
        let value = self.take_while(|c| c != 'E');
        self.expect("E")?;
        match &code {
            b"Dn" if self.dialect == Dialect::Llvm => Some(self.text("nullptr")),
            b"Dn" if value.is_empty() => Some(of),
            b"Ul" => self.add_expression(Expression::Lambda(of)),
            [b'A', _] => self.add_expression(Expression::StringLiteral(of)),
            _ if value.is_empty() => None,
            _ => self.add_expression(Expression::Literal(of, value)),
        }
    }

    fn vendor_expression(&mut self) -> Option<Id> {
        self.expect("u")?;
        let name = self.source_name()?;
        let operands = self.list_until("E", Self::template_argument)?;
        self.add_expression(Expression::Call(name, operands))
    }

    fn coded_expression(&mut self) -> Option<Id> {
        let code = self.take(2)?;
        let expression = match code {
            "sr" => return self.unresolved_name(),
            "tr" => return Some(self.text("throw")),
            "fp" if self.eat("T") => return Some(self.text("this")),
            "gs" | "sp" => {
                let inner = self.expression()?;
                let node =
                    if code == "gs" { Node::Prefixed("::", inner) } else { Node::PackExpansion(inner) };
                return Some(self.add(node));
            }
            "so" => return self.subobject(),
            "fp" => self.function_parameter()?,
            "fL" if self.sees_digit() => {
                self.digits();
                self.expect("p")?;
                self.function_parameter()?
            }
            "fl" => Expression::Fold(self.operator()?, None, Some(self.expression()?)),
            "fr" => Expression::Fold(self.operator()?, Some(self.expression()?), None),
            "fL" | "fR" => {
                Expression::Fold(self.operator()?, Some(self.expression()?), Some(self.expression()?))
            }
            "il" => Expression::Braced(None, self.expressions()?),
            "tl" => Expression::Braced(Some(self.r#type()?), self.expressions()?),
            "di" | "dx" | "dX" => Expression::Designated(self.designator(code)?, self.expression()?),
            "cv" => self.cast()?,
            "sZ" => Expression::SizeofPack(self.expression()?),
            "sP" => {
                let elements = self.list_until("E", Self::template_argument)?;
                Expression::SizeofPack(self.add(Node::ArgumentPack(elements)))
            }
            "rq" => Expression::Requires(Vec::new(), self.list_until("E", Self::requirement)?),
            "rQ" => {
                let parameters = self.list_until("_", Self::r#type)?;
                Expression::Requires(parameters, self.list_until("E", Self::requirement)?)
            }
            // A call that argument-dependent lookup does not apply to.
            "cp" => Expression::Call(self.expression()?, self.expressions()?),
            _ => self.operands(Operator::find(code)?)?,
        };
        self.add_expression(expression)
    }

    fn operator(&mut self) -> Option<&'static Operator> {
        Operator::find(self.take(2)?)
    }

    fn operands(&mut self, operator: &'static Operator) -> Option<Expression<'a>> {
        Some(match operator.form {
            Form::Increment if !self.eat("_") => Expression::Postfix(operator, self.expression()?),
            Form::Prefix | Form::Increment => Expression::Prefix(operator, self.expression()?),
            Form::Binary => Expression::Binary(operator, self.expression()?, self.expression()?),
            Form::Conditional => {
                Expression::Conditional(self.expression()?, self.expression()?, self.expression()?)
            }
            Form::Call => Expression::Call(self.expression()?, self.expressions()?),
            Form::Cast => Expression::NamedCast(operator, self.r#type()?, self.expression()?),
            Form::OfType => Expression::Keyword(operator, self.r#type()?),
            Form::OfExpression => Expression::Keyword(operator, self.expression()?),
            Form::New => self.new_expression(operator)?,
        })
    }

    fn new_expression(&mut self, operator: &'static Operator) -> Option<Expression<'a>> {
        let placement = self.list_until("_", Self::expression)?;
        let mut of = self.r#type()?;
        let mut initializer = None;
        if self.eat("pi") {
            initializer = Some(self.expressions()?);
        } else if self.eat("il") {
            let elements = self.expressions()?;
            of = self.add_expression(Expression::Braced(Some(of), elements))?;
        } else {
            self.expect("E")?;
        }
        Some(Expression::New { operator, placement, of, initializer })
    }

    fn cast(&mut self) -> Option<Expression<'a>> {
        let target = self.r#type()?;
        if self.eat("_") {
            return Some(Expression::ListCast(target, self.expressions()?));
        }
        Some(Expression::Cast(target, self.expression()?))
    }

    fn function_parameter(&mut self) -> Option<Expression<'a>> {
        self.qualifiers();
        Some(Expression::FunctionParameter(self.ordinal(10)?))
    }

    fn designator(&mut self, code: &str) -> Option<Id> {
        if code == "di" {
            let field = self.source_name()?;
            return Some(self.add(Node::Prefixed(".", field)));
        }
        let mut index = self.expression()?;
        if code == "dX" {
            let range = vec![index, self.text(" ... "), self.expression()?];
            index = self.add(Node::Sequence(range));
        }
        Some(self.between("[", index, "]"))
    }

    fn subobject(&mut self) -> Option<Id> {
        let of = self.r#type()?;
        let object = self.expression()?;
        let sign = if self.eat("n") { " at offset -" } else { " at offset " };
        let digits = self.digits();
        let offset = self.text(if digits.is_empty() { "0" } else { digits });
        // Which member of each union it is in, and whether it is one past the end, are not spelled.
        self.take_while(|c| c == '_' || c == 'p' || c.is_ascii_digit());
        self.expect("E")?;
        let parts = vec![object, self.between(".<", of, sign), offset, self.text(">")];
        Some(self.add(Node::Sequence(parts)))
    }

    fn requirement(&mut self) -> Option<Id> {
        let node = match self.take(1)? {
            "T" => Node::Prefixed("typename ", self.r#type()?),
            "Q" => Node::Prefixed("requires ", self.expression()?),
            "X" => {
                let expression = self.expression()?;
                if !self.sees("N") && !self.sees("R") {
                    return Some(expression);
                }
                let mut parts = vec![self.between("{", expression, "}")];
                if self.eat("N") {
                    parts.push(self.text(" noexcept"));
                }
                if self.eat("R") {
                    parts.push(self.text(" -> "));
                    parts.push(self.plain_name()?);
                }
                Node::Sequence(parts)
            }
            _ => return None,
        };
        Some(self.add(node))
    }

    /// What follows `sr`.
    fn unresolved_name(&mut self) -> Option<Id> {
        // After `srN`, GCC makes each qualifier a substitution and Clang does not. Each demangler follows its compiler.
        let mut scope = if self.dialect == Dialect::Llvm && self.has_qualifier_levels && self.eat("N") {
            let first = self.r#type()?;
            self.with_any_arguments(first)?
        } else if self.sees_digit() && self.has_qualifier_levels {
            let first = self.source_name()?;
            self.with_any_arguments(first)?
        } else {
            let scope = self.r#type()?;
            return self.base_unresolved_name(Some(scope));
        };
        while !self.eat("E") {
            scope = self.base_unresolved_name(Some(scope))?;
        }
        self.base_unresolved_name(Some(scope))
    }

    fn base_unresolved_name(&mut self, scope: Option<Id>) -> Option<Id> {
        let mut name = if self.sees_digit() {
            self.source_name()?
        } else if self.eat("dn") {
            let class = if self.sees_digit() { self.source_name()? } else { self.r#type()? };
            self.add(Node::Prefixed("~", class))
        } else {
            self.eat("on");
            self.operator_name(false)?
        };
        if let Some(scope) = scope {
            name = self.add(Node::Nested(scope, name));
        }
        self.with_any_arguments(name)
    }
}
