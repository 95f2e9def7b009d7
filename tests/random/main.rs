//! Tiny random links, held against GNU ld and lld. Where those two agree, held must give the same result, or
//! `differences.rs` must name the reason. Objects are written directly, so thousands of links run in a minute.
//!
//! `HELD_TEST_SEEDS=40000` asks for a longer search, and `HELD_TEST_SEEDS=57..58` repeats one seed. The folder of
//! a link that differs is kept, with its command line in `arguments`. `HELD_TEST_LINKER=PATH` tries another build,
//! and `HELD_TEST_PEERS_SAID=FOLDER` keeps the peers' results there for the next search.

// Tests may read the environment.
#![allow(clippy::disallowed_methods)]

mod compare;
mod differences;
mod facts;
mod form;
mod link;
mod object_file;
mod refusals;
mod script_expressions;
mod scripts;
mod symbols;
mod versions;

use fastrand::Rng;

#[test]
fn names_resolve_as_in_both_peers() {
    compare::search("symbols", 250, symbols::generate);
}

#[test]
fn versions_are_those_of_both_peers() {
    compare::search("versions", 150, versions::generate);
}

#[test]
fn scripts_lay_out_as_in_both_peers() {
    compare::search("scripts", 250, scripts::generate);
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn one_in(random: &mut Rng, count: u32) -> bool {
    random.u32(..count) == 0
}
