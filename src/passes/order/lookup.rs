//! Turns profiles and order files, which name symbols, into an order of sections.

use std::fmt::Arguments;

use tracing::{debug, info};

use super::c3::c3;
use super::cdsort::cdsort;
use super::{Call, files};
use crate::base::diag::Result;
use crate::base::par::Set;
use crate::base::text::BStr;
use crate::cli::common::CommonOptions;
use crate::cli::value::CallGraphSort;
use crate::input::Files;
use crate::passes::graph::SectionId;

/// A program as ordering sees it.
pub trait Orderable {
    /// The flag that names an order file, for messages and manifests.
    const ORDER_FILE_FLAG: &str = "--symbol-ordering-file";

    /// The definitions of `names`: the local ones, and then the global ones.
    fn find(&self, names: &Set<&BStr>) -> Vec<Match>;

    /// The profile that compilers have put into the objects.
    fn calls_in_objects(&self) -> Result<Vec<Call>>;

    /// Whether a call from one section to the other is a reason to put them side by side.
    fn may_be_neighbours(&self, caller: SectionId, callee: SectionId) -> bool;

    fn size(&self, section: SectionId) -> u64;

    fn label(&self, section: SectionId) -> String;

    fn warn_stale(&self, message: Arguments);
}

/// A definition that a line of a file names. A line without one is stale.
pub struct Match {
    /// An index among the names that were looked for.
    pub name: usize,
    /// The section that holds it after folding, if that may be moved.
    pub section: Option<SectionId>,
}

/// The sections that go first among their neighbours.
pub fn order<P: Orderable>(
    program: &P,
    options: &CommonOptions,
    files: &mut Files,
) -> Result<Vec<SectionId>> {
    let passes = &options.passes;
    let lookup = Lookup { program, is_quiet: options.reports.quiet_ordering };
    let order = if let Some(path) = passes.order_file {
        lookup.listed_sections(path, files.read_text(path, P::ORDER_FILE_FLAG)?)
    } else if passes.call_graph_sort == CallGraphSort::None {
        return Ok(Vec::new());
    } else if let Some(path) = passes.call_graph_file {
        let calls = lookup.listed_calls(path, files.read_text(path, "--call-graph-ordering-file")?)?;
        cluster(program, calls, passes.call_graph_sort)
    } else {
        let calls = program.calls_in_objects()?;
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        cluster(program, calls, passes.call_graph_sort)
    };
    debug!(target: "stats", ordered = order.len());
    Ok(order)
}

struct Lookup<'p, P> {
    program: &'p P,
    is_quiet: bool,
}

/// The sections of one name. It is `None` if nothing has that name.
type Found = Option<Vec<SectionId>>;

impl<P: Orderable> Lookup<'_, P> {
    fn sections_named(&self, names: &Set<&BStr>) -> Vec<Found> {
        let mut found: Vec<Found> = vec![None; names.len()];
        for Match { name, section } in self.program.find(names) {
            found[name].get_or_insert_default().extend(section);
        }
        found
    }

    fn warn_stale(&self, message: Arguments) {
        if !self.is_quiet {
            self.program.warn_stale(message);
        }
    }

    fn listed_sections(&self, path: &BStr, text: &BStr) -> Vec<SectionId> {
        let names = Set::from_iter(files::parse_symbol_order(text));
        let found = self.sections_named(&names);
        if let Some(first_missing) = found.iter().position(Option::is_none) {
            let matched = found.iter().flatten().count();
            let total = names.len();
            let share = 100 * matched / total;
            let missing = names[first_missing];
            self.warn_stale(format_args!(
                "{path} is stale: {share}% of its symbols matched ({matched} of {total}), but not {missing}"
            ));
        }
        // Several symbols may share a section, and the first one decides its place.
        let mut sections = Set::default();
        for sections_of_name in found.into_iter().flatten() {
            sections.extend(sections_of_name);
        }
        sections.into_iter().collect()
    }

    fn listed_calls(&self, path: &BStr, text: &BStr) -> Result<Vec<Call>> {
        let lines = files::parse_call_graph(path, text)?;
        let names: Set<&BStr> = lines.iter().flat_map(|line| [line.from, line.to]).collect();
        let found = self.sections_named(&names);
        // The last is the global definition, if there is one.
        let section_of = |name: &BStr| found[names.get_index_of(name)?].as_ref()?.last();
        let mut calls = Vec::new();
        for line in &lines {
            if let (Some(from), Some(to)) = (section_of(line.from), section_of(line.to)) {
                calls.push(Call { from: from.0, to: to.0, weight: line.weight });
            }
        }
        if let Some(first_missing) = found.iter().position(Option::is_none) {
            let matched: u128 = calls.iter().map(|call| u128::from(call.weight)).sum();
            let total: u128 = lines.iter().map(|line| u128::from(line.weight)).sum();
            let share = 100 * matched / total.max(1);
            let missing = names[first_missing];
            self.warn_stale(format_args!(
                "{path} is stale: {share}% of its weight matched, but not {missing}"
            ));
        }
        Ok(calls)
    }
}

fn cluster(program: &impl Orderable, mut calls: Vec<Call>, sort: CallGraphSort) -> Vec<SectionId> {
    calls.retain(|call| program.may_be_neighbours(SectionId(call.from), SectionId(call.to)));
    let size = |section| program.size(SectionId(section));
    let label = |section| program.label(SectionId(section));
    let log = |section, into| info!(event = "merged", section = label(section), into = label(into));
    let order =
        if sort == CallGraphSort::CacheDirected { cdsort(&calls, size, log) } else { c3(&calls, size, log) };
    order.into_iter().map(SectionId).collect()
}
