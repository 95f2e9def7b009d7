//! `--wrap` applies to the symbols that an assignment reads, as in `--defsym=__wrap_open=__real_open`.

use crate::base::arena::Arena;
use crate::base::text::{Text, join};
use crate::script::ast::{Command, Content, Expr, Statement};

pub fn redirect<'a>(arena: &'a Arena, wrapped: &[Text<'a>], commands: &mut [Command<'a>]) {
    let rename = |value: &mut Expr<'a>| rename(arena, wrapped, value);
    for command in commands {
        match command {
            Command::Assign(assignment) => rename(&mut assignment.value),
            Command::Sections(sections) => {
                for statement in &mut sections.statements {
                    rename_in_statement(statement, rename);
                }
            }
            _ => {}
        }
    }
}

fn rename_in_statement<'a>(statement: &mut Statement<'a>, rename: impl Fn(&mut Expr<'a>)) {
    match statement {
        Statement::Assign(assignment) => rename(&mut assignment.value),
        Statement::Assert(_) => {}
        Statement::Section(section) => {
            for content in &mut section.contents {
                match content {
                    Content::Assign(assignment) => rename(&mut assignment.value),
                    Content::Data { value, .. } => rename(value),
                    _ => {}
                }
            }
        }
    }
}

fn rename<'a>(arena: &'a Arena, wrapped: &[Text<'a>], expression: &mut Expr<'a>) {
    match expression {
        Expr::Symbol(name) if wrapped.contains(name) => *name = arena.text(join!("__wrap_", *name)),
        Expr::Symbol(name) => {
            if let Some(real) = wrapped.iter().find(|real| name.strip_prefix(b"__real_") == Some(real)) {
                *name = real;
            }
        }
        Expr::Unary(_, operand) => rename(arena, wrapped, operand),
        Expr::Binary(_, left, right) => {
            rename(arena, wrapped, left);
            rename(arena, wrapped, right);
        }
        Expr::Conditional(test, yes, no) => {
            for part in [test, yes, no] {
                rename(arena, wrapped, part);
            }
        }
        _ => {}
    }
}
