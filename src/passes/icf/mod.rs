//! Identical code folding: finds the sections that can stand in for each other.
//!
//! Two sections are equal if their contents and shapes are, and their targets are equal in turn.
//! Cycles make that circular, so everything that might be equal starts in one class, and classes
//! are split until they are consistent. Each step runs on what the cheaper one before it left:
//!
//! 1. A key that needs no contents sets most large sections apart.
//! 2. A hash of the contents sets most others apart.
//! 3. The shapes, which take the relocations to make, group the rest, and bytes confirm each group.
//! 4. [`refine`] splits the groups by the classes of their targets.

mod refine;
pub mod safety;
pub mod significance;
mod survivors;

use std::ops::Range;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub use survivors::Survivors;

use super::graph::{Fold, SectionId, SectionSet};
use crate::base::par::{self, first_equal};

/// Sections in one job.
const RUN: usize = 512;
/// Stands in a shape where the id of a section would set it apart.
const NO_SECTION: u32 = u32::MAX;

/// A section that is replaced by an equal one, the lowest of its class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Folded {
    pub survivor: SectionId,
    pub section: SectionId,
}

/// Those of `folded`, which is sorted, that went into `survivor`.
pub fn twins_of(folded: &[Folded], survivor: SectionId) -> &[Folded] {
    let rest = &folded[folded.partition_point(|fold| fold.survivor < survivor)..];
    &rest[..rest.partition_point(|fold| fold.survivor == survivor)]
}

/// Folds `candidates`, which come by rising id. The result is sorted.
pub fn fold(graph: &impl Fold, candidates: &[SectionId]) -> Vec<Folded> {
    // A suspect is a section that may have a twin.
    let suspects = with_shared_hash(candidates, |section| xxh3_64(&graph.key(section).to_le_bytes()));
    let suspects =
        with_shared_hash(&suspects, |section| xxh3_64_with_seed(graph.contents(section), graph.key(section)));

    let mut is_suspect = SectionSet::new(graph.section_count());
    for &section in suspects.iter() {
        is_suspect.insert(section);
    }
    let batches =
        par::map_runs(suspects.len(), RUN, |run| Batch::describe(graph, &suspects[run], &is_suspect));
    let entry = |at: usize| (&batches[at / RUN], &batches[at / RUN].entries[at % RUN]);
    let is_same = |a: usize, b: usize| {
        let (batch_a, entry_a) = entry(a);
        let (batch_b, entry_b) = entry(b);
        entry_a.hash == entry_b.hash
            && batch_a.shapes[entry_a.shape.clone()] == batch_b.shapes[entry_b.shape.clone()]
            && graph.contents(suspects[a]) == graph.contents(suspects[b])
    };
    let first_alike = first_equal(suspects.len(), |at| entry(at).1.hash, is_same);

    let targets_of = |at: usize| &entry(at).0.targets[entry(at).1.targets.clone()];
    let mut folded = refine::refine(graph.section_count(), &suspects, &first_alike, targets_of);
    par::sort(&mut folded);
    folded
}

/// Those of `sections` whose hash another has too.
fn with_shared_hash(sections: &[SectionId], hash: impl Fn(SectionId) -> u64 + Sync) -> Vec<SectionId> {
    let hashes = par::map_runs(sections.len(), RUN, |run| {
        Vec::from_iter(sections[run].iter().map(|&section| hash(section)))
    });
    let hashes = hashes.concat();
    let firsts = first_equal(hashes.len(), |at| hashes[at], |a, b| hashes[a] == hashes[b]);
    not_alone(&firsts).map(|at| sections[at]).collect()
}

/// The items that are not alone in their group. `firsts` is what [`first_equal`] gave.
fn not_alone(firsts: &[u32]) -> impl Iterator<Item = usize> {
    let mut has_company = vec![false; firsts.len()];
    for (at, &first) in firsts.iter().enumerate() {
        if first as usize != at {
            has_company[first as usize] = true;
        }
    }
    (0..firsts.len()).filter(move |&at| has_company[firsts[at] as usize])
}

/// The descriptions of a run of sections, side by side.
#[derive(Default)]
struct Batch {
    entries: Vec<Entry>,
    shapes: Vec<u8>,
    /// Only the targets that may themselves be folded. The others are part of the shape.
    targets: Vec<SectionId>,
}

