//! The values of the flags about names and exports.

use super::syntax::{list, pair, small, split};
use crate::base::text::{ByteSlice, Text};
use crate::cli::value::{Outcome, number, unless_empty};
use crate::coff::options::config::{AssignedValue, Config, Export};
use crate::script;
use crate::script::ast::{Binary, Expr};

pub fn ordinal(text: &[u8]) -> Outcome<u16> {
    match small(text) {
        Ok(ordinal) if ordinal > 0 => Ok(ordinal),
        _ => Err("expected an ordinal from 1 to 65535".into()),
    }
}

/// `NAME[=TARGET][,@ORDINAL[,NONAME]][,DATA][,PRIVATE][,EXPORTAS,NAME]`
pub fn export<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let (names, attributes) = split(text, ",");
    let (name, target) = split(names, "=");
    let mut export = Export { target: target.unwrap_or(name), ..Export::new(name) };
    let mut attributes = list(attributes.unwrap_or_default());
    while let Some(attribute) = attributes.next() {
        match &attribute.to_ascii_lowercase()[..] {
            [b'@', digits @ ..] => export.ordinal = Some(ordinal(digits)?),
            b"noname" if export.ordinal.is_some() => export.has_no_name = true,
            b"data" => export.is_data = true,
            b"constant" => export.is_constant = true,
            b"private" => export.is_private = true,
            b"exportas" => export.exported_as = Some(attributes.next().ok_or("EXPORTAS needs a name")?),
            _ => return Err(format!("`{attribute}` is not @ORDINAL, NONAME after one, DATA or PRIVATE")),
        }
    }
    if export.name.is_empty() || export.target.is_empty() {
        return Err("expected a name".into());
    }
    config.exports.list.push(export);
    Ok(())
}

pub fn alternate_name<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let (from, to) = pair(text, "=")?;
    match *config.symbols.alternate_names.entry(from).or_insert(to) {
        earlier if earlier == to => Ok(()),
        earlier => Err(format!("it conflicts with /alternatename:{from}={earlier}")),
    }
}

pub fn fail_if_mismatch<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let (key, value) = pair(text, "=")?;
    match *config.symbols.agreements.entry(key).or_insert(value) {
        earlier if earlier == value => Ok(()),
        earlier => Err(format!("mismatch for {key}, which an earlier input sets to {earlier}")),
    }
}

pub fn force(config: &mut Config, text: Text) -> Outcome {
    for word in text.split_str(",") {
        match &word.to_ascii_lowercase()[..] {
            b"" => {
                config.symbols.allow_duplicates = true;
                config.symbols.allow_undefined = true;
            }
            b"multiple" => config.symbols.allow_duplicates = true,
            b"unresolved" => config.symbols.allow_undefined = true,
            b"multipleres" => config.image.allows_duplicate_resources = true,
            _ => return Err("expected multiple, multipleres, unresolved or nothing".into()),
        }
    }
    Ok(())
}

/// `SYMBOL=EXPRESSION`
pub fn assignment<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let assignment = script::parse_defsym(text).map_err(|error| error.to_string())?;
    let (base, value) =
        base_and_addend(&assignment.value).ok_or("expected a number, or a symbol plus or minus a number")?;
    let addend = match base {
        Some(_) => i32::try_from(value as i64).map(|distance| distance as u32),
        None => u32::try_from(value),
    };
    let addend = addend.map_err(|_| "a COFF symbol's value has only 32 bits")?;
    config.symbols.assignments.insert(assignment.symbol, AssignedValue { base, addend });
    Ok(())
}

fn base_and_addend<'a>(expression: &Expr<'a>) -> Option<(Option<Text<'a>>, u64)> {
    match expression {
        Expr::Number(value) => Some((None, *value)),
        Expr::Symbol(name) => Some((Some(*name), 0)),
        Expr::Unary(operator, operand) => match base_and_addend(operand)? {
            (None, value) => Some((None, operator.apply(value))),
            (Some(_), _) => None,
        },
        Expr::Binary(operator, left, right) => {
            let (left_base, left) = base_and_addend(left)?;
            let (right_base, right) = base_and_addend(right)?;
            let base = match (operator, left_base, right_base) {
                (_, None, None) => None,
                (Binary::Add | Binary::Subtract, base, None) | (Binary::Add, None, base) => base,
                _ => return None,
            };
            Some((base, operator.apply(left, right)?))
        }
        _ => None,
    }
}

/// `NAME,LOG2`
pub fn common_alignment<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let (name, log2) = pair(text, ",")?;
    let log2 = number(log2)?;
    if log2 > 13 {
        return Err("expected at most 13".into());
    }
    let known = config.symbols.common_alignments.entry(name).or_default();
    *known = u32::max(*known, 1 << log2);
    Ok(())
}

/// GNU ld's `-e` takes an empty name for no entry point.
pub fn gnu_entry<'a>(config: &mut Config<'a>, name: Text<'a>) {
    config.symbols.entry = unless_empty(name);
    config.symbols.no_entry = name.is_empty();
}
