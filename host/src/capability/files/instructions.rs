//! What a project tells the agents that work on it.

use super::guard::{View, Zone};
use crate::digest::Digest;
use crate::text;

const FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

#[derive(Default)]
pub struct Instructions {
    /// Empty if there are none.
    pub text: String,
    /// Why a file was left out.
    pub concerns: Vec<String>,
}

impl Instructions {
    pub fn digest(&self) -> Digest {
        Digest::of(&self.text)
    }
}

impl View {
    /// From the project's root. One file is often a link to the other, or a copy of it.
    pub fn instructions(&self) -> Instructions {
        let root = self.host.tree.locate(self.host.tree.root());
        let names = std::fs::read_dir(root).into_iter().flatten().flatten();
        let mut names =
            Vec::from_iter(names.filter_map(|entry| entry.file_name().into_string().ok()));
        names.retain(|name| FILES.iter().any(|file| file.eq_ignore_ascii_case(name)));
        names.sort_by_key(|name| (name.to_lowercase(), name.clone()));

        let (mut found, mut texts) = (Instructions::default(), Vec::new());
        for name in names {
            match self.instructions_in(&name) {
                Ok(text) if text.is_empty() || texts.contains(&text) => {}
                Ok(text) => {
                    found.text +=
                        &format!("The project's instructions, from {name}:\n\n{text}\n\n");
                    texts.push(text);
                }
                Err(why) => found.concerns.push(format!("the agent was not given {name}: {why}")),
            }
        }
        found
    }

    fn instructions_in(&self, name: &str) -> Result<String, String> {
        if self.readable(name).is_ok_and(|target| target.zone == Zone::Secret) {
            return Err("it leads to a secret".to_owned());
        }
        let content = self.read(name).map_err(|refusal| refusal.into_problem(name).message)?;
        let text = text::decode(&content.0).map_err(|error| format!("{error:#}"))?;
        Ok(text.replace("\r\n", "\n").trim().to_owned())
    }
}
