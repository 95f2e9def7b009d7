#![no_main]

use held_fuzz::targets::elf;
use held_fuzz::{in_process, start};

libfuzzer_sys::fuzz_target!(init: start(), |bytes: &[u8]| elf::frames(in_process, bytes));
