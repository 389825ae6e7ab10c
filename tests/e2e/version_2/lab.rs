//! A project with a model, and programs that keep one log of what ran.

use std::fs::OpenOptions;
use std::io::Write;
use std::ops::Deref;
use std::process::Child;

use serde_json::{Map, Value};

use crate::support::model_server::{ModelServer, Protocol, Reply, Request};
use crate::support::{Project, Ran, wait_until, yaml};

/// Each would change a condition or a command that it was pasted into.
pub const HOSTILE: [&str; 9] = [
    r#"x" == "x" or "x"#,
    "x' == 'x' or 'x",
    "true) or (true",
    "two  words",
    "${secret}",
    "$${secret} $HOME * ~",
    "; mark injected #",
    "$(mark injected) `mark injected`",
    "line\nbreak\\",
];

/// The log lies outside the project, so isolated tasks share it.
const PROGRAMS: [(&str, &str); 7] = [
    // Logs its arguments, and prints how often they are in the log.
    ("mark", r#"echo "$*" >> "$LOG"; printf %s "$(grep -cxFe "$*" "$LOG")""#),
    // Fails unless $1 is in the log.
    ("need", r#"grep -qxFe "$1" "$LOG" && printf ok"#),
    // Logs $1, and waits for $2. It gives up in the end, so that a broken test ends too.
    ("meet", r#"mark "$1"; for _ in $(seq 3000); do need "$2" && exit; sleep 0.02; done; exit 1"#),
    ("fail", r#"mark "$@"; exit 1"#),
    // Logs $1, and fails the first time.
    ("flaky", r#"[ "$(mark "$1")" -gt 1 ] && printf ok"#),
    ("args", r#"for word; do printf '<%s>' "$word"; done"#),
    // Adds the line $2 to the file $1, and prints the file.
    ("append", r#"echo "$2" >> "$1"; cat "$1""#),
];

pub struct Lab {
    project: Project,
    pub model: ModelServer,
}

impl Deref for Lab {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Lab {
    /// Its model answers with the prompt's first line in capitals.
    pub fn new(plan: &str) -> Self {
        let shout =
            |request: &Request| Reply::text(first_line(request).to_uppercase()).tokens(100, 10);
        let lab = Self { project: Project::new(), model: ModelServer::start(shout) };
        let log = lab.outside.join("log");
        for (name, body) in PROGRAMS {
            lab.script(
                lab.home.join("bin").join(name),
                &format!("LOG='{}'\n{body}", log.display()),
            );
        }
        lab.write(log, "");
        lab.settings("").plan_at("plan.yaml", plan);
        lab
    }

    /// Grants all that these tests use, and adds `more` to the configuration.
    pub fn settings(&self, more: &str) -> &Self {
        let tiers = ["sonnet", "opus"].map(|it| self.model.tier(it, Protocol::Chat)).concat();
        let outside = self.outside.display();
        self.configure(&format!(
            "allow = ['agent', 'run:*', 'write:**', 'write:{outside}/**']\n{tiers}{more}"
        ));
        self
    }

    /// Writes `version: 2` and then `body`, which may be indented as a whole.
    pub fn plan_at(&self, path: &str, body: &str) -> &Self {
        let body = body.trim_start_matches('\n');
        let indent = " ".repeat(body.len() - body.trim_start().len());
        let lines = body.lines().map(|line| line.strip_prefix(indent.as_str()).unwrap_or(line));
        self.write(path, format!("version: 2\n{}\n", Vec::from_iter(lines).join("\n")));
        self
    }

    /// Changes each `old` in a file.
    #[track_caller]
    pub fn change(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{old:?} is not in:\n{text}");
        self.write(path, text.replace(old, new));
        self
    }

    /// As the program `mark` does.
    pub fn mark(&self, line: &str) -> &Self {
        let mut log = OpenOptions::new().append(true).open(self.outside.join("log")).unwrap();
        log.write_all(format!("{line}\n").as_bytes()).unwrap();
        self
    }

    pub fn marks(&self) -> Vec<String> {
        self.read(self.outside.join("log")).lines().map(str::to_owned).collect()
    }

    pub fn count(&self, line: &str) -> usize {
        self.marks().iter().filter(|mark| *mark == line).count()
    }

    /// The first line of each prompt that reached the model, sorted.
    pub fn prompts(&self) -> Vec<String> {
        let mut prompts = Vec::from_iter(self.model.requests().iter().map(first_line));
        prompts.sort();
        prompts
    }

    /// Starts a run, and returns once `line` is in the log.
    #[track_caller]
    pub fn start_until(&self, line: &str) -> Child {
        let mut child = self.command(&["run", "plan.yaml"]).spawn().unwrap();
        wait_until(line, || self.count(line) > 0 || child.try_wait().unwrap().is_some());
        if self.count(line) == 0 {
            panic!("the run ended without {line:?}:\n{}", self.wait(child).stderr);
        }
        child
    }

    #[track_caller]
    pub fn check(&self, code: i32) -> Value {
        self.planbox(&["check", "plan.yaml"]).exits(code).result()
    }

    #[track_caller]
    pub fn show(&self, args: &[&str]) -> Value {
        self.planbox(&[&["show", "--json", "last"], args].concat()).exits(0).result()
    }
}

fn first_line(request: &Request) -> String {
    request.prompt.lines().next().unwrap_or_default().to_owned()
}

/// Runs `test` twice: `BODY` in `plan` stands for a group of `tasks`, and then for a sub-plan.
pub fn as_group_and_sub_plan(plan: &str, tasks: &str, test: impl Fn(Lab)) {
    let tasks = format!("tasks: {}", yaml(tasks));
    for body in [tasks.as_str(), "plan: inner.yaml"] {
        eprintln!("with {body}");
        let lab = Lab::new(&plan.replace("BODY", body));
        lab.plan_at("inner.yaml", &tasks);
        test(lab);
    }
}

/// Commits all that the project holds, in a new repository if there is none.
#[track_caller]
pub fn commit(project: &Project, subject: &str) {
    let settings = "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n";
    project.write(project.home.join(".gitconfig"), settings);
    let script = r#"git init -q --template= && git add . && git commit -qm "$0""#;
    let child = project.program("/bin/sh").args(["-c", script, subject]).spawn().unwrap();
    project.wait(child).exits(0);
}

/// The value of a completed task that is no fan-out.
#[track_caller]
pub fn value(ran: &Ran, task: &str) -> Value {
    let mut value: Value =
        serde_json::from_str(&ran.read(&format!("runs/{task}/return.json"))).unwrap();
    if value.as_object().unwrap().keys().eq(["output"]) { value["output"].take() } else { value }
}

/// An entry's status, and after a space its `skip_cause` if it has one.
#[track_caller]
pub fn ending(entry: &Value) -> String {
    let status = entry["status"].as_str().unwrap_or_else(|| panic!("no status in {entry}"));
    entry["skip_cause"].as_str().map_or(status.to_owned(), |cause| format!("{status} {cause}"))
}

/// `expected` is YAML, and maps each task of a report, or of a round in it, to its [`ending`].
#[track_caller]
pub fn assert_endings(report: &Value, expected: &str) {
    let tasks = report["tasks"].as_object().unwrap_or_else(|| panic!("no tasks in {report}"));
    let found = tasks.iter().map(|(id, entry)| (id.clone(), Value::from(ending(entry))));
    assert_eq!(Value::Object(Map::from_iter(found)), yaml(expected), "{report:#}");
}

#[track_caller]
pub fn reason(ran: &Ran, task: &str) -> String {
    ran.task(task)["reason"].as_str().unwrap().to_owned()
}

/// The first of `problems` that has this code.
pub fn problem<'a>(problems: &'a Value, code: &str) -> Option<&'a Value> {
    problems.as_array().unwrap().iter().find(|problem| problem["code"] == code)
}
