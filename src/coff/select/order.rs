//! Turns profiles and order files, which name symbols, into an order of sections.

use tracing::{debug, info};

use super::mark::Survivors;
use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::Set;
use crate::base::reporter::Reporter;
use crate::base::text::{BStr, ByteSlice};
use crate::cli::microsoft;
use crate::cli::value::CallGraphSort;
use crate::coff::program::Program;
use crate::coff::section::{Retention, Table, output_name};
use crate::coff::symbol::Definition;
use crate::input::Files;
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::order::{self, Call, files};

/// link.exe's number for the warning that an order file names a missing symbol.
const MISSING_SYMBOL: u64 = 4037;

pub fn order(
    program: &Program,
    present: &SectionSet,
    survivors: &Survivors,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<Vec<SectionId>> {
    let passes = &program.config.passes;
    let finder = Finder { program, present, survivors };
    let order = match (passes.order_file, passes.call_graph_file) {
        (Some(path), _) => {
            let text = microsoft::decode(path, input_files.read(path, "/order")?)?;
            let names = Set::from_iter(files::parse_symbol_order(text.as_bstr()));
            Set::from_iter(finder.sections_named(path, &names, reporter).into_iter().flatten())
                .into_iter()
                .collect()
        }
        _ if passes.call_graph_sort == CallGraphSort::None => Vec::new(),
        (_, Some(path)) => {
            let text = microsoft::decode(path, input_files.read(path, "--call-graph-ordering-file")?)?;
            finder.cluster(finder.calls_in_file(path, text.as_bstr(), reporter)?)
        }
        _ => finder.cluster(finder.calls_in_objects()?),
    };
    debug!(target: "stats", ordered = order.len());
    Ok(order)
}

struct Finder<'a> {
    program: &'a Program<'a>,
    present: &'a SectionSet,
    survivors: &'a Survivors,
}

impl Finder<'_> {
    /// The section after folding, if it may be moved. A funclet may not: its parent's table wants it at a higher address.
    fn section_of(&self, definition: Definition) -> Option<SectionId> {
        let id = self.survivors.of(definition.location()?.section);
        (self.present.contains(id) && self.program.sections[id].retention == Retention::Collectable)
            .then_some(id)
    }

    /// For each name, the sections of the static symbols so called, and then that of the external one.
    fn sections_named(&self, path: &BStr, names: &Set<&BStr>, reporter: &Reporter) -> Vec<Vec<SectionId>> {
        let program = self.program;
        let statics = program.files.par_map(|id, file| {
            let symbols = file
                .object
                .symbols()
                .filter(|(_, symbol)| !symbol.is_external() && !symbol.is_section_definition());
            let named = |(index, symbol)| {
                Some((names.get_index_of(file.object.symbol_name(symbol))?, program.target(id, index as u32)))
            };
            Vec::from_iter(symbols.filter_map(named))
        });
        let externals = names
            .iter()
            .enumerate()
            .filter_map(|(nth, name)| Some((nth, program.definitions[program.find_defined(name)?])));
        let mut found = vec![Vec::new(); names.len()];
        let mut missing = Set::from_iter(0..names.len());
        for (nth, definition) in statics.into_iter().flatten().chain(externals) {
            found[nth].extend(self.section_of(definition));
            missing.swap_remove(&nth);
        }
        if let Some(&first) = missing.iter().min() {
            let total = names.len();
            let matched = total - missing.len();
            program.config.warn(reporter, MISSING_SYMBOL, format_args!(
                "{path} is stale: {matched} of its {total} symbols matched, but not {} [LNK{MISSING_SYMBOL}]",
                names[first]
            ));
        }
        found
    }

    fn calls_in_file(&self, path: &BStr, text: &BStr, reporter: &Reporter) -> Result<Vec<Call>> {
        let lines = files::parse_call_graph(path, text)?;
        let names: Set<&BStr> = lines.iter().flat_map(|line| [line.from, line.to]).collect();
        let found = self.sections_named(path, &names, reporter);
        let section = |name: &BStr| Some(found[names.get_index_of(name)?].last()?.0);
        Ok(lines
            .iter()
            .filter_map(|line| {
                Some(Call { from: section(line.from)?, to: section(line.to)?, weight: line.weight })
            })
            .collect())
    }

    /// An edge of `.llvm.call-graph-profile` is two symbol indices and a weight.
    fn calls_in_objects(&self) -> Result<Vec<Call>> {
        let by_file = self.program.files.try_par_map(|id, file| {
            let section =
                |index| Some(self.section_of(self.program.target(id, u32::from_le_bytes(index)))?.0);
            let call = |&[from, to, low, high]: &[[u8; 4]; 4]| {
                let weight = u64::from(u32::from_le_bytes(high)) << 32 | u64::from(u32::from_le_bytes(low));
                Some(Call { from: section(from)?, to: section(to)?, weight })
            };
            let mut calls = Vec::new();
            for number in file.tables(Table::CallGraph) {
                calls.extend(
                    file.object.contents(number)?.as_chunks().0.as_chunks().0.iter().filter_map(call),
                );
            }
            Ok(calls)
        })?;
        Ok(by_file.raw.concat())
    }

    fn cluster(&self, mut calls: Vec<Call>) -> Vec<SectionId> {
        let section = |id| &self.program.sections[SectionId(id)];
        calls.retain(|call| output_name(section(call.from).name) == output_name(section(call.to).name));
        let size = |id| section(id).size.into();
        let label = |id| self.program.label(SectionId(id));
        let log = |section, into| info!(event = "merged", section = label(section), into = label(into));
        let order = match self.program.config.passes.call_graph_sort {
            CallGraphSort::CacheDirected => order::cdsort(&calls, size, log),
            _ => order::c3(&calls, size, log),
        };
        order.into_iter().map(SectionId).collect()
    }
}
