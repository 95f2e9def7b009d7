//! The end-to-end harness. A case compiles, links, runs and inspects, in a folder of its own:
//!
//! ```ignore
//! each_target(|t| {
//!     t.gcc("main.c", r#"int main() { puts("hi"); }"#);
//!     let program = t.cc("main.o -static");
//!     assert_eq!(program.run(), "hi\n");
//!     assert!(!program.has_section(".dynamic"));
//! });
//! ```
//!
//! Command lines are split at spaces. Every link that succeeds is made again on another thread count,
//! and must give the same bytes and messages. `tests/checker` examines its output, and a complaint fails the
//! case. The folder of a case that fails is kept.
//!
//! `HELD_TEST_TARGET=x86_64` or `aarch64` runs one target only, and `HELD_TEST_LINKER=PATH` puts
//! another linker in held's place, to check the cases themselves.

// Tests may read the environment, list folders and use threads.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod assembly;
mod binary;
mod case;
mod checker;
mod macos;
mod outcome;
mod windows;

pub use assembly::function;
pub use binary::Binary;
pub use case::{Case, Target};
pub use checker::CHECKER;
pub use macos::{MacOs, each_mac, macos};
pub use outcome::Outcome;
pub use windows::{Windows, windows};

/// The program under test.
pub const HELD: &str = env!("CARGO_BIN_EXE_held");

pub fn each_target(case: impl Fn(&Case)) {
    x86_64(&case);
    aarch64(&case);
}

pub fn x86_64(case: impl FnOnce(&Case)) {
    run_on(Target::X86_64, case);
}

pub fn aarch64(case: impl FnOnce(&Case)) {
    run_on(Target::Aarch64, case);
}

fn run_on(target: Target, case: impl FnOnce(&Case)) {
    if std::env::var("HELD_TEST_TARGET").ok().is_none_or(|only| only == target.name()) {
        let t = Case::new(target, std::env::var("HELD_TEST_LINKER").as_deref().unwrap_or(HELD));
        case(&t);
        t.assert_no_complaints();
    }
}

/// Assertions on text, which show all of it when they fail.
pub trait Text: AsRef<str> {
    #[track_caller]
    fn says(&self, part: &str) -> &Self {
        assert!(self.as_ref().contains(part), "expected {part:?} in:\n{}", self.as_ref());
        self
    }

    #[track_caller]
    fn omits(&self, part: &str) -> &Self {
        assert!(!self.as_ref().contains(part), "did not expect {part:?} in:\n{}", self.as_ref());
        self
    }
}

impl Text for String {}
impl Text for str {}
