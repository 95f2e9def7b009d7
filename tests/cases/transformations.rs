//! LTO, garbage collection, safe folding and `--stable-layout` never change what a program does or exports.
//!
//! A seed gives a small program and a shared library, made of *observations*: each spreads a few definitions over the
//! source files, and prints what it can see of them. They are linked plainly, and then with each transformation and
//! with mixtures. `HELD_TEST_SEEDS=FIRST..END` chooses the seeds.

mod build;
mod layout;
mod program;
mod symbols;

use fastrand::Rng;

use self::build::{Build, Lto};
use self::program::Program;
use crate::common::*;
use crate::generated::seeds;

const TRANSFORMATIONS: [&str; 3] = ["-Wl,--gc-sections", "-Wl,--icf=safe", "-Wl,--stable-layout"];

/// The transformations whose bits are in `choice`.
fn mixture(choice: usize) -> String {
    let mut flags = String::new();
    for (bit, flag) in TRANSFORMATIONS.iter().enumerate() {
        if choice >> bit & 1 != 0 {
            flags += &format!(" {flag}");
        }
    }
    flags
}

fn check(t: &Case, compiler: &str, seed: u64) {
    let mut random = Rng::with_seed(seed);
    let program = Program::generate(random.fork(), t.target);
    let build = Build::compile(t, compiler, &program, &mut random);
    let expected = build.observe(Lto::None, "");
    let all = (1 << TRANSFORMATIONS.len()) - 1;
    let without_lto = (1..=all).map(|choice| (Lto::None, choice));
    let with_lto = [(Lto::Plugin, random.usize(..=all)), (Lto::Compiler, random.usize(..=all))];
    let mut faults = String::new();
    for (lto, choice) in without_lto.chain(with_lto) {
        let flags = mixture(choice);
        let mut expected = expected.clone();
        let mut seen = build.observe(lto, &flags);
        if lto != Lto::None {
            allow_for_lto(&mut expected, compiler);
            allow_for_lto(&mut seen, compiler);
        }
        let unexpected = Vec::from_iter(seen.iter().filter(|line| !expected.contains(line)));
        let missing = Vec::from_iter(expected.iter().filter(|line| !seen.contains(line)));
        if !unexpected.is_empty() || !missing.is_empty() {
            faults += &format!("\nLTO {lto:?}{flags} gives {unexpected:?} in place of {missing:?}");
        }
    }
    assert!(faults.is_empty(), "seed {seed} with {compiler}:{faults}");
}

/// Takes out what the optimisers change with every linker.
fn allow_for_lto(lines: &mut Vec<String>, compiler: &str) {
    // Whoever uses an inline function, a template or a class's tables has a copy. So the optimiser may drop such a
    // definition although the link would export it, unless a flag names it.
    lines.retain(|line| !line.contains(" exports _Z") || line.contains("named"));
    // GCC makes a weak definition strong once it hears that no other has won. The loader does not tell them apart.
    if compiler == "gcc" {
        for line in lines {
            *line = line.replace("WEAK", "GLOBAL");
        }
    }
}

#[test]
fn programs_from_gcc_do_and_export_the_same() {
    for seed in seeds(2) {
        on_a_target(seed, |t| check(t, "gcc", seed));
    }
}

#[test]
fn programs_from_clang_do_and_export_the_same() {
    for seed in seeds(2) {
        on_a_target(seed, |t| check(t, "clang", seed));
    }
}

/// Emulation is slow, so fewer seeds go to AArch64.
fn on_a_target(seed: u64, case: impl FnOnce(&Case)) {
    if seed % 4 == 1 { aarch64(case) } else { x86_64(case) }
}
