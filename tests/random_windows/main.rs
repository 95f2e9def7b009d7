//! Tiny random links for Windows, held against the checker and the peers. For MinGW, where GNU ld and lld agree, held
//! must give the same result. With link.exe's flags it must give lld-link's. `differences.rs` names the exceptions.
//!
//! `HELD_TEST_SEEDS=5000` asks for a longer search, and `HELD_TEST_SEEDS=57..58` repeats one seed. The folder of a link
//! that differs is kept, with its command line in `arguments`. `HELD_TEST_LINKER=PATH` tries another build.

// Tests may read the environment.
#![allow(clippy::disallowed_methods)]

// The reasons for Windows need only some of what a difference holds.
#[allow(dead_code)]
#[path = "../random/compare.rs"]
mod compare;
mod differences;
mod facts;
mod form;
mod imports;
mod libraries;
mod link;
mod object_file;
mod refusals;
mod source;
mod symbols;

use fastrand::Rng;

use link::Flavor;

#[test]
fn names_resolve_for_mingw_as_in_both_peers() {
    compare::search("mingw-symbols", 70, |random| symbols::generate(random, Flavor::MinGw));
}

#[test]
fn names_resolve_as_in_lld_link() {
    compare::search("link-symbols", 70, |random| symbols::generate(random, Flavor::Link));
}

#[test]
fn imports_for_mingw_are_those_of_both_peers() {
    compare::search("mingw-imports", 40, |random| imports::generate(random, Flavor::MinGw));
}

#[test]
fn imports_are_those_of_lld_link() {
    compare::search("link-imports", 30, |random| imports::generate(random, Flavor::Link));
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn one_in(random: &mut Rng, count: u32) -> bool {
    random.u32(..count) == 0
}
