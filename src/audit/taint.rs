//! Follows a difference downstream, to the targets whose outputs it changes.

use super::findings::Finding;
use crate::base::par::{self, Set};

/// The steps that all findings may take together, for each vertex. Without a bound, many roots that each taint most of a
/// build would take quadratic time and room.
const STEPS_PER_VERTEX: usize = 2;
/// So that no list is cut short in a build that has few findings, or is small.
const SPARE_STEPS: usize = 2_000_000;
const FEWEST_STEPS: usize = 16;

/// Its vertices are actions, and whatever lies between them. An edge leads from a difference to one that follows.
pub struct Graph {
    /// The edges from vertex `v` are `targets[starts[v]..starts[v + 1]]`.
    starts: Vec<u32>,
    targets: Vec<u32>,
}

impl Graph {
    pub fn new(vertex_count: usize, mut edges: Vec<(u32, u32)>) -> Self {
        par::sort(&mut edges);
        edges.dedup();
        let mut starts = vec![0; vertex_count + 1];
        for &(from, _) in &edges {
            starts[from as usize + 1] += 1;
        }
        for vertex in 0..vertex_count {
            starts[vertex + 1] += starts[vertex];
        }
        Self { starts, targets: edges.into_iter().map(|(_, to)| to).collect() }
    }

    pub fn nothing_reached(&self) -> Vec<bool> {
        vec![false; self.starts.len() - 1]
    }

    /// Marks `source` and all that follows from it as reached. Gives whether it was not so before.
    pub fn mark(&self, source: u32, reached: &mut [bool]) -> bool {
        let is_new = !reached[source as usize];
        let mut waiting = vec![source];
        while let Some(vertex) = waiting.pop() {
            if !std::mem::replace(&mut reached[vertex as usize], true) {
                waiting.extend(self.after(vertex));
            }
        }
        is_new
    }

    fn after(&self, vertex: u32) -> &[u32] {
        &self.targets[self.starts[vertex as usize] as usize..self.starts[vertex as usize + 1] as usize]
    }

    /// Fills in what each finding taints, from the vertices beside it. `label_of` names those that are actions.
    pub fn trace<'l>(
        &self,
        findings: &mut [(Finding, Vec<u32>)],
        label_of: impl Fn(u32) -> Option<&'l str> + Sync,
    ) {
        let all_steps = SPARE_STEPS + STEPS_PER_VERTEX * self.starts.len();
        let most_steps = (all_steps / findings.len().max(1)).max(FEWEST_STEPS);
        par::map_mut(findings, |_, (finding, sources)| {
            let (reached, is_complete) = self.reach(sources, most_steps);
            let mut labels = Vec::from_iter(reached.into_iter().filter_map(&label_of));
            labels.sort_unstable();
            labels.dedup();
            finding.tainted = labels.into_iter().map(String::from).collect();
            finding.taints_more = !is_complete;
        });
    }

    /// The vertices after `sources`, the nearest first, and whether those are all.
    fn reach(&self, sources: &[u32], mut steps_left: usize) -> (Vec<u32>, bool) {
        let mut seen = Set::from_iter(sources.iter().copied());
        let source_count = seen.len();
        let mut next = 0;
        while let Some(&vertex) = seen.get_index(next) {
            let edges = self.after(vertex);
            seen.extend(edges.iter().take(steps_left));
            let Some(left) = steps_left.checked_sub(edges.len()) else { break };
            steps_left = left;
            next += 1;
        }
        let is_complete = next == seen.len();
        (seen.into_iter().skip(source_count).collect(), is_complete)
    }
}
