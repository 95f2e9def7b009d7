//! Expressions for generated scripts, which mix numbers and addresses.

use fastrand::Rng;

use crate::pick;

/// What an expression may name.
#[derive(Default)]
pub struct Known {
    pub sections: Vec<String>,
    pub symbols: Vec<String>,
}

pub fn expression(random: &mut Rng, known: &Known) -> String {
    match random.u32(..12) {
        0..=4 => address(random, known),
        5..=7 => number(random, known),
        8 => format!("ABSOLUTE({})", address(random, known)),
        9 if !known.symbols.is_empty() => known.symbols[random.usize(..known.symbols.len())].clone(),
        _ => {
            let test = condition(random, known);
            format!("({test} ? {} : {})", expression(random, known), expression(random, known))
        }
    }
}

fn condition(random: &mut Rng, known: &Known) -> String {
    match random.u32(..5) {
        0 => "DEFINED(absent)".to_owned(),
        1 => "!DEFINED(_start)".to_owned(),
        2 => format!("DEFINED(set_{})", random.u32(..4)),
        3 => format!("{} > 8", number(random, known)),
        _ => pick(random, &["0", "1", "2 > 1"]).to_owned(),
    }
}

fn address(random: &mut Rng, known: &Known) -> String {
    match random.u32(..12) {
        0 => format!("ALIGN({})", pick(random, &[4, 16, 256])),
        1 => format!("({} + {})", address(random, known), number(random, known)),
        2 => format!("({} + {})", number(random, known), address(random, known)),
        3 => format!("({} - 4)", address(random, known)),
        4 => format!("ALIGN({}, 32)", address(random, known)),
        5 => format!(
            "{}({}, {})",
            pick(random, &["MAX", "MIN"]),
            address(random, known),
            address(random, known)
        ),
        6 => "_start".to_owned(),
        7 | 8 => query(random, known, &["ADDR", "LOADADDR"]).unwrap_or(".".to_owned()),
        _ => ".".to_owned(),
    }
}

fn number(random: &mut Rng, known: &Known) -> String {
    match random.u32(..8) {
        0 => format!("({} - {})", address(random, known), address(random, known)),
        1 => format!("({} {} 3)", number(random, known), pick(random, &["*", "+", "<<", "|", "&"])),
        2 | 3 => query(random, known, &["SIZEOF", "ALIGNOF"]).unwrap_or("1K".to_owned()),
        _ => format!("{:#x}", random.u32(..0x40)),
    }
}

fn query(random: &mut Rng, known: &Known, functions: &[&str]) -> Option<String> {
    let section = random.choice(&known.sections)?;
    Some(format!("{}({section})", pick(random, functions)))
}
