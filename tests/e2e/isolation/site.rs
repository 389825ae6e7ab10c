//! A repository, and tasks that are shell scripts.

use std::fs;
use std::ops::Deref;

use serde_json::{Value, json};

use crate::support::{Project, Ran};

pub struct Site(Project);

impl Deref for Site {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

/// Runs `test` with copies that have paths of their own, and again as this machine has them.
pub fn both_ways(test: impl Fn(Site)) {
    for same_path in [false, true] {
        eprintln!("with same_path = {same_path}");
        test(Site::new(same_path));
    }
}

/// For the scripts. They share files outside the project.
const TOOLS: [(&str, &str); 3] = [
    // Returns when as many as $1 have called it.
    (
        "meet",
        r#"mkdir -p "$O/met"; : > "$O/met/$$"; until [ "$(ls "$O/met" | wc -l)" -ge "$1" ]; do sleep 0.02; done"#,
    ),
    // Prints how often it has been called for $1.
    ("count", r#"echo >> "$O/$1"; wc -l < "$O/$1""#),
    ("await", r#"until [ -e "$O/$1" ]; do sleep 0.02; done"#),
];

impl Site {
    /// With `a.txt`, `b.txt` and a `.gitignore` in one commit.
    pub fn new(same_path: bool) -> Self {
        let site = Self::without_git(same_path);
        site.sh("git init -q -b main --template= && git add . && git commit -qm Start");
        site
    }

    pub fn without_git(same_path: bool) -> Self {
        let site = Self(Project::new());
        let identity = "[user]\nname = Ada\nemail = ada@example.com\n[maintenance]\nauto = false\n";
        site.write(site.home.join(".gitconfig"), identity);
        for (name, body) in TOOLS {
            site.script(
                site.home.join("bin").join(name),
                &format!("O='{}'\n{body}", site.outside.display()),
            );
        }
        site.write("a.txt", "1\n2\n3\n4\n5\n6\n7\n8\n").write("b.txt", "b\n");
        site.write(".gitignore", "/plan.yaml\n/plugins/\ncache/\n*.log\n");
        site.settings(&format!("[isolation]\nsame_path = {same_path}"));
        site
    }

    pub fn settings(&self, more: &str) -> &Self {
        let outside = self.outside.display();
        self.configure(&format!(
            "allow = ['agent', 'run:sh', 'write:**', 'write:{outside}/**']\n{more}"
        ));
        self
    }

    /// Tasks are isolated, overlap and have no retry, unless they say otherwise.
    pub fn tasks(&self, tasks: impl Into<Value>) -> &Self {
        self.tasks_and(tasks, "")
    }

    pub fn tasks_and(&self, tasks: impl Into<Value>, more: &str) -> &Self {
        let defaults = "{isolate: true, execution_mode: subagents, retry_on_validation_fail: 0}";
        self.plan(&format!("defaults: {defaults}\ntasks: {}\n{more}", tasks.into()));
        self
    }

    pub fn status(&self) -> String {
        self.sh("git status --porcelain")
    }

    /// Oldest first, without the first.
    pub fn log(&self, name: &str) -> Vec<String> {
        self.sh(&format!("git log --reverse --format=%s {name}"))
            .lines()
            .skip(1)
            .map(Into::into)
            .collect()
    }

    /// How often a script has called `count name`.
    pub fn count(&self, name: &str) -> usize {
        fs::read_to_string(self.outside.join(name)).unwrap_or_default().lines().count()
    }

    pub fn signal(&self, name: &str) -> &Self {
        self.write(self.outside.join(name), "");
        self
    }

    /// The folder with the copies of the run in `workspace`, if there is one.
    pub fn pool_of(&self, workspace: &std::path::Path) -> Option<std::path::PathBuf> {
        let pools =
            fs::read_dir(format!("{}/cache/planbox/copies", env!("CARGO_TARGET_TMPDIR"))).unwrap();
        pools
            .map(|it| it.unwrap().path())
            .find(|it| it.join("workspace").read_link().is_ok_and(|to| to == workspace))
    }
}

/// A task that runs `script`, and then gives `done`.
pub fn task(id: &str, script: &str) -> Value {
    json!({ "id": id, "skill": "command", "inputs": { "argv": ["sh", "-ec", format!("{script}\necho done")] } })
}

pub trait Fields {
    fn with(self, fields: Value) -> Value;

    /// Its output passes if `script` does.
    fn checked_by(self, script: &str) -> Value;
}

impl Fields for Value {
    fn with(mut self, fields: Value) -> Value {
        self.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self
    }

    fn checked_by(self, script: &str) -> Value {
        let context = json!({ "argv": ["sh", "-ec", script], "stdin": false });
        self.with(json!({ "expected_output_schema": "command", "schema_context": context }))
    }
}

/// The failure of each attempt, or `ok`.
pub fn attempts(entry: &Value) -> String {
    let attempts = entry["attempts"].as_array().unwrap().iter();
    Vec::from_iter(attempts.map(|it| it["failure"].as_str().unwrap_or("ok"))).join(" ")
}

#[track_caller]
pub fn reason(ran: &Ran, task: &str) -> String {
    ran.task(task)["reason"].as_str().unwrap().to_owned()
}
