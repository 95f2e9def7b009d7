//! The inside of `SECTIONS`.

use super::ast::{
    Assignment, Binary, Command, Constraint, Content, Expr, Fill, Location, Name, NoCrossReferences,
    OutputSection, Query, Statement,
};
use super::expression::{expression, operand, section_kind};
use super::inputs::input_sections;
use super::lexer::{Lexer, Word};
use super::parser::Parser;
use crate::base::diag::Result;
use crate::base::text::{ByteSlice, join};

const DATA_SIZES: [(&str, u8); 5] = [("BYTE", 1), ("SHORT", 2), ("LONG", 4), ("QUAD", 8), ("SQUAD", 8)];

impl<'a> Parser<'_, 'a> {
    pub fn statement(&mut self, statements: &mut Vec<Statement<'a>>) -> Result<()> {
        if let Some(assignment) = self.assignment()? {
            statements.push(Statement::Assign(assignment));
        } else if let Some(assertion) = self.assertion()? {
            statements.push(Statement::Assert(assertion));
        } else if self.lexer.eat_pair("ENTRY", "(") {
            self.inner_commands.push(Command::Entry(self.lexer.closed(|lexer| lexer.name(Word::Pattern))?));
        } else if self.lexer.eat_keyword("OVERLAY") {
            self.overlay(statements)?;
        } else {
            self.refuse_unsupported()?;
            let mut section = blank_section(self.lexer.at, self.lexer.name(Word::Label)?);
            self.section_head(&mut section)?;
            self.section_attributes(&mut section)?;
            section.contents = self.block(Self::content)?;
            section_tail(&mut self.lexer, &mut section)?;
            statements.push(Statement::Section(Box::new(section)));
        }
        Ok(())
    }

    /// Reads all from a section's name up to its `:`.
    fn section_head(&mut self, section: &mut OutputSection<'a>) -> Result<()> {
        let lexer = &mut self.lexer;
        section.kind = section_kind(lexer)?;
        if section.kind.is_none() && !lexer.sees(":") {
            if lexer.sees("{") {
                return Err(lexer.expected("`:`"));
            }
            section.address = Some(expression(lexer)?);
            section.kind = section_kind(lexer)?;
        }
        lexer.expect(":")
    }

    /// Reads all between a section's `:` and its `{`.
    fn section_attributes(&mut self, section: &mut OutputSection<'a>) -> Result<()> {
        let lexer = &mut self.lexer;
        loop {
            if lexer.eat_pair("AT", "(") {
                section.load_address = Some(lexer.closed(expression)?);
            } else if lexer.eat_pair("ALIGN", "(") {
                section.align = Some(lexer.closed(expression)?);
            } else if lexer.eat_keyword("ALIGN_WITH_INPUT") {
                section.aligns_with_input = true;
            } else if lexer.eat_pair("SUBALIGN", "(") {
                section.subalign = Some(lexer.closed(expression)?);
            } else if lexer.eat_keyword("ONLY_IF_RO") {
                section.constraint = Some(Constraint::OnlyIfReadOnly);
            } else if lexer.eat_keyword("ONLY_IF_RW") {
                section.constraint = Some(Constraint::OnlyIfWritable);
            } else {
                return self.refuse_unsupported();
            }
        }
    }

    fn content(&mut self, contents: &mut Vec<Content<'a>>) -> Result<()> {
        let at = self.lexer.at;
        if let Some(assignment) = self.assignment()? {
            contents.push(Content::Assign(assignment));
        } else if let Some(assertion) = self.assertion()? {
            contents.push(Content::Assert(assertion));
        } else if let Some(size) = self.lexer.eat_call(&DATA_SIZES) {
            contents.push(Content::Data { size, value: self.lexer.closed(expression)?, at });
        } else if self.lexer.eat_pair("FILL", "(") {
            contents.push(Content::Fill(self.lexer.closed(fill_argument)?, at));
        } else if !eat_inert_keyword(&mut self.lexer) {
            self.refuse_unsupported()?;
            contents.push(Content::Inputs(input_sections(&mut self.lexer)?));
        }
        Ok(())
    }

    /// Spells an overlay out as GNU ld's manual defines it: sections that start at one address and
    /// load one after another, symbols for their load addresses, and a `.` past the largest.
    fn overlay(&mut self, statements: &mut Vec<Statement<'a>>) -> Result<()> {
        let mut whole = blank_section(self.lexer.at, "OVERLAY".into());
        self.section_head(&mut whole)?;
        let forbids_cross_references = self.lexer.eat_keyword("NOCROSSREFS");
        self.section_attributes(&mut whole)?;
        let members = self.block(Self::overlay_member)?;
        section_tail(&mut self.lexer, &mut whole)?;

        let names: Vec<Name> = members.iter().map(|member| member.name).collect();
        let Some(start) = names.first().map(|first| Expr::Query(Query::Address, first)) else {
            return Ok(());
        };
        if forbids_cross_references {
            let rule = NoCrossReferences { sections: names.clone(), guards_first_only: false };
            self.inner_commands.push(Command::NoCrossReferences(rule));
        }
        let provide = |symbol, value| {
            let symbol = self.arena.text(symbol);
            Statement::Assign(Assignment { symbol, value, provide: true, hidden: false, at: whole.at })
        };
        let mut address = whole.address.clone();
        let mut load_address = whole.load_address.clone();
        for mut member in members {
            let name = member.name;
            if member.program_headers.is_empty() {
                member.program_headers = whole.program_headers.clone();
            }
            statements.push(Statement::Section(Box::new(OutputSection {
                name,
                address,
                load_address: load_address.take(),
                contents: member.contents,
                program_headers: member.program_headers,
                fill: member.fill.or_else(|| whole.fill.clone()),
                in_overlay: true,
                at: member.at,
                ..whole.clone()
            })));
            address = Some(start.clone());
            let load_start = Expr::Query(Query::LoadAddress, name);
            let load_stop = Expr::binary(Binary::Add, load_start.clone(), Expr::Query(Query::Size, name));
            if whole.load_region.is_none() {
                load_address = Some(load_stop.clone());
            }
            let stem =
                Vec::from_iter(name.bytes().filter(|&byte| byte.is_ascii_alphanumeric() || byte == b'_'));
            statements.push(provide(join!("__load_start_", stem), load_start));
            statements.push(provide(join!("__load_stop_", stem), load_stop));
        }
        let end = Expr::binary(Binary::Add, start, largest_size(&names));
        let move_past =
            Assignment { symbol: ".".into(), value: end, provide: false, hidden: false, at: whole.at };
        statements.push(Statement::Assign(move_past));
        Ok(())
    }

    fn overlay_member(&mut self, members: &mut Vec<OutputSection<'a>>) -> Result<()> {
        let mut member = blank_section(self.lexer.at, self.lexer.name(Word::Label)?);
        member.contents = self.block(Self::content)?;
        headers_and_fill(&mut self.lexer, &mut member)?;
        members.push(member);
        Ok(())
    }
}

