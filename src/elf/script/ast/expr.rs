//! A script's expressions.

use super::{Assertion, Name};

/// The parser bounds the depth of an expression, so it is safe to walk by recursion.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr<'a> {
    Number(u64),
    /// The location counter.
    Dot,
    Symbol(Name<'a>),
    Unary(Unary, Box<Expr<'a>>),
    Binary(Binary, Box<Expr<'a>>, Box<Expr<'a>>),
    /// A condition, and the values if it holds and if not.
    Conditional(Box<Expr<'a>>, Box<Expr<'a>>, Box<Expr<'a>>),
    /// A question about a named section, region or symbol.
    Query(Query, Name<'a>),
    SizeOfHeaders,
    MaxPageSize,
    CommonPageSize,
    /// `SEGMENT_START(segment, default)`.
    SegmentStart(Name<'a>, Box<Expr<'a>>),
    Assert(Box<Assertion<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Negate,
    Not,
    Complement,
    Absolute,
    Log2Ceil,
    DataSegmentEnd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Min,
    Max,
    /// `ALIGN(value, alignment)`. `ALIGN(n)`, `BLOCK(n)` and `NEXT(n)` align `.`.
    Align,
    /// `DATA_SEGMENT_ALIGN(max_page_size, common_page_size)`.
    DataSegmentAlign,
    /// `DATA_SEGMENT_RELRO_END(offset, value)`.
    DataSegmentRelroEnd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Query {
    Address,
    LoadAddress,
    Size,
    Alignment,
    Origin,
    Length,
    Defined,
}

impl Binary {
    /// Whether the result is 0 or 1.
    pub fn gives_truth(self) -> bool {
        use Binary::*;
        matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual | And | Or)
    }
}

impl<'a> Expr<'a> {
    pub fn binary(operator: Binary, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
        Expr::Binary(operator, Box::new(left), Box::new(right))
    }

    /// Calls `visit` with each symbol whose value this may need.
    pub fn each_symbol(&self, visit: &mut impl FnMut(Name<'a>)) {
        self.walk(&mut |part| {
            if let Expr::Symbol(name) = part {
                visit(name);
            }
        });
    }

    /// Calls `visit` with this expression and each one inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Expr<'a>)) {
        visit(self);
        match self {
            Expr::Unary(_, operand) | Expr::SegmentStart(_, operand) => operand.walk(visit),
            Expr::Binary(_, left, right) => {
                for side in [left, right].iter() {
                    side.walk(visit);
                }
            }
            Expr::Conditional(test, yes, no) => {
                for part in [test, yes, no].iter() {
                    part.walk(visit);
                }
            }
            Expr::Assert(assertion) => assertion.condition.walk(visit),
            Expr::Symbol(_) | Expr::Number(_) | Expr::Dot | Expr::Query(..) => {}
            Expr::SizeOfHeaders | Expr::MaxPageSize | Expr::CommonPageSize => {}
        }
    }
}
