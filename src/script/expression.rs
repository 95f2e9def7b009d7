//! Expressions, with C's operators and precedence.

use super::ast::{Assertion, Assignment, Binary, Constant, Expr, Location, Query, SectionKind, Unary};
use super::lexer::{Lexer, Word};
use crate::base::diag::{Error, Result};
use crate::base::text::{ByteSlice, Text, trim};

/// How deep an expression may be. Each parenthesis and each operator of a chain is one level.
pub const MAX_DEPTH: usize = 256;

/// The binary operators, with their precedence. A sign comes before the signs that are its prefixes.
const OPERATORS: [(&str, u8, Binary); 18] = [
    ("||", 1, Binary::Or),
    ("&&", 2, Binary::And),
    ("|", 3, Binary::BitOr),
    ("^", 4, Binary::BitXor),
    ("&", 5, Binary::BitAnd),
    ("==", 6, Binary::Equal),
    ("!=", 6, Binary::NotEqual),
    ("<<", 8, Binary::ShiftLeft),
    (">>", 8, Binary::ShiftRight),
    ("<=", 7, Binary::LessOrEqual),
    (">=", 7, Binary::GreaterOrEqual),
    ("<", 7, Binary::Less),
    (">", 7, Binary::Greater),
    ("+", 9, Binary::Add),
    ("-", 9, Binary::Subtract),
    ("*", 10, Binary::Multiply),
    ("/", 10, Binary::Divide),
    ("%", 10, Binary::Remainder),
];

/// A plus sign does nothing.
const PREFIXES: [(&str, Option<Unary>); 4] =
    [("-", Some(Unary::Negate)), ("!", Some(Unary::Not)), ("~", Some(Unary::Complement)), ("+", None)];

/// Reads all of `text` as one expression. Errors name `flag`, such as `--defsym`.
pub fn parse_expression<'a>(flag: &'static str, text: Text<'a>) -> Result<Expr<'a>> {
    let mut lexer = Lexer::new(flag.into(), text);
    let value = expression(&mut lexer)?;
    if lexer.is_done() { Ok(value) } else { Err(lexer.expected("an operator")) }
}

/// Reads what follows `--defsym`.
pub fn parse_defsym<'a>(assignment: Text<'a>) -> Result<Assignment<'a>> {
    let malformed = || Error::Usage(format!("--defsym={assignment}: expected SYMBOL=EXPRESSION"));
    let (symbol, value) = assignment.split_once_str("=").ok_or_else(malformed)?;
    let symbol = trim(symbol);
    if symbol.is_empty() || symbol == "." {
        return Err(malformed());
    }
    let value = parse_expression("--defsym", value.into())?;
    let at = Location { file: "--defsym".into(), line: 1 };
    Ok(Assignment { symbol, value, provide: false, hidden: false, at })
}

pub fn expression<'a>(lexer: &mut Lexer<'a>) -> Result<Expr<'a>> {
    Reader::new(lexer).conditional()
}

/// An expression without bare binary operators, for where a `/DISCARD/` may follow.
pub fn operand<'a>(lexer: &mut Lexer<'a>) -> Result<Expr<'a>> {
    Reader::new(lexer).operand()
}

/// What follows `ASSERT(`.
pub fn assertion<'a>(lexer: &mut Lexer<'a>) -> Result<Assertion<'a>> {
    let assertion = Reader::new(lexer).assertion()?;
    lexer.expect(")")?;
    Ok(assertion)
}

pub fn constant<'a>(lexer: &mut Lexer<'a>) -> Result<Constant<'a>> {
    let word = lexer.name(Word::Symbol)?;
    match number(word) {
        Some(number) => Ok(Constant::Number(number)),
        None => Ok(Constant::Named(word)),
    }
}

/// `(NOLOAD)` or the like, if it comes next.
pub fn section_kind<'a>(lexer: &mut Lexer<'a>) -> Result<Option<SectionKind<'a>>> {
    let mut ahead = *lexer;
    if !ahead.eat("(") {
        return Ok(None);
    }
    let kind = match ahead.try_name(Word::Symbol).and_then(|word| word.to_str().ok()) {
        Some("NOLOAD") => SectionKind::NoLoad,
        Some("COPY" | "INFO" | "DSECT" | "OVERLAY") => SectionKind::NotAllocated,
        Some("READONLY") if ahead.sees("(") => {
            return Err(ahead.at.error("READONLY with TYPE is not supported"));
        }
        Some("READONLY") => SectionKind::ReadOnly,
        Some("TYPE") if ahead.eat("=") => SectionKind::Type(constant(&mut ahead)?),
        _ => return Ok(None),
    };
    ahead.expect(")")?;
    *lexer = ahead;
    Ok(Some(kind))
}

