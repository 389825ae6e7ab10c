#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| coding_text::invariants::scopes_and_baton(text));
