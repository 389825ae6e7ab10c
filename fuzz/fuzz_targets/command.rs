#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| planbox_fuzz::invariants::command(text));
