//! Runs the targets under libFuzzer, with held in the same process so that its code is covered.
//!
//! `tests/fuzz.rs` runs the same targets on the built program.

pub mod targets;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, setrlimit};

use targets::{LARGEST_FILE, Outcome};

/// Keeps an input from filling the disk.
pub fn start() {
    let limit = Rlimit { current: Some(LARGEST_FILE), maximum: Some(LARGEST_FILE) };
    setrlimit(Resource::Fsize, limit).expect("a process may lower its own limits");
}

/// A [`targets::Runner`]. libFuzzer itself catches a panic or a hang.
pub fn in_process(folder: &Path, arguments: &[&str]) -> Outcome {
    let home = env::current_dir().expect("the fuzzer's folder exists");
    env::set_current_dir(folder).expect("the target has made the folder");
    let code = held::run(["held"].iter().chain(arguments).map(OsString::from));
    env::set_current_dir(home).expect("the fuzzer's folder exists");
    if code == ExitCode::SUCCESS {
        Outcome::Success
    } else if code == ExitCode::FAILURE {
        Outcome::Failure
    } else {
        Outcome::Trouble
    }
}
