//! `glob` and `grep`: find files by name, and lines by content.

mod gitignore;
mod glob;
mod grep;
mod pattern;
mod walk;

planbox_sdk::export_skill!("glob" => glob::Glob, "grep" => grep::Grep);
planbox_sdk::embed_manifest!();