/// Passes `(` or `function(`, and gives the function's name or "".
fn opening<'a>(lexer: &mut Lexer<'a>) -> Option<&'a str> {
    let mut ahead = *lexer;
    let name = ahead.peek(Word::Symbol).to_str().ok()?;
    if !ahead.eat(name) {
        return None;
    }
    // In `.bss start (NOLOAD) :`, the parenthesis opens no call.
    let mut further_ahead = ahead;
    let is_section_kind = !matches!(section_kind(&mut further_ahead), Ok(None));
    if is_section_kind || !ahead.eat("(") {
        return None;
    }
    *lexer = ahead;
    Some(name)
}

fn atom<'a>(lexer: &mut Lexer<'a>) -> Result<Expr<'a>> {
    let at = lexer.at;
    let is_quoted = lexer.sees("\"");
    let word = lexer.try_name(Word::Symbol).ok_or_else(|| lexer.expected("an expression"))?;
    if is_quoted {
        return Ok(Expr::Symbol(word));
    }
    match word.as_bytes() {
        b"." => Ok(Expr::Dot),
        b"SIZEOF_HEADERS" | b"sizeof_headers" => Ok(Expr::SizeOfHeaders),
        [b'0'..=b'9', ..] => {
            number(word).map(Expr::Number).ok_or_else(|| at.error(format!("{word} is not a 64-bit number")))
        }
        _ => Ok(Expr::Symbol(word)),
    }
}

fn number(word: &[u8]) -> Option<u64> {
    if !word.first()?.is_ascii_digit() {
        return None;
    }
    let word = word.to_str().ok()?.to_ascii_lowercase();
    let (digits, scale) = match word.as_bytes().last() {
        Some(b'k') => (&word[..word.len() - 1], 1 << 10),
        Some(b'm') => (&word[..word.len() - 1], 1 << 20),
        _ => (&word[..], 1),
    };
    let (digits, radix) = split_radix(digits);
    u64::from_str_radix(digits, radix).ok()?.checked_mul(scale)
}

/// A number gives its radix as in C, or by a letter at its end.
fn split_radix(number: &str) -> (&str, u32) {
    if let Some(digits) = number.strip_prefix("0x") {
        return (digits, 16);
    }
    for (suffix, radix) in [('h', 16), ('o', 8), ('b', 2), ('d', 10)] {
        if let Some(digits) = number.strip_suffix(suffix) {
            return (digits, radix);
        }
    }
    if number.starts_with('0') { (number, 8) } else { (number, 10) }
}

struct Reader<'b, 'a> {
    lexer: &'b mut Lexer<'a>,
    /// The levels above what is being read.
    depth: usize,
    /// The lowest level that the operands of the current operator reach.
    deepest: usize,
}

impl<'b, 'a> Reader<'b, 'a> {
    fn new(lexer: &'b mut Lexer<'a>) -> Self {
        Self { lexer, depth: 0, deepest: 0 }
    }

    /// Notes that the expression is `level` deep, and fails if that is past the limit.
    fn reach(&mut self, level: usize) -> Result<()> {
        self.deepest = self.deepest.max(level);
        if level > MAX_DEPTH {
            let at = self.lexer.at;
            return Err(at.error(format_args!("expression is deeper than the limit of {MAX_DEPTH}")));
        }
        Ok(())
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Expr<'a>>) -> Result<Box<Expr<'a>>> {
        self.depth += 1;
        self.reach(self.depth)?;
        let value = read(self)?;
        self.depth -= 1;
        Ok(Box::new(value))
    }

    fn inner(&mut self) -> Result<Box<Expr<'a>>> {
        self.nested(Self::conditional)
    }

