#![no_main]

libfuzzer_sys::fuzz_target!(init: held::fuzz::start(), |bytes: &[u8]| held::fuzz::codeview(bytes));
