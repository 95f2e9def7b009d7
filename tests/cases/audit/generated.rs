//! Random builds, whose roots and taints are worked out here in the plainest way.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::logs::{Spawn, output_path, write_compact, write_json};
use super::{audit, texts};
use crate::common::x86_64;

const SOURCES: usize = 6;

struct Step {
    sources: Vec<usize>,
    reads: Vec<usize>,
    varies: bool,
    /// Its output does not depend on its inputs.
    is_constant: bool,
}

fn label(index: usize) -> String {
    format!("//:{index}")
}

/// `side` is what a step that varies writes, and what the edited source holds.
fn build(steps: &[Step], edited: usize, side: &str) -> Vec<Spawn> {
    let mut spawns: Vec<Spawn> = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let source = |&number: &usize| {
            (format!("{number}.c"), if number == edited { side } else { "text" }.to_owned())
        };
        let mut inputs = Vec::from_iter(step.sources.iter().map(source));
        inputs.extend(step.reads.iter().map(|&earlier| spawns[earlier].output.clone()));
        let has_read_the_side = !step.is_constant && inputs.iter().any(|(_, bytes)| bytes.ends_with(side));
        let bytes = format!("{index} {}", if step.varies || has_read_the_side { side } else { "" });
        let output = (output_path(&index.to_string()), bytes);
        spawns.push(Spawn {
            label: label(index),
            arguments: vec![],
            variables: vec![],
            inputs,
            output,
            exit_code: 0,
        });
    }
    spawns
}

#[test]
fn the_roots_and_their_taints_are_those_of_a_naive_search() {
    x86_64(|t| {
        for seed in 0..40 {
            let mut random = Rng::with_seed(seed);
            let steps = Vec::from_iter((0..30).map(|index| Step {
                sources: random.choose_multiple(0..SOURCES, 1),
                reads: random.choose_multiple(0..index, (seed % 4) as usize),
                varies: index == 0 || random.u8(..8) == 0,
                is_constant: random.u8(..3) == 0,
            }));
            let edited = random.usize(..2 * SOURCES);
            let [a, mut b] = ["A", "B"].map(|side| build(&steps, edited, side));
            let differs = |index: usize| a[index].output != b[index].output;
            let mut expected = BTreeSet::new();
            for root in (0..steps.len()).filter(|&index| differs(index) && a[index].inputs == b[index].inputs)
            {
                let mut reached = vec![root];
                for (index, step) in steps.iter().enumerate() {
                    if differs(index) && step.reads.iter().any(|earlier| reached.contains(earlier)) {
                        reached.push(index);
                    }
                }
                expected.insert((
                    label(root),
                    BTreeSet::from_iter(reached[1..].iter().map(|&index| label(index))),
                ));
            }

            random.shuffle(&mut b);
            write_compact(t, "a", &a, random.usize(1..4));
            if random.bool() {
                write_json(t, "b", &b)
            } else {
                write_compact(t, "b", &b, 2)
            }
            let answer = audit(t, "a b", 1);
            let found = answer["roots"].as_array().unwrap().iter().map(|root| {
                let tainted = texts(&root["tainted"]).into_iter().map(String::from).collect();
                (root["label"].as_str().unwrap().to_owned(), tainted)
            });
            assert_eq!(BTreeSet::from_iter(found), expected, "seed {seed}");
            let is_edit_read = steps.iter().any(|step| step.sources.contains(&edited));
            assert_eq!(answer["changes"].as_array().unwrap().len(), usize::from(is_edit_read), "seed {seed}");
        }
    });
}