    fn conditional(&mut self) -> Result<Expr<'a>> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let mut value = self.chain(0)?;
        if self.lexer.eat("?") {
            self.reach(self.deepest + 1)?;
            let yes = self.inner()?;
            self.lexer.expect(":")?;
            value = Expr::Conditional(Box::new(value), yes, self.inner()?);
        }
        self.deepest = self.deepest.max(outer);
        Ok(value)
    }

    /// Operands joined by operators that bind tighter than `floor`.
    fn chain(&mut self, floor: u8) -> Result<Expr<'a>> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let mut left = self.operand()?;
        while let Some(&(sign, precedence, operator)) =
            OPERATORS.iter().find(|entry| self.lexer.sees(entry.0))
            && precedence > floor
        {
            self.lexer.expect(sign)?;
            // A new operator pushes all that is to its left one level down.
            self.reach(self.deepest + 1)?;
            left = Expr::Binary(operator, Box::new(left), self.nested(|reader| reader.chain(precedence))?);
        }
        self.deepest = self.deepest.max(outer);
        Ok(left)
    }

    // The functions that recurse are kept small, so that the limit fits any thread's stack.
    fn operand(&mut self) -> Result<Expr<'a>> {
        if let Some(operator) = self.lexer.eat_sign(&PREFIXES) {
            let value = self.nested(Self::operand)?;
            return Ok(if let Some(operator) = operator { Expr::Unary(operator, value) } else { *value });
        }
        let value = match opening(self.lexer) {
            Some("") => self.inner().map(|value| *value),
            Some(function) => self.call(function),
            None => return atom(self.lexer),
        }?;
        self.lexer.expect(")")?;
        Ok(value)
    }

    fn call(&mut self, function: &str) -> Result<Expr<'a>> {
        match function {
            "ABSOLUTE" => self.unary(Unary::Absolute),
            "LOG2CEIL" => self.unary(Unary::Log2Ceil),
            "DATA_SEGMENT_END" => self.unary(Unary::DataSegmentEnd),
            "MIN" => self.binary(Binary::Min),
            "MAX" => self.binary(Binary::Max),
            "DATA_SEGMENT_ALIGN" => self.binary(Binary::DataSegmentAlign),
            "DATA_SEGMENT_RELRO_END" => self.binary(Binary::DataSegmentRelroEnd),
            "ADDR" => self.query(Query::Address),
            "LOADADDR" => self.query(Query::LoadAddress),
            "SIZEOF" => self.query(Query::Size),
            "ALIGNOF" => self.query(Query::Alignment),
            "ORIGIN" => self.query(Query::Origin),
            "LENGTH" => self.query(Query::Length),
            "DEFINED" => self.query(Query::Defined),
            "ALIGN" | "BLOCK" | "NEXT" => self.align(),
            "SEGMENT_START" => self.segment_start(),
            "ASSERT" => self.assertion().map(|assertion| Expr::Assert(Box::new(assertion))),
            "CONSTANT" if self.lexer.eat_keyword("MAXPAGESIZE") => Ok(Expr::MaxPageSize),
            "CONSTANT" if self.lexer.eat_keyword("COMMONPAGESIZE") => Ok(Expr::CommonPageSize),
            "CONSTANT" => Err(self.lexer.expected("MAXPAGESIZE or COMMONPAGESIZE")),
            _ => Err(self.lexer.at.error(format_args!("unknown function {function}"))),
        }
    }

    fn unary(&mut self, operator: Unary) -> Result<Expr<'a>> {
        Ok(Expr::Unary(operator, self.inner()?))
    }

    fn binary(&mut self, operator: Binary) -> Result<Expr<'a>> {
        let left = self.inner()?;
        self.lexer.expect(",")?;
        Ok(Expr::Binary(operator, left, self.inner()?))
    }

    fn query(&mut self, query: Query) -> Result<Expr<'a>> {
        Ok(Expr::Query(query, self.lexer.name(Word::Label)?))
    }

    fn align(&mut self) -> Result<Expr<'a>> {
        let first = self.inner()?;
        let (value, to) =
            if self.lexer.eat(",") { (first, self.inner()?) } else { (Box::new(Expr::Dot), first) };
        Ok(Expr::Binary(Binary::Align, value, to))
    }

    fn segment_start(&mut self) -> Result<Expr<'a>> {
        let segment = self.lexer.name(Word::Label)?;
        self.lexer.expect(",")?;
        Ok(Expr::SegmentStart(segment, self.inner()?))
    }

    fn assertion(&mut self) -> Result<Assertion<'a>> {
        let at = self.lexer.at;
        let condition = *self.inner()?;
        self.lexer.expect(",")?;
        Ok(Assertion { condition, message: self.lexer.name(Word::Pattern)?, at })
    }
}
