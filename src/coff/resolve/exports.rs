//! Settles the list of exports: one for each name, sorted as the loader searches them, each with an ordinal.

use super::auto_export;
use super::roots::Roots;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::base::reporter::Reporter;
use crate::base::text::{Text, join};
use crate::coff::options::Export;
use crate::coff::program::{Program, ResolvedExport};
use crate::coff::symbol::SymbolId;
use crate::input::Files;
use crate::passes::graph::FileId;

pub fn gather<'a>(
    program: &mut Program<'a>,
    roots: &Roots,
    aliases: &[SymbolId],
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<()> {
    let automatic = auto_export::exports(program, aliases, input_files)?;
    if let Some(file) = program.files.position(|file| file.has_export_table) {
        warn_of_unlisted(program, file, reporter);
        program.has_given_export_table = true;
        return Ok(());
    }
    let config = program.config;
    let mut asked = Vec::from_iter(config.exports.list.iter().copied().zip(roots.exported.iter().copied()));
    asked.sort_by_key(|(export, _)| export.is_directive);
    let mut by_name = Map::default();
    for (export, symbol) in asked {
        if export.name.contains(&0) || export.exported_as.is_some_and(|name| name.contains(&0)) {
            return Err(Error::Unlinkable(format!(
                "the name of the export {:?} has a zero byte",
                export.name
            )));
        }
        let (first, _): &mut (Export, _) = by_name.entry(export.name).or_insert((export, symbol));
        if *first != export && first.is_directive == export.is_directive {
            reporter
                .warn(format_args!("{} is exported twice, in different ways; using the first", export.name));
        }
        first.is_data |= export.is_data && export.target == first.target;
    }
    for (export, symbol) in automatic {
        by_name.entry(export.name).or_insert((export, Some(symbol)));
    }
    let resolved = |(export, symbol): (Export<'a>, Option<SymbolId>)| {
        let matched = symbol.and_then(|id| roots.alternates.get(&id));
        let decorated = matched.and_then(|&id| decorated_name(program, export, id));
        ResolvedExport { export, symbol, decorated, ordinal: export.ordinal.unwrap_or(0) }
    };
    let mut exports = Vec::from_iter(by_name.into_values().map(resolved));
    exports.sort_by_key(|export| export.table_name());
    check_table_names(program, &exports)?;
    assign_ordinals(&mut exports)?;
    program.exports = exports;
    Ok(())
}

/// With `==`, two exports can get one name in the table. The loader would find either.
fn check_table_names(program: &Program, sorted: &[ResolvedExport]) -> Result<()> {
    let meaning = |resolved: &ResolvedExport| resolved.symbol.map(|id| program.definitions[id]);
    let named = Vec::from_iter(sorted.iter().filter(|resolved| !resolved.export.has_no_name));
    for &[first, second] in named.array_windows() {
        let is_same = first.export.target == second.export.target
            || (first.symbol.is_some() && meaning(first) == meaning(second));
        if first.table_name() == second.table_name() && !is_same {
            return Err(Error::Unlinkable(format!(
                "{} and {} are both exported as {}",
                first.export.target,
                second.export.target,
                first.table_name()
            )));
        }
    }
    Ok(())
}

/// If the export's target has matched a C++ function, its callers expect that function's decoration on the export's name.
fn decorated_name<'a>(program: &Program<'a>, export: Export, matched: SymbolId) -> Option<Text<'a>> {
    let decoration = program.names.texts[matched].strip_prefix(b"?")?.strip_prefix(&**export.target)?;
    if export.name.starts_with(b"?") || !decoration.starts_with(b"@@") {
        return None;
    }
    Some(program.arena.text(join!("?", export.name, decoration)))
}

/// An `.exp` file is made from the same objects and `.def` file, so it lacks an export only if it is stale.
fn warn_of_unlisted(program: &Program, file: FileId, reporter: &Reporter) {
    let sections = program.sections.iter().filter(|section| section.name.starts_with(b".edata"));
    let strings = Set::from_iter(sections.flat_map(|section| section.data.split(|&byte| byte == 0)));
    // The first name may follow the last ordinal with no zero between.
    let is_listed =
        |name: &[u8]| strings.contains(name) || strings.iter().any(|string| string.ends_with(name));
    let is_unlisted =
        |export: &&Export| !export.has_no_name && !is_listed(export.exported_as.unwrap_or(export.name));
    if let Some(export) = program.config.exports.list.iter().find(is_unlisted) {
        let file = program.files[file].object.id;
        reporter
            .warn(format_args!("{} is not exported, since {file} holds the whole export table", export.name));
    }
}

fn assign_ordinals(exports: &mut [ResolvedExport]) -> Result<()> {
    let mut taken = Set::default();
    if let Some(second) = exports.iter().find(|export| export.ordinal != 0 && !taken.insert(export.ordinal)) {
        return Err(Error::Unlinkable(format!(
            "the ordinal {} of {} is taken",
            second.ordinal, second.export.name
        )));
    }
    let mut last = taken.into_iter().max().unwrap_or(0);
    let count = exports.len();
    for export in exports.iter_mut().filter(|export| export.ordinal == 0) {
        let too_many =
            || Error::Unlinkable(format!("the ordinals of {count} exports pass 65535; export fewer symbols"));
        last = last.checked_add(1).ok_or_else(too_many)?;
        export.ordinal = last;
    }
    Ok(())
}
