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

impl Unary {
    pub fn apply(self, operand: u64) -> u64 {
        match self {
            Self::Negate => operand.wrapping_neg(),
            Self::Not => (operand == 0).into(),
            Self::Complement => !operand,
            Self::Log2Ceil => operand.checked_next_power_of_two().map_or(64, |power| power.ilog2().into()),
            Self::Absolute | Self::DataSegmentEnd => operand,
        }
    }
}

/// Unlike a section's, a script's alignment need not be a power of two.
pub fn round_up(value: u64, multiple: u64) -> u64 {
    let multiple = multiple.max(1);
    value.wrapping_add((multiple - value % multiple) % multiple)
}

impl Binary {
    /// `None` for a division by zero, and where the result depends on more than the operands.
    pub fn apply(self, left: u64, right: u64) -> Option<u64> {
        Some(match self {
            Self::Divide => left.checked_div(right)?,
            Self::Remainder => left.checked_rem(right)?,
            Self::Multiply => left.wrapping_mul(right),
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::ShiftLeft => left.wrapping_shl(right as u32),
            Self::ShiftRight => left.wrapping_shr(right as u32),
            Self::Less => (left < right).into(),
            Self::LessOrEqual => (left <= right).into(),
            Self::Greater => (left > right).into(),
            Self::GreaterOrEqual => (left >= right).into(),
            Self::Equal => (left == right).into(),
            Self::NotEqual => (left != right).into(),
            Self::And => (left != 0 && right != 0).into(),
            Self::Or => (left != 0 || right != 0).into(),
            Self::BitAnd => left & right,
            Self::BitXor => left ^ right,
            Self::BitOr => left | right,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::Align => round_up(left, right),
            Self::DataSegmentAlign | Self::DataSegmentRelroEnd => return None,
        })
    }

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
                left.walk(visit);
                right.walk(visit);
            }
            Expr::Conditional(test, yes, no) => {
                test.walk(visit);
                yes.walk(visit);
                no.walk(visit);
            }
            Expr::Assert(assertion) => assertion.condition.walk(visit),
            Expr::Symbol(_) | Expr::Number(_) | Expr::Dot | Expr::Query(..) => {}
            Expr::SizeOfHeaders | Expr::MaxPageSize | Expr::CommonPageSize => {}
        }
    }
}
