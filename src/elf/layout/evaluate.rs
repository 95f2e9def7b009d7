//! The values of a script's expressions. What comes later in the script has its value of the pass before.

use super::regions;
use crate::base::diag::Result;
use crate::base::text::ByteSlice;
use crate::elf::linked::{Linked, OutputSection};
use crate::elf::placement::Step;
use crate::elf::symbol::{ExpressionContext, Nature, SymbolFlags};
use crate::script::ast::{Assertion, Binary, Expr, Location, Name, Query, Unary, round_up};

pub(super) struct Evaluator<'a> {
    pub linked: Linked<'a>,
    /// The location counter, which scripts spell `.`.
    pub dot: u64,
    /// What comes later in the script.
    pub following: &'a [Step<'a>],
    pub at: Location<'a>,
}

impl<'a> Evaluator<'a> {
    pub fn value(&self, expression: &Expr) -> Result<u64> {
        let program = self.linked.program;
        Ok(match expression {
            Expr::Number(number) => *number,
            Expr::Dot => self.dot,
            Expr::Symbol(name) => self.symbol(name)?,
            Expr::Unary(operator, operand) => operator.apply(self.value(operand)?),
            Expr::Binary(Binary::And, left, right) => {
                (self.value(left)? != 0 && self.value(right)? != 0).into()
            }
            Expr::Binary(Binary::Or, left, right) => {
                (self.value(left)? != 0 || self.value(right)? != 0).into()
            }
            Expr::Binary(operator, left, right) => {
                self.binary(*operator, self.value(left)?, self.value(right)?)?
            }
            Expr::Conditional(test, yes, no) => {
                let chosen = if self.value(test)? != 0 { yes } else { no };
                self.value(chosen)?
            }
            Expr::Query(query, name) => self.query(*query, name)?,
            Expr::SizeOfHeaders => self.linked.layout.headers_size(),
            Expr::MaxPageSize => program.max_page_size(),
            Expr::CommonPageSize => program.common_page_size(),
            Expr::SegmentStart(segment, default) => match program.config.layout.image_base {
                Some(base) if *segment == "text-segment" => base,
                _ => self.value(default)?,
            },
            Expr::Assert(assertion) => {
                self.check(assertion)?;
                self.dot
            }
        })
    }

    pub fn check(&self, assertion: &Assertion) -> Result<()> {
        if self.value(&assertion.condition)? == 0 {
            Err(assertion.at.error(assertion.message))
        } else {
            Ok(())
        }
    }

    /// Whether a value owes nothing to any address. In an output section, such a value is an offset.
    pub fn is_number(&self, expression: &Expr) -> bool {
        let program = self.linked.program;
        match expression {
            Expr::Dot | Expr::Unary(Unary::Absolute, _) | Expr::SegmentStart(..) | Expr::Assert(_) => false,
            Expr::Query(query, _) => !matches!(query, Query::Address | Query::LoadAddress | Query::Origin),
            Expr::Symbol(name) => {
                program.find(name).is_some_and(|id| program.symbols[id].has_any(SymbolFlags::ABSOLUTE))
            }
            Expr::Unary(Unary::Not | Unary::Log2Ceil, _) => true,
            Expr::Unary(_, operand) => self.is_number(operand),
            Expr::Binary(Binary::Subtract, a, b) => self.is_number(a) == self.is_number(b),
            Expr::Binary(operator, ..) if operator.gives_truth() => true,
            Expr::Binary(_, a, b) => self.is_number(a) && self.is_number(b),
            Expr::Conditional(test, yes, no) => {
                self.is_number(if self.value_of(test) == Some(0) { no } else { yes })
            }
            Expr::Number(_) | Expr::SizeOfHeaders | Expr::MaxPageSize | Expr::CommonPageSize => true,
        }
    }

