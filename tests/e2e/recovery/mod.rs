//! The journal, and what is built on it: resume, cancel, reuse and replay.

mod crashes;
mod damage;
mod depth;
mod edits;
mod exact;
mod harm;
mod kept;
mod large;
mod last;
mod pauses;
mod power_cuts;
mod replay;
mod resume;
mod reuse;
mod searches;
mod secrets;
mod stale;
mod work_tree;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::model_server::{ModelServer, Reply};
use crate::support::{Project, Ran};

impl Project {
    fn probing(plan: &str) -> Self {
        let project = Self::with_plan(plan);
        project.install("probe");
        project
    }

    pub fn resume(&self, args: &[&str]) -> Ran {
        self.planbox(&[&["resume"], args].concat())
    }

    /// Changes the first `old` in a file.
    #[track_caller]
    fn edit(&self, path: impl AsRef<Path>, old: &str, new: &str) -> &Self {
        let text = self.read(&path);
        assert!(text.contains(old), "{old:?} is not in:\n{text}");
        self.write(path, text.replacen(old, new, 1))
    }
}

impl Ran {
    /// The `--answer` value for the open question of `instance`.
    #[track_caller]
    pub fn answer(&self, instance: &str, text: &str) -> String {
        let result = self.result();
        let mut questions = result["questions"].as_array().unwrap().iter();
        let question = questions.find(|question| question["task"] == instance).unwrap();
        format!("{}={text}", question["id"].as_str().unwrap())
    }
}

/// Answers each prompt with itself in capitals.
fn shouting_model() -> ModelServer {
    ModelServer::start(|request| Reply::text(request.prompt.to_uppercase()).tokens(100, 10))
}

/// The prompts that reached the model, sorted.
fn prompts(server: &ModelServer) -> Vec<String> {
    let mut prompts = Vec::from_iter(server.requests().into_iter().map(|request| request.prompt));
    prompts.sort();
    prompts
}

/// The whole lines of a workspace's journal.
fn journal(workspace: &Path) -> Vec<Value> {
    let text = fs::read(workspace.join("journal.jsonl")).unwrap_or_default();
    let lines = text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    lines.map(|line| serde_json::from_slice(line).unwrap()).collect()
}

/// Every file under `folder`, by its path from there.
fn files(folder: &Path) -> BTreeMap<PathBuf, String> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
                found.insert(path.strip_prefix(folder).unwrap().to_owned(), text);
            }
        }
    }
    found
}

fn copy(from: &Path, project: &Project, to: &Path) {
    files(from).into_iter().for_each(|(path, text)| _ = project.write(to.join(path), text));
}
