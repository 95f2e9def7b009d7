//! The ABI's two-letter codes for operators.

pub struct Operator {
    pub code: &'static str,
    pub symbol: &'static str,
    pub form: Form,
    pub precedence: Precedence,
}

/// What follows the code in an expression.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Prefix,
    /// Postfix, unless an underscore follows.
    Increment,
    Binary,
    Conditional,
    Call,
    Cast,
    New,
    OfType,
    OfExpression,
}

/// The levels of C++'s grammar, tightest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Precedence {
    Primary,
    Postfix,
    Unary,
    Cast,
    PointerToMember,
    Multiplicative,
    Additive,
    Shift,
    ThreeWay,
    Relational,
    Equality,
    And,
    ExclusiveOr,
    InclusiveOr,
    LogicalAnd,
    LogicalOr,
    Conditional,
    Assignment,
    Comma,
}

impl Operator {
    pub fn find(code: &str) -> Option<&'static Self> {
        let index = OPERATORS.binary_search_by_key(&code, |operator| operator.code).ok()?;
        Some(&OPERATORS[index])
    }

    pub fn is_word(&self) -> bool {
        self.symbol.starts_with(char::is_alphabetic)
    }
}

const fn operator(code: &'static str, symbol: &'static str, form: Form, precedence: Precedence) -> Operator {
    Operator { code, symbol, form, precedence }
}

/// Sorted by code.
static OPERATORS: &[Operator] = &[
    operator("aN", "&=", Form::Binary, Precedence::Assignment),
    operator("aS", "=", Form::Binary, Precedence::Assignment),
    operator("aa", "&&", Form::Binary, Precedence::LogicalAnd),
    operator("ad", "&", Form::Prefix, Precedence::Unary),
    operator("an", "&", Form::Binary, Precedence::And),
    operator("at", "alignof", Form::OfType, Precedence::Unary),
    operator("aw", "co_await", Form::Prefix, Precedence::Unary),
    operator("az", "alignof", Form::OfExpression, Precedence::Unary),
    operator("cc", "const_cast", Form::Cast, Precedence::Postfix),
    operator("cl", "()", Form::Call, Precedence::Postfix),
    operator("cm", ",", Form::Binary, Precedence::Comma),
    operator("co", "~", Form::Prefix, Precedence::Unary),
    operator("dV", "/=", Form::Binary, Precedence::Assignment),
    operator("da", "delete[]", Form::Prefix, Precedence::Unary),
    operator("dc", "dynamic_cast", Form::Cast, Precedence::Postfix),
    operator("de", "*", Form::Prefix, Precedence::Unary),
    operator("dl", "delete", Form::Prefix, Precedence::Unary),
    operator("ds", ".*", Form::Binary, Precedence::PointerToMember),
    operator("dt", ".", Form::Binary, Precedence::Postfix),
    operator("dv", "/", Form::Binary, Precedence::Multiplicative),
    operator("eO", "^=", Form::Binary, Precedence::Assignment),
    operator("eo", "^", Form::Binary, Precedence::ExclusiveOr),
    operator("eq", "==", Form::Binary, Precedence::Equality),
    operator("ge", ">=", Form::Binary, Precedence::Relational),
    operator("gt", ">", Form::Binary, Precedence::Relational),
    operator("ix", "[]", Form::Binary, Precedence::Postfix),
    operator("lS", "<<=", Form::Binary, Precedence::Assignment),
    operator("le", "<=", Form::Binary, Precedence::Relational),
    operator("ls", "<<", Form::Binary, Precedence::Shift),
    operator("lt", "<", Form::Binary, Precedence::Relational),
    operator("mI", "-=", Form::Binary, Precedence::Assignment),
    operator("mL", "*=", Form::Binary, Precedence::Assignment),
    operator("mi", "-", Form::Binary, Precedence::Additive),
    operator("ml", "*", Form::Binary, Precedence::Multiplicative),
    operator("mm", "--", Form::Increment, Precedence::Postfix),
    operator("na", "new[]", Form::New, Precedence::Unary),
    operator("ne", "!=", Form::Binary, Precedence::Equality),
    operator("ng", "-", Form::Prefix, Precedence::Unary),
    operator("nt", "!", Form::Prefix, Precedence::Unary),
    operator("nw", "new", Form::New, Precedence::Unary),
    operator("nx", "noexcept", Form::OfExpression, Precedence::Unary),
    operator("oR", "|=", Form::Binary, Precedence::Assignment),
    operator("oo", "||", Form::Binary, Precedence::LogicalOr),
    operator("or", "|", Form::Binary, Precedence::InclusiveOr),
    operator("pL", "+=", Form::Binary, Precedence::Assignment),
    operator("pl", "+", Form::Binary, Precedence::Additive),
    operator("pm", "->*", Form::Binary, Precedence::PointerToMember),
    operator("pp", "++", Form::Increment, Precedence::Postfix),
    operator("ps", "+", Form::Prefix, Precedence::Unary),
    operator("pt", "->", Form::Binary, Precedence::Postfix),
    operator("qu", "?", Form::Conditional, Precedence::Conditional),
    operator("rM", "%=", Form::Binary, Precedence::Assignment),
    operator("rS", ">>=", Form::Binary, Precedence::Assignment),
    operator("rc", "reinterpret_cast", Form::Cast, Precedence::Postfix),
    operator("rm", "%", Form::Binary, Precedence::Multiplicative),
    operator("rs", ">>", Form::Binary, Precedence::Shift),
    operator("sc", "static_cast", Form::Cast, Precedence::Postfix),
    operator("ss", "<=>", Form::Binary, Precedence::ThreeWay),
    operator("st", "sizeof", Form::OfType, Precedence::Unary),
    operator("sz", "sizeof", Form::OfExpression, Precedence::Unary),
    operator("te", "typeid", Form::OfExpression, Precedence::Postfix),
    operator("ti", "typeid", Form::OfType, Precedence::Postfix),
    operator("tw", "throw", Form::Prefix, Precedence::Assignment),
];
