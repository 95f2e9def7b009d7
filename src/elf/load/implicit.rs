//! A script that is given as an input file, and not by `-T`, is an *implicit* one.
//!
//! GNU ld adds its `SECTIONS` to the default layout, and lld lets them replace it. Scripts are written for both, and
//! one that places no code can only be meant as an addition.

use crate::script::ast::{Command, Content, Insert, Statement};

/// All `SECTIONS` among `commands` are from implicit scripts, or have an `INSERT`.
pub fn add_to_default_layout(commands: &mut [Command]) {
    if commands.iter().any(is_for_whole_layout) {
        return;
    }
    for command in commands {
        if let Command::Sections(sections) = command {
            sections.insert.get_or_insert(Insert::After(".bss".into()));
        }
    }
}

fn is_for_whole_layout(command: &Command) -> bool {
    match command {
        Command::Memory(_) | Command::Phdrs(_) => true,
        Command::Sections(sections) => {
            sections.insert.is_none() && sections.statements.iter().any(places_code)
        }
        _ => false,
    }
}

fn places_code(statement: &Statement) -> bool {
    let Statement::Section(section) = statement else { return false };
    let takes_text = |content: &Content| {
        let Content::Inputs(inputs) = content else { return false };
        inputs.patterns.iter().flat_map(|pattern| &pattern.names).any(|glob| glob.matches(b".text"))
    };
    section.name == ".text" || section.contents.iter().any(takes_text)
}
