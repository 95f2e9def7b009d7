//! Call-chain clustering, or C3 (Ottoni and Maher, CGO 2017).
//!
//! Each section starts as a cluster. From the densest down, a section's cluster moves behind that of
//! its most frequent caller, unless the result would be large or much thinner. The thresholds and
//! the ties are those of lld's `hfsort`, so the two give one order.

use super::Call;
use super::graph::{Edge, Graph, Load};

const MAX_CLUSTER_SIZE: u64 = 1 << 20;
/// A caller that makes no more than one in this many of the calls has no claim on the callee.
const UNLIKELY_CALLER: u128 = 10;
/// A merge may divide the density of the caller's cluster by at most this.
const MAX_THINNING: u64 = 8;

/// Orders the sections that `calls` names, leaving out clusters without a byte.
/// `on_merge(from, into)` hears the first sections of each two clusters that join.
pub fn c3(calls: &[Call], size: impl Fn(u32) -> u64, mut on_merge: impl FnMut(u32, u32)) -> Vec<u32> {
    let Graph { sections, edges } = Graph::new(calls);
    let mut loads: Vec<Load> =
        sections.iter().map(|&section| Load { weight: 0, size: size(section) }).collect();
    let mut best_calls: Vec<Option<Edge>> = vec![None; sections.len()];
    for edge in edges {
        loads[edge.to].weight = loads[edge.to].weight.saturating_add(edge.weight);
        if edge.from != edge.to && best_calls[edge.to].is_none_or(|best| best.weight < edge.weight) {
            best_calls[edge.to] = Some(edge);
        }
    }
    let is_likely = |call: &Edge| u128::from(call.weight) * UNLIKELY_CALLER > loads[call.to].weight.into();
    let likely_calls: Vec<Edge> = densest_first(0..sections.len(), &loads)
        .into_iter()
        .filter_map(|node| best_calls[node].filter(is_likely))
        .collect();

    let mut clusters = Clusters::new(sections.len());
    for call in likely_calls {
        // A node leads its cluster until its own turn, which is now.
        let into = clusters.leader(call.from);
        let from = call.to;
        if into != from && may_join(loads[into], loads[from]) {
            loads[into] = loads[into].plus(loads[from]);
            loads[from].size = 0;
            clusters.append(into, from);
            on_merge(sections[from], sections[into]);
        }
    }

    let leaders = densest_first((0..sections.len()).filter(|&node| loads[node].size > 0), &loads);
    leaders.into_iter().flat_map(|leader| clusters.members(leader)).map(|node| sections[node]).collect()
}

fn densest_first(nodes: impl Iterator<Item = usize>, loads: &[Load]) -> Vec<usize> {
    let mut nodes: Vec<usize> = nodes.collect();
    nodes.sort_by(|&a, &b| loads[b].compare_density(loads[a]));
    nodes
}

fn may_join(caller: Load, callee: Load) -> bool {
    let joined = caller.plus(callee);
    joined.size <= MAX_CLUSTER_SIZE
        && joined.compare_density(Load { size: caller.size * MAX_THINNING, ..caller }).is_ge()
}

/// Disjoint lists of nodes, each led by its first.
struct Clusters {
    /// A node that is nearer to the leader.
    parent: Vec<usize>,
    next: Vec<Option<usize>>,
    /// For a leader, the last node of its list.
    last: Vec<usize>,
}

impl Clusters {
    fn new(count: usize) -> Self {
        Self { parent: (0..count).collect(), next: vec![None; count], last: (0..count).collect() }
    }

    fn leader(&mut self, mut node: usize) -> usize {
        while self.parent[node] != node {
            self.parent[node] = self.parent[self.parent[node]];
            node = self.parent[node];
        }
        node
    }

    fn append(&mut self, into: usize, from: usize) {
        self.parent[from] = into;
        self.next[self.last[into]] = Some(from);
        self.last[into] = self.last[from];
    }

    fn members(&self, leader: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(leader), |&node| self.next[node])
    }
}
