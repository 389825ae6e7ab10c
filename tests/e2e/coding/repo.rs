//! A repository with a test runner, and an agent program that follows a script.

use std::ops::Deref;

use serde_json::{Value, json};

use crate::support::fake_agent::{FakeAgent, Play};
use crate::support::{Project, Ran, assert_has, repository};

pub const TESTS: &str = "test_command=sh run-tests.sh";
pub const TIERS: [&str; 3] = ["haiku", "sonnet", "opus"];
const GRANTS: &str = "allow = ['agent', 'run:git', 'run:sh', 'write:**']\n";
const RUNNER: &str = r#"for test in tests/*.sh; do
  [ ! -e "$test" ] || sh "$test" || { echo "FAILED $test"; exit 1; }
done
"#;

pub struct Repo {
    pub project: Project,
    pub agent: FakeAgent,
}

impl Deref for Repo {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Repo {
    /// With one commit. Every tier is an agent program that does `plays` in turn.
    pub fn new(plays: impl IntoIterator<Item = Play>) -> Self {
        Self::with_program("agent", plays)
    }

    pub fn with_program(name: &str, plays: impl IntoIterator<Item = Play>) -> Self {
        let repo = Self::without_git(name, plays);
        repo.sh("git init -q --template= && git add . && git commit -qm Start");
        repo
    }

    pub fn without_git(name: &str, plays: impl IntoIterator<Item = Play>) -> Self {
        let project = Project::new();
        let unscripted = Play::sh("echo 'the script has ended' >&2; exit 1");
        let agent = FakeAgent::install(&project, name, plays.into_iter().chain([unscripted]));
        let repo = Self { project, agent };
        repo.use_tiers(&TIERS.map(|tier| repo.agent.tier(tier)).concat());
        let settings = "[user]\nname = Ada\nemail = ada@example.com\n[maintenance]\nauto = false\n";
        repo.write(repo.home.join(".gitconfig"), settings);
        repo.write("run-tests.sh", RUNNER).write("notes.txt", "first\n");
        repo
    }

    /// With the commits of one of `tests/recorded`, and its workspace in `run`.
    pub fn recorded(sample: &str, plays: impl IntoIterator<Item = Play>) -> Self {
        let repo = Self::without_git("agent", plays);
        repo.sh(&format!(
            "rm run-tests.sh notes.txt; git init -q --template= -b main; cp -R '{0}/run' run
             git fast-import --quiet < '{0}/commits.fast-export'; git reset -q --hard",
            repository().join("tests/recorded").join(sample).display()
        ));
        repo
    }

    pub fn use_tiers(&self, tables: &str) {
        self.configure(&format!("{GRANTS}{tables}"));
    }

    /// Sets the table `[isolation]`, beside the usual tiers.
    pub fn isolation(&self, settings: &str) {
        let tiers = TIERS.map(|tier| self.agent.tier(tier)).concat();
        self.use_tiers(&format!("{tiers}[isolation]\n{settings}\n"));
    }

    pub fn commit_plan(&self, body: &str) {
        self.plan(body);
        self.sh("git add plan.yaml && git commit -qm Start");
    }

    /// What a script prints. It must succeed.
    pub fn commit_file(&self, path: &str, content: &str) {
        self.write(path, content);
        self.sh(&format!("git add {path} && git commit -qm Start"));
    }

    /// The subjects of the commits after the test's own, oldest first.
    pub fn log(&self) -> Vec<String> {
        let log = self.sh("git log --reverse --format=%s");
        log.lines().filter(|subject| *subject != "Start").map(String::from).collect()
    }

    pub fn status(&self) -> String {
        self.sh("git status --porcelain")
    }

