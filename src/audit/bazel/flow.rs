//! How differences flow through a Bazel build: from a file through the sets that hold it to an action, and on to that
//! action's outputs. The files at which a flow starts are those that no compared action made.

use super::inputs::Inputs;
use super::links;
use super::log::{Action, Logs, Word};
use super::templates::Templates;
use crate::audit::taint::Graph;
use crate::base::par::Set;

/// Numbers the graph's vertices: the paths, then each log's sets, then the pairs of actions, and last the outputs that
/// are in no log, which count as further pairs.
#[derive(Clone, Copy)]
pub struct Vertices {
    first_sets: [u32; 2],
    first_pair: u32,
}

impl Vertices {
    pub fn of_pair(self, index: usize) -> u32 {
        self.first_pair + index as u32
    }

    pub fn as_pair(self, vertex: u32) -> Option<usize> {
        vertex.checked_sub(self.first_pair).map(|index| index as usize)
    }
}

pub struct Flow {
    pub graph: Graph,
    pub vertices: Vertices,
    /// The inputs that differ, and that follow from nothing in the logs. A path's vertex is its word's number.
    pub sources: Vec<Word>,
    /// The indices of the pairs whose outputs differ, and for which nothing else accounts.
    pub roots: Vec<usize>,
    /// The files that were traced to another by a likeness that may be chance, each with that other.
    pub doubtful: Vec<(Word, Word)>,
}

/// `changed_outputs` has the paths that differ among the outputs of each pair. `has_change` tells whether a pair's commands
/// differ, or something else that is no file. `unlogged` has the templates of each output that is in no log.
pub fn trace(
    logs: &Logs,
    inputs: &Inputs,
    pairs: &[[&Action; 2]],
    changed_outputs: &[Vec<Word>],
    has_change: impl Fn(usize) -> bool,
    templates: &Templates,
    unlogged: &[Vec<Word>],
) -> Flow {
    let first_sets =
        [logs.words.count(), logs.words.count() + logs.sides[0].sets.len()].map(|first| first as u32);
    let vertices = Vertices { first_sets, first_pair: first_sets[1] + logs.sides[1].sets.len() as u32 };
    let mut edges = Vec::new();
    let mut made = Set::default();
    for (index, outputs) in changed_outputs.iter().enumerate() {
        for &path in outputs {
            edges.push((vertices.of_pair(index), path.0));
            made.insert(path);
        }
    }

    let mut read = Set::default();
    for (side, log) in logs.sides.iter().enumerate() {
        let vertex_of = |set: u32| vertices.first_sets[side] + set;
        let mut is_read = vec![false; log.sets.len()];
        for (index, pair) in pairs.iter().enumerate() {
            let set = pair[side].inputs;
            if inputs.set_differs(side, set) {
                is_read[set as usize] = true;
                // A difference stops at an action whose outputs are the same all the same.
                if !changed_outputs[index].is_empty() {
                    edges.push((vertex_of(set), vertices.of_pair(index)));
                }
            }
        }
        for (index, set) in log.sets.iter().enumerate().rev() {
            if !is_read[index] {
                continue;
            }
            for &inner in set.sets.iter().filter(|&&inner| inputs.set_differs(side, inner)) {
                is_read[inner as usize] = true;
                edges.push((vertex_of(inner), vertex_of(index as u32)));
            }
            for &file in &set.files {
                let path = log.files[file as usize].path;
                if inputs.differs(path) {
                    read.insert(path);
                    edges.push((path.0, vertex_of(index as u32)));
                }
            }
        }
    }

    read.retain(|path| !made.contains(path));
    let links = links::follow(logs, inputs, templates, &made, read);
    edges.extend(links.edges.iter().map(|(original, link)| (original.0, link.0)));
    for (index, originals) in unlogged.iter().enumerate() {
        edges.extend(originals.iter().map(|original| (original.0, vertices.of_pair(pairs.len() + index))));
    }
    let graph = Graph::new(vertices.of_pair(pairs.len() + unlogged.len()) as usize, edges);

    let mut reached = graph.nothing_reached();
    let mut sources = links.others;
    let mut roots = Vec::new();
    for path in &sources {
        graph.mark(path.0, &mut reached);
    }
    let changed = (0..pairs.len()).filter(|&index| !changed_outputs[index].is_empty());
    for index in changed.clone().filter(|&index| has_change(index) || !inputs.any_differs(pairs[index])) {
        graph.mark(vertices.of_pair(index), &mut reached);
        if !has_change(index) {
            roots.push(index);
        }
    }
    // A file that an action copies looks like a link to that copy. Nothing leads to such a circle, and no difference
    // may go unreported.
    for path in links.guessed {
        if graph.mark(path.0, &mut reached) {
            sources.push(path);
        }
    }
    roots.extend(changed.filter(|&index| graph.mark(vertices.of_pair(index), &mut reached)));
    let is_source = Set::from_iter(&sources);
    let doubtful = links.doubtful.into_iter().filter(|(path, _)| !is_source.contains(path)).collect();
    Flow { graph, vertices, sources, roots, doubtful }
}
