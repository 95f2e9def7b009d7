//! `held-symbol-check ARCHIVE STAMP`: Bazel's check that no two members of a `cc_static_library` define one name.

use std::collections::BTreeMap;

use object::{Object, ObjectComdat, ObjectSymbol};

use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::sys::paths::as_path;
use crate::base::sys::{Mode, Transaction};
use crate::base::text::{BStr, BString};
use crate::demangle::demangle;
use crate::input::{Files, Format, archive};
use crate::link::driver;
use crate::lto::{Symbol, SymbolKind, bitcode, gcc_object};

pub fn run(args: &[BString]) -> Result<()> {
    let [path, stamp] = args else {
        return Err(Error::Usage(
            "held-symbol-check takes an archive, and a file to write if it passes".into(),
        ));
    };
    let path = BStr::new(path);
    let arena = driver::arena();
    let mut files = Files::new(&arena);
    let bytes = files.read(path, "the command line")?;
    let mut definers: BTreeMap<Vec<u8>, Vec<String>> = BTreeMap::new();
    for (member, bytes) in archive::members(&files, path, bytes, &mut Vec::new())? {
        let member = BStr::new(member);
        let names =
            strong_definitions(bytes).map_err(|cause| Error::bad_file(format!("{path}({member})"), cause))?;
        for name in names {
            definers.entry(name).or_default().push(member.to_string());
        }
    }
    let mut duplicates = String::new();
    for (name, members) in definers {
        if members.len() > 1 {
            duplicates += &format!("\n>>> {} is in {}", demangle(&name), members.join(" and "));
        }
    }
    if !duplicates.is_empty() {
        return Err(Error::bad_file(path, format!("has duplicate symbols{duplicates}")));
    }
    let mut transaction = Transaction::default();
    transaction.write(as_path(stamp), b"", Mode::Data)?;
    transaction.commit()
}

/// The global names that a link would not take from two objects.
fn strong_definitions(bytes: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    if Format::of(bytes) == Format::Bitcode {
        let entries = bitcode::entries(bytes).ok_or("its bitcode has no symbol table")?;
        return Ok(strong_in_intermediate_code(entries.into_iter().map(|entry| entry.symbol)));
    }
    if let Some(symbols) = gcc_object::symbols(bytes) {
        return Ok(strong_in_intermediate_code(symbols.into_iter()));
    }
    strong_in_object(bytes).map_err(|error| error.to_string())
}

fn strong_in_intermediate_code(symbols: impl Iterator<Item = Symbol>) -> Vec<Vec<u8>> {
    let mut names = Vec::new();
    for symbol in symbols {
        if matches!(symbol.kind, SymbolKind::Defined | SymbolKind::Common) && !symbol.is_in_group {
            names.push(symbol.name);
        }
    }
    names
}

fn strong_in_object(bytes: &[u8]) -> object::Result<Vec<Vec<u8>>> {
    let file = object::File::parse(bytes)?;
    let mut in_groups = Set::default();
    for group in file.comdats() {
        in_groups.extend(group.sections());
    }
    let mut names = Vec::new();
    for symbol in file.symbols() {
        let is_in_group = symbol.section_index().is_some_and(|section| in_groups.contains(&section));
        let name = symbol.name_bytes()?;
        // MinGW's assemblers give the body of a weak definition a global name of this form.
        let is_weak = symbol.is_weak() || name.starts_with(b".weak.");
        if symbol.is_global() && !symbol.is_undefined() && !is_weak && !is_in_group {
            names.push(name.into());
        }
    }
    Ok(names)
}
