//! `glob` and `grep`: find files by name, and lines by content.

mod glob;
mod grep;

planbox_sdk::export_skill!("glob" => glob::Glob, "grep" => grep::Grep);
planbox_sdk::embed_manifest!();
