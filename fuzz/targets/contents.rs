#![no_main]

use held_fuzz::targets::compared;
use held_fuzz::{in_process, start};

libfuzzer_sys::fuzz_target!(init: start(), |bytes: &[u8]| compared::contents(in_process, bytes));
