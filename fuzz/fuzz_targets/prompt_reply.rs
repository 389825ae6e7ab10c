#![no_main]

#[path = "../../plugins/skills/prompt-skill/src"]
#[allow(dead_code, reason = "the rest of the plugin uses it")]
mod plugin {
    pub mod bundle;
    pub mod invariants;
    pub mod judge;
    pub mod reply;
    pub mod skill_file;
    pub mod tag;
    pub mod task;
}

use plugin::*;

libfuzzer_sys::fuzz_target!(|text: &str| invariants::check(text));
