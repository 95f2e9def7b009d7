#![no_main]

use held_fuzz::targets::texts;
use held_fuzz::{in_process, start};

libfuzzer_sys::fuzz_target!(init: start(), |bytes: &[u8]| texts::manifest(in_process, bytes));
