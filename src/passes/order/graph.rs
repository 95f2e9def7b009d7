//! A profile with dense node numbers, and the measure that both orderings sort by.

use std::cmp::Ordering;

use super::Call;
use crate::base::par::{Map, Set};

/// Nodes and edges are in the order of their first mention, which is what breaks ties.
pub struct Graph {
    /// The section of each node.
    pub sections: Vec<u32>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub weight: u64,
}

impl Graph {
    pub fn new<'a>(calls: impl IntoIterator<Item = &'a Call>) -> Self {
        let mut sections = Set::default();
        let mut weights = Map::<(usize, usize), u64>::default();
        for call in calls {
            let pair = (sections.insert_full(call.from).0, sections.insert_full(call.to).0);
            let weight = weights.entry(pair).or_default();
            *weight = weight.saturating_add(call.weight);
        }
        Self {
            sections: sections.into_iter().collect(),
            edges: weights.into_iter().map(|((from, to), weight)| Edge { from, to, weight }).collect(),
        }
    }
}

/// The weight and size of some code.
#[derive(Clone, Copy)]
pub struct Load {
    pub weight: u64,
    pub size: u64,
}

impl Load {
    pub fn plus(self, other: Self) -> Self {
        Self { weight: self.weight.saturating_add(other.weight), size: self.size.saturating_add(other.size) }
    }

    /// Compares weight per byte, exactly. What has no size has no density.
    pub fn compare_density(self, other: Self) -> Ordering {
        let scaled =
            |a: Self, b: Self| if a.size == 0 { 0 } else { u128::from(a.weight) * u128::from(b.size.max(1)) };
        scaled(self, other).cmp(&scaled(other, self))
    }
}
