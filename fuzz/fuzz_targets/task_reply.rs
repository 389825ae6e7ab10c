#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| coding_text::invariants::status_and_verdict(text));
