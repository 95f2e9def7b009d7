//! Settles the list of exports: one for each name, sorted as the loader searches them, each with an ordinal.

use super::auto_export;
use super::roots::Roots;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::base::reporter::Reporter;
use crate::coff::options::Export;
use crate::coff::program::{Program, ResolvedExport};
use crate::coff::symbol::SymbolId;

pub fn gather<'a>(
    program: &Program<'a>,
    roots: &Roots,
    reporter: &Reporter,
) -> Result<Vec<ResolvedExport<'a>>> {
    let config = program.config;
    let mut asked = Vec::from_iter(config.exports.list.iter().copied().zip(roots.exported.iter().copied()));
    asked.sort_by_key(|(export, _)| export.is_directive);
    let mut by_name = Map::default();
    for (export, symbol) in asked {
        let (first, _): &mut (Export, _) = by_name.entry(export.name).or_insert((export, symbol));
        if *first != export && first.is_directive == export.is_directive {
            reporter
                .warn(format_args!("{} is exported twice, in different ways; using the first", export.name));
        }
        first.is_data |= export.is_data && export.target == first.target;
    }
    if config.is_mingw() && config.exports.export_all.unwrap_or(config.image.is_dll && by_name.is_empty()) {
        for (export, symbol) in auto_export::exports(program) {
            by_name.entry(export.name).or_insert((export, Some(symbol)));
        }
    }
    let resolved = |(export, symbol): (Export<'a>, Option<SymbolId>)| {
        let decorated =
            symbol.filter(|_| export.target == export.name).and_then(|id| roots.alternates.get(&id));
        let decorated = decorated.map(|&id| program.names.texts[id]).filter(|name| name.starts_with(b"?"));
        ResolvedExport { export, symbol, decorated, ordinal: export.ordinal.unwrap_or(0) }
    };
    let mut exports = Vec::from_iter(by_name.into_values().map(resolved));
    exports.sort_by_key(|export| export.table_name());
    assign_ordinals(&mut exports)?;
    Ok(exports)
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
