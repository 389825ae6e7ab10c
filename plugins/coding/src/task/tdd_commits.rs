//! `tdd_commits`: the task's commits must show tests first, and the tests red, then green.

use coding_text::task::only_verifies;
use planbox_sdk::{Baseline, Map, Result, Validator, Value, Verdict, context};
use serde::Deserialize;

use super::Brief;
use crate::git::{self, Commit, State};
use crate::test_command::{TestCommand, TestRun};
use crate::wording;

/// The field that the evidence gets in an output that is a JSON object.
pub const EVIDENCE: &str = "tdd_evidence";

pub struct TddCommits;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(default)]
    test_command: String,
    baseline: Option<State>,
}

enum Proof {
    Shown(String),
    Failed(String),
}

impl Baseline for TddCommits {
    type State = Option<State>;

    fn capture(config: Config) -> Result<Option<State>> {
        TestCommand::parse(&config.test_command)?;
        Brief::of_this_task()?.baseline()
    }
}

impl Validator for TddCommits {
    type Config = Config;

    fn check(output: &str, config: Config) -> Result<Verdict> {
        let verdict = if context::is_recheck() { recheck(&config) } else { judge(output, config) };
        // A rewritten history or a missing test runner is nothing that an implementer can mend.
        Ok(verdict.unwrap_or_else(|error| Verdict::Blocked(error.message)))
    }
}

/// The task's own commits have been judged. Only other tasks' commits can have broken the tests.
fn recheck(config: &Config) -> Result<Verdict> {
    let run = TestCommand::parse(&config.test_command)?.map(|it| it.run_at("HEAD")).transpose()?;
    Ok(run.filter(|run| !run.passed()).map_or_else(
        Verdict::pass,
        |TestRun { evidence, .. }| {
            Verdict::fail(format!(
                "The tests fail once this is merged with other work.\n{evidence}"
            ))
        },
    ))
}

fn judge(output: &str, config: Config) -> Result<Verdict> {
    let brief = Brief::of_this_task()?;
    let (start, now) = (brief.start(config.baseline)?, State::now()?);
    if let Some(harm) = start.harm_done_by(&now)? {
        return Ok(Verdict::Blocked(harm));
    }
    let commits = git::commits_since(&start.head)?;
    let changed = git::changed_paths(&start.tree, &now.tree)?;
    let first_test = commits.iter().position(|commit| commit.is("test"));
    let first_feat = commits.iter().position(|commit| commit.is("feat"));
    let disorder = match (first_test, first_feat) {
        (Some(test), Some(feat)) if test < feat => None,
        (Some(_), Some(_)) => Some("the `feat:` commit comes before the `test:` commit"),
        (Some(_), None) => Some("there is a `test:` commit but no `feat:` commit"),
        (None, Some(_)) => Some("there is a `feat:` commit but no `test:` commit"),
        (None, None) if changed.is_empty() && only_verifies(&brief.title, &brief.text) => {
            Some("the task only verifies, and made no commit")
        }
        (None, None) => {
            return Ok(Verdict::Blocked(format!(
                "the task made neither a `test:` nor a `feat:` commit since {}",
                git::short(&start.head)
            )));
        }
    };

    let tests: Vec<_> = commits.iter().filter(|commit| commit.is("test")).collect();
    let command = TestCommand::parse(&config.test_command)?;
    let evidence = match command.map(|command| prove(&command, &tests, &now.head)).transpose()? {
        Some(Proof::Failed(evidence)) => return Ok(Verdict::fail(evidence)),
        Some(Proof::Shown(evidence)) => Some(evidence),
        None => None,
    };

    disorder.into_iter().for_each(context::concern);
    let loose = changed.into_iter().filter(|path| now.uncommitted.contains(path));
    let (theirs, loose): (Vec<_>, _) = loose.partition(|path| start.uncommitted.contains(path));
    for (paths, doubt) in [
        (weakened_tests(&tests)?, "tests were changed or removed after their `test:` commit"),
        (loose, "changes were left uncommitted"),
        (theirs, "files that held your uncommitted changes were edited"),
    ] {
        if !paths.is_empty() {
            context::concern(format!("{doubt}: {}", wording::names(&paths)));
        }
    }
    Ok(Verdict::Pass { text: None, parsed: evidence.and_then(|it| with_evidence(output, it)) })
}

/// Any one `test:` commit may be the red one, so that a retry can mend a test that never failed.
fn prove(command: &TestCommand, tests: &[&Commit], head: &str) -> Result<Proof> {
    let (run, head) = (command.run_at(head)?, git::short(head));
    if !run.passed() {
        return Ok(Proof::Failed(format!(
            "The tests fail in a clean checkout of the head, {head}. Make them pass, and commit \
             all that they need.\n{}",
            run.evidence
        )));
    }
    let mut proof = Proof::Shown(format!("green at {head}"));
    for commit in tests {
        let (run, at) = (command.run_at(&commit.id)?, git::short(&commit.id));
        if !run.passed() {
            return Ok(Proof::Shown(format!(
                "red at {at}, then green at {head}. The red run: {}",
                run.evidence
            )));
        }
        proof = Proof::Failed(format!(
            "The tests never failed: they already pass at `{commit}`. Add a `test:` commit at \
             which they fail for want of the feature, taking the feature out there if need be. \
             Then make them pass in a `feat:` commit.\n{}",
            run.evidence
        ));
    }
    Ok(proof)
}

fn weakened_tests(tests: &[&Commit]) -> Result<Vec<String>> {
    let is_named_a_test =
        |path: &String| ["test", "spec"].iter().any(|it| path.to_lowercase().contains(it));
    let mut weakened = Vec::new();
    for commit in tests {
        let (mut paths, cut) = (commit.paths()?, commit.paths_cut_since()?);
        // Beside files of tests, the others are stubs that were meant to be replaced.
        if paths.iter().any(is_named_a_test) {
            paths.retain(is_named_a_test);
        }
        paths.retain(|path| cut.contains(path) && !weakened.contains(path));
        weakened.extend(paths);
    }
    Ok(weakened)
}

fn with_evidence(output: &str, evidence: String) -> Option<Value> {
    context::log(&evidence);
    let mut fields: Map<String, Value> = serde_json::from_str(output).ok()?;
    fields.insert(EVIDENCE.to_owned(), evidence.into());
    Some(fields.into())
}