struct Entry {
    hash: u64,
    shape: Range<usize>,
    targets: Range<usize>,
}

impl Batch {
    fn describe(graph: &impl Fold, sections: &[SectionId], is_suspect: &SectionSet) -> Self {
        let _span = tracing::trace_span!("describe").entered();
        let mut batch = Self::default();
        let mut targets = Vec::new();
        for &section in sections {
            let shape_start = batch.shapes.len();
            let targets_start = batch.targets.len();
            targets.clear();
            let may_fold = graph.describe(section, &mut batch.shapes, &mut targets).is_some();
            for &target in &targets {
                if is_suspect.contains(target) {
                    batch.shapes.extend(NO_SECTION.to_le_bytes());
                    batch.targets.push(target);
                } else {
                    batch.shapes.extend(target.0.to_le_bytes());
                }
            }
            batch.shapes.extend((targets.len() as u32).to_le_bytes());
            // Its own id makes the shape of a section unlike any other.
            let identity = if may_fold { NO_SECTION } else { section.0 };
            batch.shapes.extend(identity.to_le_bytes());
            let hash = xxh3_64_with_seed(&batch.shapes[shape_start..], xxh3_64(graph.contents(section)));
            let shape = shape_start..batch.shapes.len();
            let targets = targets_start..batch.targets.len();
            batch.entries.push(Entry { hash, shape, targets });
        }
        // The next batch then grows in the same memory.
        batch.shapes.shrink_to_fit();
        batch.targets.shrink_to_fit();
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Program(Vec<([u8; 1], Vec<SectionId>)>);

    impl Fold for Program {
        fn section_count(&self) -> usize {
            self.0.len()
        }

        fn key(&self, section: SectionId) -> u64 {
            self.0[section.index()].1.len() as u64
        }

        fn contents(&self, section: SectionId) -> &[u8] {
            &self.0[section.index()].0
        }

        fn describe(&self, section: SectionId, _: &mut Vec<u8>, targets: &mut Vec<SectionId>) -> Option<()> {
            targets.extend(&self.0[section.index()].1);
            (self.contents(section) != [9]).then_some(())
        }
    }

    /// Assumes that all pairs are equal, and strikes out pairs until none is left to strike.
    fn naive_fold(program: &Program, candidates: &[SectionId]) -> Vec<Folded> {
        let all = || (0..program.0.len()).map(SectionId::new);
        let may_fold = |id| candidates.contains(&id) && program.contents(id) != [9];
        let mut equal: par::Set<_> = all().flat_map(|a| all().map(move |b| (a, b))).collect();
        equal.retain(|&(a, b)| a == b || (may_fold(a) && may_fold(b)));
        loop {
            let before = equal.clone();
            equal.retain(|&(a, b)| {
                let (bytes_a, from_a) = &program.0[a.index()];
                let (bytes_b, from_b) = &program.0[b.index()];
                (bytes_a, from_a.len()) == (bytes_b, from_b.len())
                    && from_a.iter().zip(from_b).all(|(&x, &y)| before.contains(&(x, y)))
            });
            if equal.len() == before.len() {
                break;
            }
        }
        let lowest =
            |section| Folded { survivor: all().find(|&id| equal.contains(&(id, section))).unwrap(), section };
        let mut folded: Vec<_> = all().map(lowest).filter(|fold| fold.survivor != fold.section).collect();
        folded.sort();
        folded
    }

    #[test]
    fn classes_match_a_naive_fixed_point() {
        let mut total = 0;
        for seed in 0..400 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.u32(1..40);
            let most_targets = random.usize(1..4);
            let section = |_| {
                let targets =
                    (0..random.usize(..=most_targets)).map(|_| SectionId(random.u32(..count))).collect();
                ([[0, 0, 0, 0, 0, 0, 1, 1, 9][random.usize(..9)]], targets)
            };
            let program = Program((0..count).map(section).collect());
            let candidates: Vec<_> = (0..count).map(SectionId).filter(|_| random.u8(..10) != 0).collect();
            let folded = fold(&program, &candidates);
            assert_eq!(folded, naive_fold(&program, &candidates), "seed {seed}");
            total += folded.len();
        }
        assert!(total > 1000);
    }
}
