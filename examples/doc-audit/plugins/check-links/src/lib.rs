//! `check-links`: checks the relative links, images and anchors of one Markdown file.

mod check;
mod document;
mod slug;
mod target;

use planbox_sdk::{Error, Outcome, Result, Skill};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckLinks {
    path: String,
}

impl Skill for CheckLinks {
    type Input = Self;

    fn run(Self { path }: Self) -> Result<Outcome> {
        if path.starts_with('/') {
            return Err(Error::invalid("`path` must be relative to the project root"));
        }
        Outcome::json(&check::file(path))
    }
}

planbox_sdk::export_skill!(CheckLinks);
planbox_sdk::embed_manifest!();
