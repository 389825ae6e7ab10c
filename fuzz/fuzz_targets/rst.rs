#![no_main]

#[path = "../../plugins/pharaoh/src/validators/rst"]
mod rst {
    pub mod invariants;
    mod parse;
}

libfuzzer_sys::fuzz_target!(|text: &str| rst::invariants::check(text));
