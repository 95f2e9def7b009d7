//! Whether a script's expression is a number or an address.
//!
//! The loader moves the addresses of a position-independent output, and leaves its numbers alone. Relocations are
//! scanned before layout, so this has to be known before most values are.

use crate::script::ast::{Binary, Expr, Name, Query, Unary};

#[derive(Clone, Copy, PartialEq)]
pub enum Nature {
    Number,
    Address,
    /// A condition chooses between the two, and only layout can evaluate it.
    Either,
}

/// What is known where an expression stands.
pub trait ExpressionContext {
    fn nature_of_symbol(&self, name: Name) -> Nature;
    fn value_of(&self, expression: &Expr) -> Option<u64>;
}

pub fn nature_of(expression: &Expr, facts: &impl ExpressionContext) -> Nature {
    use Nature::*;
    let nature = |operand: &Expr| nature_of(operand, facts);
    match expression {
        Expr::Dot | Expr::Query(Query::Address, _) | Expr::SegmentStart(..) => Address,
        Expr::Symbol(name) => facts.nature_of_symbol(name),
        Expr::Unary(Unary::DataSegmentEnd, operand) => nature(operand),
        Expr::Binary(Binary::DataSegmentAlign | Binary::DataSegmentRelroEnd, ..) => Address,
        Expr::Binary(Binary::Subtract, left, right) => match (nature(left), nature(right)) {
            (Number, _) | (_, Address) => Number,
            (Address, Number) => Address,
            _ => Either,
        },
        Expr::Binary(
            Binary::Add | Binary::BitAnd | Binary::BitOr | Binary::Min | Binary::Max | Binary::Align,
            left,
            right,
        ) => match (nature(left), nature(right)) {
            (Address, _) | (_, Address) => Address,
            (Number, Number) => Number,
            _ => Either,
        },
        Expr::Conditional(test, yes, no) => match facts.value_of(test) {
            Some(0) => nature(no),
            Some(_) => nature(yes),
            None => {
                let yes = nature(yes);
                let no = nature(no);
                if yes == no { yes } else { Either }
            }
        },
        _ => Number,
    }
}
