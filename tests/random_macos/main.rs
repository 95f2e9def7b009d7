//! Tiny random links for macOS, held against the checker and the peers. Where Apple's ld64 and lld agree, held must give
//! the same result. `differences.rs` names the exceptions.
//!
//! `HELD_TEST_SEEDS=5000` asks for a longer search, and `HELD_TEST_SEEDS=57..58` repeats one seed. The folder of a link
//! that differs is kept, with its command line in `arguments`. `HELD_TEST_LINKER=PATH` tries another build.

// Tests may read the environment.
#![allow(clippy::disallowed_methods)]

// The reasons for macOS need only some of what a difference holds.
#[allow(dead_code)]
#[path = "../random/compare.rs"]
mod compare;
mod differences;
mod facts;
mod form;
mod link;
mod refusals;
mod symbols;

#[test]
fn names_resolve_as_in_both_peers() {
    compare::search("macos-symbols", 40, symbols::generate);
}
