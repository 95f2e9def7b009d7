//! Turns profiles and order files, which name symbols, into an order of sections.

use object::endian::U64;
use tracing::{debug, info};

use super::Folding;
use crate::base::diag::Result;
use crate::base::par::{self, Map, Set};
use crate::base::reporter::Reporter;
use crate::base::text::BStr;
use crate::elf::model::format::{LE, Relocation};
use crate::elf::options::CallGraphSort;
use crate::elf::program::Program;
use crate::elf::section::SectionFlags;
use crate::elf::symbol::{Symbol, SymbolFlags};
use crate::input::Files;
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::order::{self, Call, files};

pub fn order(
    program: &Program,
    folding: &Folding,
    present: &SectionSet,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<Vec<SectionId>> {
    let passes = &program.config.passes;
    let has_profile = passes.call_graph_file.is_some()
        || program.sections.by_file.iter().any(|file_sections| file_sections.call_graph.is_some());
    if passes.symbol_order_file.is_none() && (!has_profile || passes.call_graph_sort == CallGraphSort::None) {
        return Ok(Vec::new());
    }
    let survivors = folding.folded.iter().map(|fold| (fold.section, fold.survivor)).collect();
    let finder = Finder { program, present, survivors, reporter };
    let order = match (passes.symbol_order_file, passes.call_graph_file) {
        (Some(path), _) => finder.listed(path, input_files.read_text(path, "--symbol-ordering-file")?),
        (_, Some(path)) => finder
            .cluster(finder.calls_in_file(path, input_files.read_text(path, "--call-graph-ordering-file")?)?),
        _ => finder.cluster(finder.calls_in_objects()?),
    };
    debug!(target: "stats", ordered = order.len());
    Ok(order)
}

struct Finder<'a> {
    program: &'a Program<'a>,
    present: &'a SectionSet,
    survivors: Map<SectionId, SectionId>,
    reporter: &'a Reporter,
}

impl Finder<'_> {
    fn warn_stale(&self, message: std::fmt::Arguments) {
        if !self.program.config.reports.quiet_ordering {
            self.reporter.warn(message);
        }
    }

    /// The section that holds the symbol after folding, if it may be moved.
    fn section_of(&self, symbol: &Symbol) -> Option<SectionId> {
        let section = symbol.section()?;
        let id = *self.survivors.get(&section).unwrap_or(&section);
        (self.present.contains(id)
            && !self.program.sections[id].has_all(SectionFlags::RETAINED | SectionFlags::PINNED))
        .then_some(id)
    }

    /// For each name, the sections of the local symbols so called, and then that of the global one.
    fn sections_named(&self, names: &Set<&BStr>) -> Vec<Vec<SectionId>> {
        let program = self.program;
        let locals = par::map(&program.objects().collect::<Vec<_>>(), |&id| {
            let file = &program.files[id];
            let file_symbols = program.symbols.of(id);
            let named = |index: usize| {
                Some((names.get_index_of(BStr::new(file.symbol_name(index)))?, file_symbols[index]))
            };
            (0..file.first_global)
                .filter(|&index| !file_symbols[index].has_any(SymbolFlags::NO_SECTION | SymbolFlags::SECTION))
                .filter_map(named)
                .collect::<Vec<_>>()
        });
        let globals = names
            .iter()
            .enumerate()
            .filter_map(|(nth, name)| Some((nth, program.symbols[program.find(name)?])));
        let mut found = vec![Vec::new(); names.len()];
        for (nth, symbol) in locals.into_iter().flatten().chain(globals) {
            found[nth].extend(self.section_of(&symbol));
        }
        found
    }

    fn listed(&self, path: &BStr, text: &BStr) -> Vec<SectionId> {
        let names: Set<&BStr> = files::parse_symbol_order(text).into_iter().collect();
        let found = self.sections_named(&names);
        if let Some(first) = found.iter().position(Vec::is_empty) {
            let matched = found.iter().filter(|sections| !sections.is_empty()).count();
            let share = 100 * matched / names.len();
            let total = names.len();
            let missing = names[first];
            self.warn_stale(format_args!(
                "{path} is stale: {share}% of its symbols matched ({matched} of {total}), but not {missing}"
            ));
        }
        found.into_iter().flatten().collect::<Set<_>>().into_iter().collect()
    }

    fn calls_in_file(&self, path: &BStr, text: &BStr) -> Result<Vec<Call>> {
        let lines = files::parse_call_graph(path, text)?;
        let names: Set<&BStr> = lines.iter().flat_map(|line| [line.from, line.to]).collect();
        let found = self.sections_named(&names);
        let section = |name: &BStr| Some(found[names.get_index_of(name)?].last()?.0);
        let call = |line: &files::NamedCall| {
            Some(Call { from: section(line.from)?, to: section(line.to)?, weight: line.weight })
        };
        let calls: Vec<Call> = lines.iter().filter_map(call).collect();
        if let Some(missing) = found.iter().position(Vec::is_empty).map(|first| names[first]) {
            let matched: u128 = calls.iter().map(|call| u128::from(call.weight)).sum();
            let share = 100 * matched / lines.iter().map(|line| u128::from(line.weight)).sum::<u128>().max(1);
            self.warn_stale(format_args!(
                "{path} is stale: {share}% of its weight matched, but not {missing}"
            ));
        }
        Ok(calls)
    }

    /// `.llvm.call-graph-profile` has a weight, and two relocations, for each edge.
    fn calls_in_objects(&self) -> Result<Vec<Call>> {
        let mut calls = Vec::new();
        for &id in &self.program.resolution.loaded.order {
            let Some((index, ends)) = self.program.sections.by_file[id].call_graph else { continue };
            let file = &self.program.files[id];
            let file_symbols = self.program.symbols.of(id);
            let weights: &[U64<LE>] = file.array(file.header(index)?)?;
            if ends.len() != 2 * weights.len() {
                return Err(file.damaged("its call graph does not have two relocations for each weight"));
            }
            let section =
                |end| Some(self.section_of(file_symbols.get(Relocation::from(end).symbol as usize)?)?.0);
            let edges = ends.as_chunks().0.iter().zip(weights);
            calls.extend(edges.filter_map(|([from, to], weight)| {
                Some(Call { from: section(from)?, to: section(to)?, weight: weight.get(LE) })
            }));
        }
        Ok(calls)
    }

    fn cluster(&self, mut calls: Vec<Call>) -> Vec<SectionId> {
        let Program { sections, placement, .. } = self.program;
        calls.retain(|call| {
            let from = SectionId(call.from);
            let to = SectionId(call.to);
            placement.reorder_scope(from) == placement.reorder_scope(to)
                && !sections[from].class.is_cold()
                && !sections[to].class.is_cold()
        });
        let size = |section| sections[SectionId(section)].size;
        let label = |section| self.program.label(SectionId(section));
        let log = |section, into| info!(event = "merged", section = label(section), into = label(into));
        let order = match self.program.config.passes.call_graph_sort {
            CallGraphSort::CacheDirected => order::cdsort(&calls, size, log),
            _ => order::c3(&calls, size, log),
        };
        order.into_iter().map(SectionId).collect()
    }
}
