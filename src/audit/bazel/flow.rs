//! How differences flow through a Bazel build: from a file through the sets that hold it to an action, and on to that
//! action's outputs. The files at which a flow starts are those that no compared action made.

use super::inputs::Inputs;
use super::log::{Action, Logs, Word};
use crate::audit::taint::Graph;
use crate::base::par::{Map, Set};

/// Of files with the same bytes, this many are taken as the possible originals of a link.
const MOST_ORIGINALS: usize = 8;

/// Numbers the graph's vertices: the paths, then each log's sets, then the pairs of actions.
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
}

/// `changed_outputs` has the paths that differ among the outputs of each pair.
pub fn trace(logs: &Logs, inputs: &Inputs, pairs: &[[&Action; 2]], changed_outputs: &[Vec<Word>]) -> Flow {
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
    let sources = follow_links(logs, inputs, &made, read, &mut edges);
    Flow { graph: Graph::new(vertices.of_pair(pairs.len()) as usize, edges), vertices, sources }
}

/// Joins each of the `unexplained` files that is only a link to its original, and gives the others.
fn follow_links(
    logs: &Logs,
    inputs: &Inputs,
    made: &Set<Word>,
    mut unexplained: Set<Word>,
    edges: &mut Vec<(u32, u32)>,
) -> Vec<Word> {
    let words = &logs.words;
    let originals = Map::from_iter(
        logs.sides.iter().flat_map(|log| &log.links).map(|&(original, link)| (link, original)),
    );
    let mut unlinked = Vec::new();
    let mut next = 0;
    while let Some(&path) = unexplained.get_index(next) {
        next += 1;
        match logged_original(path, &originals, inputs) {
            Some(original) => {
                edges.push((original.0, path.0));
                if !made.contains(&original) {
                    unexplained.insert(original);
                }
            }
            None => unlinked.push(path),
        }
    }

    // A JSON log does not tell of links. There, a link is known by differing just as another file does.
    let is_output = |path: Word| words[path].starts_with("bazel-out/");
    unlinked.sort_by_key(|&path| (is_output(path), words[path].contains(".runfiles/"), &words[path]));
    let mut by_contents = Map::<_, Vec<Word>>::default();
    for &path in made {
        by_contents.entry(inputs.contents(path)).or_default().push(path);
    }
    let mut sources = Vec::new();
    for path in unlinked {
        let alike = by_contents.entry(inputs.contents(path)).or_default();
        if alike.is_empty() || !is_output(path) {
            alike.push(path);
            sources.push(path);
            continue;
        }
        let candidates = &alike[..alike.len().min(MOST_ORIGINALS)];
        let file_name = |path: Word| words[path].rsplit('/').next();
        let has_namesake = candidates.iter().any(|&other| file_name(other) == file_name(path));
        for &original in candidates {
            if !has_namesake || file_name(original) == file_name(path) {
                edges.push((original.0, path.0));
            }
        }
    }
    sources
}

/// The file at the end of the chain of links that starts at `link`, if the logs have it and it differs.
fn logged_original(link: Word, originals: &Map<Word, Word>, inputs: &Inputs) -> Option<Word> {
    const LONGEST_CHAIN: usize = 40;
    let mut path = *originals.get(&link)?;
    for _ in 0..LONGEST_CHAIN {
        match originals.get(&path) {
            Some(&original) => path = original,
            None if inputs.differs(path) => return Some(path),
            None => break,
        }
    }
    None
}
