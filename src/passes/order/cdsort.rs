//! Cache-directed sort: greedy merging of chains under a model of the instruction cache.
//!
//! Each section starts as a chain. Joining two chains gains by shortening the calls between them,
//! and gains or loses by changing how often a chain of that density has left the cache. The pair
//! that gains most per byte joins first, until none gains. The model and its constants are lld's.
//!
//! A join changes the gain of every link of the new chain. Scoring all of them again is what makes
//! a star slow, so a hub's links keep their old scores and are checked when their turn comes.
//!
//! Only `+`, `-`, `*`, `/` and `sqrt` are used, which IEEE 754 fixes to the bit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::mem::take;

use super::Call;
use super::graph::{Edge, Graph, Load};

const CACHE_ENTRY_BYTES: f64 = 2048.0;
/// The cache has 16 entries.
const CACHE_ENTRIES_LOG2: u32 = 4;
/// What a cache miss counts for, beside the lengths of calls.
const MISS_SCALE: f64 = 0.25;
const MIN_GAIN: f64 = 1e-8;
const MAX_CHAIN_SECTIONS: usize = 512;
/// A chain with more neighbours than this is a hub.
const HUB_DEGREE: usize = 256;

/// Orders the sections of the calls that have weight. `on_merge(from, into)` hears the first
/// sections of each two chains that join, where `from` goes behind `into`.
pub fn cdsort(calls: &[Call], size: impl Fn(u32) -> u64, mut on_merge: impl FnMut(u32, u32)) -> Vec<u32> {
    let Graph { sections, edges } = Graph::new(calls.iter().filter(|call| call.weight > 0));
    let mut chains = Chains::new(sections.iter().map(|&section| size(section).max(1)).collect(), edges);
    while let Some(join) = chains.best_join() {
        let first_section = |chain: usize| sections[chains.chains[chain].nodes[0]];
        on_merge(first_section(join.back), first_section(join.front));
        chains.join(join);
    }
    let mut chains = chains.chains;
    chains.sort_by(|a, b| b.load.compare_density(a.load));
    chains.into_iter().flat_map(|chain| chain.nodes).map(|node| sections[node]).collect()
}

struct Chain {
    /// Empty once the chain is part of another.
    nodes: Vec<usize>,
    load: Load,
    /// The link to each neighbouring chain.
    links: BTreeMap<usize, usize>,
}

/// The calls between two chains, in both directions.
struct Link {
    calls: Vec<Edge>,
    /// The bits of the gain with which it is queued, or 0. Other entries in the queue are stale.
    queued: u64,
}

struct Node {
    size: u64,
    chain: usize,
    offset: u64,
}

#[derive(Clone, Copy)]
struct Join {
    front: usize,
    back: usize,
    gain: f64,
}

struct Chains {
    nodes: Vec<Node>,
    chains: Vec<Chain>,
    links: Vec<Link>,
    /// Links by gain. Positive floats sort as their bits do.
    queue: BinaryHeap<(u64, Reverse<usize>)>,
    total: Load,
}

impl Chains {
    fn new(sizes: Vec<u64>, edges: Vec<Edge>) -> Self {
        let chain = |(node, &size)| Chain {
            nodes: vec![node],
            load: Load { weight: 0, size },
            links: BTreeMap::new(),
        };
        let mut chains: Vec<Chain> = sizes.iter().enumerate().map(chain).collect();
        let mut outgoing = vec![0_u64; sizes.len()];
        let mut links = Vec::new();
        for edge in edges.into_iter().filter(|edge| edge.from != edge.to) {
            chains[edge.to].load.weight = chains[edge.to].load.weight.saturating_add(edge.weight);
            outgoing[edge.from] = outgoing[edge.from].saturating_add(edge.weight);
            let link = *chains[edge.from].links.entry(edge.to).or_insert(links.len());
            if link == links.len() {
                chains[edge.to].links.insert(edge.from, link);
                links.push(Link { calls: Vec::new(), queued: 0 });
            }
            links[link].calls.push(edge);
        }
        let called = chains.iter().map(|chain| chain.load).filter(|load| load.weight > 0);
        let total = called.fold(Load { weight: 0, size: 0 }, Load::plus);
        // A section that makes calls has run, even if the profile does not say who called it.
        for (chain, made) in chains.iter_mut().zip(outgoing) {
            chain.load.weight = chain.load.weight.max(made);
        }

        let nodes =
            sizes.into_iter().enumerate().map(|(chain, size)| Node { size, chain, offset: 0 }).collect();
        let mut this = Self { nodes, chains, links, queue: BinaryHeap::new(), total };
        for link in 0..this.links.len() {
            this.enqueue(link);
        }
        this
    }

    fn enqueue(&mut self, link: usize) {
        let gain = self.score(link).map_or(0, |join| join.gain.to_bits());
        self.links[link].queued = gain;
        if gain != 0 {
            self.queue.push((gain, Reverse(link)));
        }
    }

