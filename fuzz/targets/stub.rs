#![no_main]

use held_fuzz::targets::macos;
use held_fuzz::{in_process, start};

libfuzzer_sys::fuzz_target!(init: start(), |bytes: &[u8]| macos::stub(in_process, bytes));