    /// Each call of the agent so far, as `plugin@tier`.
    pub fn calls(&self) -> String {
        let calls = self.agent.calls().into_iter().map(|call| {
            let variable = |name| call.env.iter().find_map(|it| it.strip_prefix(name)).unwrap();
            format!("{}@{}", variable("PLANBOX_PLUGIN="), variable("PLANBOX_MODEL="))
        });
        calls.collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn prompt(&self, call: usize) -> String {
        self.agent.calls().swap_remove(call).prompt
    }

    /// `execute-task` on "Add a", with no plan or PRD.
    pub fn execute(&self, text: &str, args: &[&str]) -> Ran {
        let arguments = format!("Add a | {text} | none | none");
        self.planbox(&[&["call", "execute-task", &arguments], args].concat())
    }

    /// `plan-and-execute`, approved in advance.
    pub fn orchestrate(&self, args: &[&str]) -> Ran {
        self.planbox(&[&["call", "plan-and-execute", "Make letters", "--yes"], args].concat())
    }

    /// Answers the one question of a paused run, which must hold `part`.
    #[track_caller]
    pub fn answer(&self, paused: Ran, part: &str, answer: &str) -> Ran {
        let result = paused.exits(3).result();
        let [question] = &result["questions"].as_array().unwrap()[..] else { panic!("{result}") };
        assert_has(question["text"].as_str().unwrap(), part);
        let answer = format!("{}={answer}", question["id"].as_str().unwrap());
        self.planbox(&["resume", "--answer", &answer])
    }
}

/// The output of a call, or why it is blocked.
#[track_caller]
pub fn output(ran: &Ran) -> String {
    ran.result()["output"].as_str().unwrap_or_else(|| panic!("{ran:?}")).to_owned()
}

#[track_caller]
pub fn assert_has_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert_has(text, part));
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

pub fn says(reply: &str) -> Play {
    Play::sh(&format!("cat <<'END'\n{reply}\nEND"))
}

pub fn done() -> Play {
    says("Did it.\n**Status:** DONE")
}

pub fn pass() -> Play {
    says("**Verdict:** PASS\n**Required Fixes:** None")
}

pub fn fail(fixes: &str) -> Play {
    says(&format!("Not yet.\n**Verdict:** FAIL\n**Required Fixes:**\n{fixes}"))
}

/// Writes a line to a file.
pub fn writes(path: &str, line: &str) -> Play {
    Play::sh(&format!("mkdir -p tests; echo '{line}' > {path}"))
}

pub fn commits(subject: &str, path: &str, line: &str) -> Play {
    writes(path, line).then(&format!("git add {path}; git commit -qm '{subject}' -- {path}"))
}

/// Commits a test that fails until `NAME.txt` exists.
pub fn red(name: &str) -> Play {
    commits(&format!("test: {name}"), &format!("tests/{name}.sh"), &format!("test -e {name}.txt"))
}

pub fn green(name: &str) -> Play {
    commits(&format!("feat: {name}"), &format!("{name}.txt"), &format!("code of {name}"))
}

/// An implementer that does all that it should.
pub fn tdd(name: &str) -> Play {
    red(name).and(green(name)).and(done())
}

/// A planner's JSON for scopes with these slugs, each of 20,000 tokens.
pub fn strategy(slugs: &[&str]) -> Value {
    let scope = |slug: &&str| {
        let (task, acceptance) = (format!("Write {slug}.txt"), format!("{slug}.txt exists"));
        json!({ "slug": slug, "task": task, "acceptance": acceptance, "tokens": 20_000 })
    };
    let scopes = Value::from_iter(slugs.iter().map(scope));
    json!({ "goal": "Make the letters", "approach": "One file each", "scopes": scopes })
}

pub fn plans(slugs: &[&str]) -> Play {
    says(&format!("Here it is.\n```json\n{}\n```", strategy(slugs)))
}

/// A worker that writes `NAME.txt`, and ends its reply with `ending`.
pub fn works_until(name: &str, ending: &str) -> Play {
    let tags = format!("<summary>Add {name}</summary>\n<anchors>{name}.txt</anchors>");
    writes(&format!("{name}.txt"), &format!("code of {name}"))
        .and(says(&format!("{tags}\n{ending}")))
}

pub fn works(number: usize, name: &str) -> Play {
    works_until(name, &format!("scope {number} done"))
}