    fn best_join(&mut self) -> Option<Join> {
        loop {
            let (promised, Reverse(link)) = self.queue.pop()?;
            if self.links[link].queued != promised {
                continue;
            }
            // A hub's link queues again only once its gain has halved, so only a few times.
            match self.score(link) {
                Some(join) if 2.0 * join.gain >= f64::from_bits(promised) => return Some(join),
                Some(_) => self.enqueue(link),
                None => self.links[link].queued = 0,
            }
        }
    }

    /// The better way to join the two ends of a link, if it gains.
    fn score(&self, link: usize) -> Option<Join> {
        let calls = &self.links[link].calls;
        let call = calls.first()?;
        let caller_chain = self.nodes[call.from].chain;
        let callee_chain = self.nodes[call.to].chain;
        let a = &self.chains[caller_chain];
        let b = &self.chains[callee_chain];
        if a.nodes.len() + b.nodes.len() > MAX_CHAIN_SECTIONS {
            return None;
        }
        let misses_saved = self.misses(a.load) + self.misses(b.load) - self.misses(a.load.plus(b.load));
        let join = |front, back| {
            let gain = self.nearness_gained(calls, front) + MISS_SCALE * misses_saved;
            Join { front, back, gain: gain / a.load.size.min(b.load.size) as f64 }
        };
        let low = caller_chain.min(callee_chain);
        let high = caller_chain.max(callee_chain);
        let straight = join(low, high);
        let swapped = join(high, low);
        let best = if swapped.gain > straight.gain + MIN_GAIN { swapped } else { straight };
        if best.gain > MIN_GAIN { Some(best) } else { None }
    }

    /// How many of a chain's runs find that no entry of the cache holds its code.
    fn misses(&self, load: Load) -> f64 {
        let share = load.weight as f64 / load.size as f64 * CACHE_ENTRY_BYTES / self.total.weight as f64;
        let one_entry_misses = (1.0 - share).max(0.0);
        // Squaring raises that chance to the power of the number of entries.
        let mut all_entries_miss = one_entry_misses;
        for _ in 0..CACHE_ENTRIES_LOG2 {
            all_entries_miss *= all_entries_miss;
        }
        load.weight as f64 * all_entries_miss
    }

    /// What `calls` gain with `front` first, over being as long as all hot code.
    fn nearness_gained(&self, calls: &[Edge], front: usize) -> f64 {
        let nearness = |distance: u64| 1.0 / (distance as f64).max(0.1).sqrt().sqrt();
        let address = |node: &Node| {
            node.offset.saturating_add(if node.chain == front { 0 } else { self.chains[front].load.size })
        };
        let apart = nearness(self.total.size);
        let gain = |call: &Edge| {
            let caller = &self.nodes[call.from];
            let callee = &self.nodes[call.to];
            // A profile does not say where in the caller a call is: take the middle.
            let site = address(caller).saturating_add(caller.size.div_ceil(2));
            call.weight as f64 * (nearness(site.abs_diff(address(callee))) - apart)
        };
        calls.iter().map(gain).sum()
    }

    fn join(&mut self, Join { front, back, .. }: Join) {
        // The chain with more links lives on, so that few links move.
        let front_lives = self.chains[front].links.len() >= self.chains[back].links.len();
        let (kept, gone) = if front_lives { (front, back) } else { (back, front) };

        let mut nodes = take(&mut self.chains[front].nodes);
        let tail = take(&mut self.chains[back].nodes);
        for &node in &tail {
            self.nodes[node].offset = self.nodes[node].offset.saturating_add(self.chains[front].load.size);
        }
        let moved = if front_lives { &tail } else { &nodes };
        for &node in moved {
            self.nodes[node].chain = kept;
        }
        nodes.extend(tail);
        self.chains[kept].nodes = nodes;
        self.chains[kept].load = self.chains[front].load.plus(self.chains[back].load);

        let mut changed = self.move_links(gone, kept);
        if self.chains[kept].links.len() <= HUB_DEGREE {
            changed = self.chains[kept].links.values().copied().collect();
        }
        for link in changed {
            self.enqueue(link);
        }
    }

    /// Hands the links of `gone` over to `kept`. Gives those of `kept` that are new or have more calls.
    fn move_links(&mut self, gone: usize, kept: usize) -> Vec<usize> {
        let mut changed = Vec::new();
        for (neighbour, link) in take(&mut self.chains[gone].links) {
            self.chains[neighbour].links.remove(&gone);
            // A link without calls never scores.
            let calls = take(&mut self.links[link].calls);
            if neighbour != kept {
                let link = *self.chains[kept].links.entry(neighbour).or_insert(link);
                self.chains[neighbour].links.insert(kept, link);
                self.links[link].calls.extend(calls);
                changed.push(link);
            }
        }
        changed
    }
}