/// The largest of the sections' sizes, as a balanced tree, which keeps the expression shallow.
fn largest_size<'a>(sections: &[Name<'a>]) -> Expr<'a> {
    match sections.split_at(sections.len() / 2) {
        ([], only) => Expr::Query(Query::Size, only[0]),
        (left, right) => Expr::binary(Binary::Max, largest_size(left), largest_size(right)),
    }
}

fn blank_section<'a>(at: Location<'a>, name: Name<'a>) -> OutputSection<'a> {
    OutputSection {
        name,
        address: None,
        kind: None,
        load_address: None,
        align: None,
        aligns_with_input: false,
        subalign: None,
        constraint: None,
        contents: Vec::new(),
        region: None,
        load_region: None,
        program_headers: Vec::new(),
        fill: None,
        in_overlay: false,
        at,
    }
}

/// Reads all after a section's `}`.
fn section_tail<'a>(lexer: &mut Lexer<'a>, section: &mut OutputSection<'a>) -> Result<()> {
    if lexer.eat(">") {
        section.region = Some(lexer.name(Word::Label)?);
    }
    if lexer.eat_pair("AT", ">") {
        section.load_region = Some(lexer.name(Word::Label)?);
        if section.load_address.is_some() {
            return Err(section.at.error(format_args!("{} has both AT(...) and AT>", section.name)));
        }
    }
    headers_and_fill(lexer, section)
}

fn headers_and_fill<'a>(lexer: &mut Lexer<'a>, section: &mut OutputSection<'a>) -> Result<()> {
    while lexer.eat(":") {
        section.program_headers.push(lexer.name(Word::Label)?);
    }
    if lexer.eat("=") {
        section.fill = Some(match fill_pattern(lexer) {
            Some(pattern) => pattern,
            None => Fill::Value(operand(lexer)?),
        });
    }
    Ok(())
}

/// What follows `FILL(`.
fn fill_argument<'a>(lexer: &mut Lexer<'a>) -> Result<Fill<'a>> {
    let mut ahead = *lexer;
    if let Some(pattern) = fill_pattern(&mut ahead)
        && ahead.sees(")")
    {
        *lexer = ahead;
        return Ok(pattern);
    }
    expression(lexer).map(Fill::Value)
}

/// Passes a hexadecimal number of any length, if one comes next.
fn fill_pattern<'a>(lexer: &mut Lexer<'a>) -> Option<Fill<'a>> {
    let word = lexer.peek(Word::Symbol);
    let digits = word.strip_prefix(b"0x").or(word.strip_prefix(b"0X"))?;
    if digits.is_empty() {
        return None;
    }
    let padding: &[u8] = if digits.len() % 2 == 1 { b"0" } else { b"" };
    let bytes = hex::decode([padding, digits].concat()).ok()?;
    lexer.try_name(Word::Symbol);
    Some(Fill::Pattern(bytes))
}

/// `CONSTRUCTORS` means something only to a.out, and `LINKER_VERSION` only with an option that held
/// does not have. Both are in GNU ld's default script.
fn eat_inert_keyword(lexer: &mut Lexer) -> bool {
    let mut ahead = *lexer;
    let found = if ahead.eat_pair("SORT", "(") || ahead.eat_pair("SORT_BY_NAME", "(") {
        ahead.eat_pair("CONSTRUCTORS", ")")
    } else {
        ahead.eat_keyword("CONSTRUCTORS") || ahead.eat_keyword("LINKER_VERSION")
    };
    if found {
        *lexer = ahead;
    }
    found
}
