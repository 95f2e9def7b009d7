//! Cases whose inputs come from a seed.
//!
//! `HELD_TEST_SEEDS=200` asks for a longer search, and `HELD_TEST_SEEDS=57..58` repeats one seed.

mod crossed;
mod folding;
mod large;
mod plan;
mod program;

use std::ops::Range;

use fastrand::Rng;

/// The first `quick` seeds, unless others are asked for.
#[allow(clippy::disallowed_methods)]
pub fn seeds(quick: u64) -> Range<u64> {
    let Ok(asked) = std::env::var("HELD_TEST_SEEDS") else { return 0..quick };
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    first.parse().unwrap()..end.parse().unwrap()
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
