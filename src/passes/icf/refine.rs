//! Splits classes until the members of each have their targets in the same classes.
//!
//! This is Hopcroft's algorithm. A class splits those that refer to it, and when a class is itself
//! split, only the smaller half has to do so again. A section is therefore revisited a logarithmic
//! number of times, however deep the chain of calls that tells two twins apart.

use std::ops::Range;

use index_vec::IndexVec;

use super::{Folded, NO_SECTION, RUN, first_equal, not_alone};
use crate::base::{ids, par};
use crate::passes::graph::SectionId;

/// A section that still has company, numbered from zero by rising id.
type Node = u32;

/// Node `from`'s target number `position`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    position: u32,
    from: Node,
}

/// `first_alike` groups `sections`, and `targets_of` takes an index into them.
pub fn refine<'a>(
    section_count: usize,
    sections: &[SectionId],
    first_alike: &[u32],
    targets_of: impl Fn(usize) -> &'a [SectionId] + Sync,
) -> Vec<Folded> {
    let nodes: Vec<usize> = not_alone(first_alike).collect();
    // One more than the node, so that zero means a section that is alone.
    let mut node_of: IndexVec<SectionId, u32> = ids::zeroed(section_count);
    for (&at, number) in nodes.iter().zip(1..) {
        node_of[sections[at]] = number;
    }

    // A target that is alone stays alone, so all that name one can be told apart at the start.
    let lone_id = |target: &SectionId| if node_of[*target] == 0 { target.0 } else { NO_SECTION };
    let lone_targets = |at| targets_of(at).iter().map(lone_id);
    let hash = |node: usize| {
        let mut hash = mix(0, first_alike[nodes[node]]);
        for id in lone_targets(nodes[node]) {
            hash = mix(hash, id);
        }
        hash
    };
    let is_same = |a: usize, b: usize| {
        first_alike[nodes[a]] == first_alike[nodes[b]] && lone_targets(nodes[a]).eq(lone_targets(nodes[b]))
    };
    let mut partition = Partition::new(first_equal(nodes.len(), hash, is_same));

    let edges = par::map_runs(nodes.len(), RUN, |run| {
        let mut edges = Vec::new();
        for node in run.filter(|&node| !partition.is_alone(node as Node)) {
            for (&target, position) in targets_of(nodes[node]).iter().zip(0..) {
                if let Some(to) = node_of[target].checked_sub(1) {
                    edges.push((to, Edge { position, from: node as Node }));
                }
            }
        }
        edges
    });
    let (starts, incoming) = group_by_key(nodes.len(), edges.concat());
    partition.split_to_fixed_point(|node| {
        &incoming[starts[node as usize] as usize..starts[node as usize + 1] as usize]
    });

    let mut survivors = vec![None; partition.classes.len()];
    let mut folded = Vec::new();
    for (&at, &class) in nodes.iter().zip(&partition.class_of) {
        let section = sections[at];
        let survivor = *survivors[class as usize].get_or_insert(section);
        if survivor != section {
            folded.push(Folded { survivor, section });
        }
    }
    folded
}

/// Adds `value` to a cheap hash.
#[inline]
fn mix(hash: u64, value: u32) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (hash.rotate_left(26) ^ u64::from(value)).wrapping_mul(GOLDEN_RATIO)
}

/// A counting sort. Gives where each key's values start, and the values.
fn group_by_key<T: Copy + Default>(keys: usize, pairs: Vec<(u32, T)>) -> (Vec<u32>, Vec<T>) {
    let mut starts = vec![0; keys + 1];
    for &(key, _) in pairs.iter() {
        starts[key as usize] += 1;
    }
    for key in 1..=keys {
        starts[key] += starts[key - 1];
    }
    let mut values = vec![T::default(); pairs.len()];
    for (key, value) in pairs.into_iter().rev() {
        starts[key as usize] -= 1;
        values[starts[key as usize] as usize] = value;
    }
    (starts, values)
}

struct Class {
    members: Range<u32>,
    /// This many members, at the front, are about to be split off.
    marked: u32,
}

/// Nodes arranged so that each class is a run.
struct Partition {
    members: Vec<Node>,
    place_of: Vec<u32>,
    class_of: Vec<u32>,
    classes: Vec<Class>,
}

impl Partition {
    /// Starts with one class for each distinct value of `firsts`.
    fn new(firsts: Vec<u32>) -> Self {
        let (starts, members) = group_by_key(firsts.len(), firsts.iter().copied().zip(0..).collect());
        let runs = starts.windows(2).map(|pair| pair[0]..pair[1]).filter(|run| !run.is_empty());
        let classes: Vec<Class> = runs.map(|members| Class { members, marked: 0 }).collect();
        let mut place_of = vec![0; firsts.len()];
        let mut class_of = firsts;
        for (class, number) in classes.iter().zip(0..) {
            for place in class.members.clone() {
                let node = members[place as usize] as usize;
                place_of[node] = place;
                class_of[node] = number;
            }
        }
        Self { members, place_of, class_of, classes }
    }

    fn is_alone(&self, node: Node) -> bool {
        self.classes[self.class_of[node as usize] as usize].members.len() == 1
    }

    fn split_to_fixed_point<'a>(&mut self, incoming: impl Fn(Node) -> &'a [Edge]) {
        let mut edges = Vec::new();
        let mut touched = Vec::new();
        // A split appends its smaller half, so the classes yet to be used are the tail of the list.
        let mut splitter = 0;
        while let Some(class) = self.classes.get(splitter) {
            edges.clear();
            let all_edges = class.members.clone().flat_map(|place| incoming(self.members[place as usize]));
            edges.extend(all_edges.copied().filter(|edge| !self.is_alone(edge.from)));
            edges.sort_unstable_by_key(|edge| edge.position);
            for same_position in edges.chunk_by(|a, b| a.position == b.position) {
                for edge in same_position {
                    self.mark(edge.from, &mut touched);
                }
                for class in touched.drain(..) {
                    self.split(class);
                }
            }
            splitter += 1;
        }
    }

    /// Moves `node` to its class's marked members. `touched` lists the classes that have any.
    fn mark(&mut self, node: Node, touched: &mut Vec<u32>) {
        let number = self.class_of[node as usize];
        let class = &mut self.classes[number as usize];
        let from = self.place_of[node as usize];
        let to = class.members.start + class.marked;
        self.place_of.swap(node as usize, self.members[to as usize] as usize);
        self.members.swap(from as usize, to as usize);
        class.marked += 1;
        if class.marked == 1 {
            touched.push(number);
        }
    }

    /// Parts the marked members of a class from the others. The smaller half becomes a new class.
    fn split(&mut self, number: u32) {
        let new_number = self.classes.len() as u32;
        let class = &mut self.classes[number as usize];
        let middle = class.members.start + std::mem::take(&mut class.marked);
        let marked = class.members.start..middle;
        let unmarked = middle..class.members.end;
        let (smaller, larger) =
            if marked.len() <= unmarked.len() { (marked, unmarked) } else { (unmarked, marked) };
        if !smaller.is_empty() {
            class.members = larger;
            for place in smaller.clone() {
                self.class_of[self.members[place as usize] as usize] = new_number;
            }
            self.classes.push(Class { members: smaller, marked: 0 });
        }
    }
}
