//! Settles the list of exports: one for each name, sorted as the loader searches them, each with an ordinal.

use super::auto_export;
use super::roots::Roots;
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::base::reporter::Reporter;
use crate::base::text::{Text, join};
use crate::coff::options::{Config, Export};
use crate::coff::program::{Lookup, ResolvedExport};
use crate::coff::symbol::SymbolId;
use crate::input::Files;
use crate::passes::graph::FileId;

/// Gives no export if an object, such as an `.exp` file, brings the whole table.
pub fn gather<'a>(
    arena: &'a Arena,
    known: Lookup<'_, 'a>,
    roots: &Roots,
    aliases: &[SymbolId],
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<Vec<ResolvedExport<'a>>> {
    let automatic = auto_export::exports(known, aliases, input_files)?;
    if let Some(file) = known.files.position(|file| file.has_export_table) {
        warn_of_unlisted(known, file, reporter);
        return Ok(Vec::new());
    }
    let mut by_name = asked_exports(known.config, roots, reporter)?;
    for (export, symbol) in automatic {
        by_name.entry(export.name).or_insert((export, Some(symbol)));
    }
    let mut exports = Vec::new();
    for (export, symbol) in by_name.into_values() {
        let mut decorated = None;
        if let Some(id) = symbol
            && let Some(&matched) = roots.alternates.get(&id)
        {
            decorated = decorated_name(arena, export, known.names.texts[matched]);
        }
        exports.push(ResolvedExport { export, symbol, decorated, ordinal: export.ordinal.unwrap_or(0) });
    }
    exports.sort_by_key(|export| export.table_name());
    check_table_names(known, &exports)?;
    assign_ordinals(&mut exports)?;
    Ok(exports)
}

/// Each export with its symbol, which a forwarder lacks.
type ExportsByName<'a> = Map<Text<'a>, (Export<'a>, Option<SymbolId>)>;

/// The first mention of a name counts, and flags and `.def` files come before directives.
fn asked_exports<'a>(config: &Config<'a>, roots: &Roots, reporter: &Reporter) -> Result<ExportsByName<'a>> {
    let mut asked = Vec::from_iter(config.exports.list.iter().copied().zip(roots.exported.iter().copied()));
    asked.sort_by_key(|(export, _)| export.is_directive);
    let mut by_name = ExportsByName::default();
    for (export, symbol) in asked {
        let name = export.name;
        if name.contains(&0) || export.exported_as.is_some_and(|name| name.contains(&0)) {
            return Err(Error::Unlinkable(format!("the name of the export {name:?} has a zero byte")));
        }
        let (first, _) = by_name.entry(name).or_insert((export, symbol));
        if *first != export && first.is_directive == export.is_directive {
            reporter.warn(format_args!("{name} is exported twice, in different ways; using the first"));
        }
        if export.is_data && export.target == first.target {
            first.is_data = true;
        }
    }
    Ok(by_name)
}

/// With `==`, two exports can get one name in the table. The loader would find either.
fn check_table_names(known: Lookup, sorted: &[ResolvedExport]) -> Result<()> {
    let meaning = |resolved: &ResolvedExport| resolved.symbol.map(|id| known.definitions[id]);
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
fn decorated_name<'a>(arena: &'a Arena, export: Export, matched: Text) -> Option<Text<'a>> {
    let decoration = matched.strip_prefix(b"?")?.strip_prefix(&**export.target)?;
    if export.name.starts_with(b"?") || !decoration.starts_with(b"@@") {
        return None;
    }
    Some(arena.text(join!("?", export.name, decoration)))
}

/// An `.exp` file is made from the same objects and `.def` file, so it lacks an export only if it is stale.
fn warn_of_unlisted(known: Lookup, file: FileId, reporter: &Reporter) {
    let sections = known.sections.iter().filter(|section| section.name.starts_with(b".edata"));
    let strings = Set::from_iter(sections.flat_map(|section| section.data.split(|&byte| byte == 0)));
    // The first name may follow the last ordinal with no zero between.
    let is_listed =
        |name: &[u8]| strings.contains(name) || strings.iter().any(|string| string.ends_with(name));
    let is_unlisted =
        |export: &&Export| !export.has_no_name && !is_listed(export.exported_as.unwrap_or(export.name));
    if let Some(export) = known.config.exports.list.iter().find(is_unlisted) {
        let file = known.files[file].object.id;
        reporter
            .warn(format_args!("{} is not exported, since {file} holds the whole export table", export.name));
    }
}

fn assign_ordinals(exports: &mut [ResolvedExport]) -> Result<()> {
    let mut taken = Set::default();
    for ResolvedExport { ordinal, export, .. } in exports.iter() {
        if *ordinal != 0 && !taken.insert(*ordinal) {
            return Err(Error::Unlinkable(format!("the ordinal {ordinal} of {} is taken", export.name)));
        }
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
