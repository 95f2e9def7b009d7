#![no_main]

use held_fuzz::targets::windows;
use held_fuzz::{in_process, start};

libfuzzer_sys::fuzz_target!(init: start(), |bytes: &[u8]| windows::coff(in_process, bytes));
