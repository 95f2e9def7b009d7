//! Garbage collection: finds the sections that can be reached from the roots.
//!
//! Marking goes in rounds. Each round sorts its frontier by id, which is the order of the input
//! bytes, so that workers read forward through memory instead of chasing edges across it.
//! Scheduling decides who visits a section, and in which round, but not the set.

pub mod why_live;

use super::graph::{Reach, SectionId, SectionSet};
use crate::base::par::{self, SharedBits};

/// Sections in one job.
const RUN: usize = 128;
/// A target this close in ids is probably in the same file, and is best visited by the same job.
const NEAR: u32 = 256;
/// A longer job would keep the other workers waiting at the end of its round.
const LONGEST_QUEUE: usize = 6 * RUN;
const LOOKAHEAD: usize = 4;

/// Gives the live sections, and what each job has found on its way.
pub fn mark<G: Reach>(graph: &G, mut roots: Vec<SectionId>) -> (SectionSet, Vec<G::Findings>) {
    let live = SharedBits::new(graph.section_count());
    roots.retain(|root| live.insert(root.index()));
    let mut frontier = roots;
    let mut all_findings = Vec::new();
    while !frontier.is_empty() {
        par::sort(&mut frontier);
        let results = par::map_runs(frontier.len(), RUN, |run| explore(graph, &live, &frontier[run]));
        frontier.clear();
        for (found, findings) in results {
            frontier.extend(found);
            all_findings.push(findings);
        }
    }
    (live.into(), all_findings)
}

/// Visits `sections` and what is near them. Gives the other sections that it marked.
fn explore<G: Reach>(graph: &G, live: &SharedBits, sections: &[SectionId]) -> (Vec<SectionId>, G::Findings) {
    let _span = tracing::trace_span!("mark").entered();
    let mut queue = sections.to_vec();
    let mut far = Vec::new();
    let mut findings = G::Findings::default();
    let mut position = 0;
    while let Some(&section) = queue.get(position) {
        if let Some(&coming) = queue.get(position + 2 * LOOKAHEAD) {
            graph.prefetch_section(coming);
        }
        if let Some(&coming) = queue.get(position + LOOKAHEAD) {
            graph.prefetch_edges(coming);
        }
        graph.visit(section, &mut findings, &mut |target| {
            if live.insert(target.index()) {
                let is_near = target.0.abs_diff(section.0) < NEAR && queue.len() < LONGEST_QUEUE;
                if is_near { queue.push(target) } else { far.push(target) }
            }
        });
        position += 1;
    }
    (far, findings)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Edges(Vec<Vec<SectionId>>);

    impl Reach for Edges {
        type Findings = Vec<SectionId>;

        fn section_count(&self) -> usize {
            self.0.len()
        }

        fn visit(&self, section: SectionId, visited: &mut Self::Findings, sink: &mut impl FnMut(SectionId)) {
            visited.push(section);
            for item in self.0[section.index()].iter().copied() {
                sink(item);
            }
        }
    }

    #[test]
    fn visits_what_a_plain_search_reaches_once_each() {
        for seed in 0..30 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut some = |most| (0..random.usize(..most)).map(|_| SectionId(random.u32(..3000))).collect();
            let graph = Edges((0..3000).map(|_| some(4)).collect());
            let roots: Vec<_> = some(20);
            let mut expected = SectionSet::new(3000);
            let mut stack = roots.clone();
            while let Some(section) = stack.pop() {
                if !expected.contains(section) {
                    expected.insert(section);
                    stack.extend(&graph.0[section.index()]);
                }
            }
            let (live, findings) = mark(&graph, roots);
            let mut visited = findings.concat();
            visited.sort();
            assert_eq!(visited, expected.iter().collect::<Vec<_>>());
            assert_eq!(visited, live.iter().collect::<Vec<_>>());
        }
    }
}