    fn symbol(&self, name: Name) -> Result<u64> {
        let Linked { program, layout, .. } = self.linked;
        // Until this pass reaches a script's assignment, the name means the definition that the script overrides.
        if let Some(&index) = program.symbols.assigned.get(name)
            && !layout.computed[index].is_assigned
            && let Some(original) = program.symbols.computed[index].original()
        {
            return Ok(self.linked.location(&original, 0).unwrap_or(0));
        }
        self.linked.address_named(name).ok_or_else(|| self.at.error(format_args!("undefined symbol: {name}")))
    }

    fn is_defined(&self, name: Name) -> bool {
        let Linked { program, layout, .. } = self.linked;
        match program.symbols.assigned.get(name) {
            Some(&index) => {
                layout.computed[index].is_assigned || program.symbols.computed[index].overridden.is_some()
            }
            None => self.linked.address_named(name).is_some(),
        }
    }

    fn output(&self, name: Name<'a>) -> Result<&OutputSection<'a>> {
        match self.linked.program.placement.by_name.get(name.as_bytes()) {
            Some(&id) => Ok(&self.linked.layout.outputs[id]),
            None => Err(self.at.error(format_args!("there is no output section {name}"))),
        }
    }

    /// The next allocated section that the script names and that is written.
    fn next_section(&self) -> Option<&OutputSection<'a>> {
        let Linked { program, layout, .. } = self.linked;
        for step in self.following {
            let Step::Output(id) = *step else { continue };
            let output = &layout.outputs[id];
            let is_written = output.has_members || output.header.size > 0;
            let is_named = program.placement.outputs[id].script.is_some();
            if is_named && is_written && output.is_allocated() {
                return Some(output);
            }
        }
        None
    }

    fn query(&self, query: Query, name: Name) -> Result<u64> {
        let Linked { program, layout, .. } = self.linked;
        let region = || match regions::find(&program.scripts, &layout.regions, name) {
            Some(index) => Ok(&layout.regions[index]),
            None => Err(self.at.error(format_args!("there is no memory region {name}"))),
        };
        Ok(match query {
            Query::Size if name == "NEXT_SECTION" => self.next_section().map_or(0, |next| next.header.size),
            Query::Alignment if name == "NEXT_SECTION" => {
                self.next_section().map_or(0, |next| next.header.alignment)
            }
            Query::Address => self.output(name)?.header.address,
            Query::LoadAddress => self.output(name)?.load_address,
            Query::Size => self.output(name).map_or(0, |output| output.header.size),
            Query::Alignment => self.output(name)?.header.alignment,
            Query::Origin => region()?.origin,
            Query::Length => region()?.length,
            Query::Defined => self.is_defined(name).into(),
        })
    }

    fn binary(&self, operator: Binary, left: u64, right: u64) -> Result<u64> {
        let program = self.linked.program;
        match operator {
            Binary::DataSegmentAlign => Ok(round_up(self.dot, left).wrapping_add(self.dot % left.max(1))),
            Binary::DataSegmentRelroEnd if program.config.layout.no_relro => Ok(right),
            Binary::DataSegmentRelroEnd => Ok(round_up(right, program.max_page_size())),
            _ => operator.apply(left, right).ok_or_else(|| self.at.error("division by zero")),
        }
    }
}

impl ExpressionContext for Evaluator<'_> {
    fn nature_of_symbol(&self, name: Name) -> Nature {
        let Linked { program, layout, .. } = self.linked;
        let mut symbol = program.find(name).map(|id| program.symbols[id]);
        if let Some(&index) = program.symbols.assigned.get(name) {
            let placed = &layout.computed[index];
            match program.symbols.computed[index].original() {
                Some(original) if !placed.is_assigned => symbol = Some(original),
                _ if placed.is_number => return Nature::Number,
                _ => return Nature::Address,
            }
        }
        if symbol.is_none_or(|symbol| symbol.has_any(SymbolFlags::ABSOLUTE)) {
            Nature::Number
        } else {
            Nature::Address
        }
    }

    fn value_of(&self, expression: &Expr) -> Option<u64> {
        self.value(expression).ok()
    }
}
