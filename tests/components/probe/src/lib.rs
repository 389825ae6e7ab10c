//! A plugin in every role that does what a test tells it to, one step after another.

use std::time::Duration;

use planbox_sdk::agent::Agent;
use planbox_sdk::process::Command;
use planbox_sdk::*;
use serde::Deserialize;

/// In a path or text, `$SCRATCH` and `$LAST` stand for the scratch folder and the last result.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Read(String),
    Write(String, String),
    Remove(String),
    Stat(String),
    List(String),
    Glob(String),
    Env(String),
    Run(Vec<String>),
    Get(String),
    Agent(String),
    Ask(String),
    Choose(String, Vec<String>),
    Approve(String),
    Tasks(Value),
    Check(Value),
    Log(String),
    Concern(String),
    SleepMs(u64),
    /// Gives the call's name, task id, attempt, tier and feedback.
    Context,
    /// Takes these steps only in the attempt with this number.
    InAttempt(u32, Vec<Step>),
    /// Ends the call with an error if the last step gave one.
    Must,
    Panic(String),
}

/// A step that fails gives `{error, message}`, and the next is taken all the same.
fn take(steps: &[Step], results: &mut Vec<Value>) -> Result<()> {
    for step in steps {
        match (step, results.last()) {
            (Step::InAttempt(attempt, steps), _) if *attempt == context::attempt() => {
                take(steps, results)?
            }
            (Step::Must, Some(last)) if last.get("error").is_some() => {
                return Err(Error::failed(last.to_string()));
            }
            (Step::InAttempt(..) | Step::Must, _) => {}
            (step, last) => {
                let result = step.take(last.unwrap_or(&Value::Null));
                results.push(result.unwrap_or_else(
                    |error| json!({ "error": error.code, "message": error.message }),
                ));
            }
        }
    }
    Ok(())
}

impl Step {
    fn take(&self, last: &Value) -> Result<Value> {
        let fill = |text: &str| {
            let text = text
                .replace("$LAST", &last.as_str().map_or_else(|| last.to_string(), str::to_owned));
            if text.contains("$SCRATCH") {
                text.replace("$SCRATCH", &context::scratch())
            } else {
                text
            }
        };
        let paths =
            |entries: Vec<files::Entry>| entries.into_iter().map(|entry| entry.path).collect();
        Ok(match self {
            Self::Read(path) => files::read_text(&fill(path))?.into(),
            Self::Write(path, text) => files::write(&fill(path), fill(text))?.into(),
            Self::Remove(path) => files::remove(&fill(path))?.into(),
            Self::Stat(path) => files::stat(&fill(path))?.map(|entry| entry.size).into(),
            Self::List(path) => paths(files::list_dir(&fill(path))?),
            Self::Glob(pattern) => paths(files::glob(&fill(pattern))?),
            Self::Env(name) => context::env(name).into(),
            Self::Run(argv) => {
                Command::new(argv.iter().map(|word| fill(word))).run()?.stdout_text().into()
            }
            Self::Get(url) => {
                String::from_utf8(http::fetch("GET", &fill(url), &[], &[])?.body)?.into()
            }
            Self::Agent(prompt) => Agent::default().run(&fill(prompt))?.text.into(),
            Self::Ask(question) => human::ask(&fill(question))?.into(),
            Self::Choose(question, choices) => {
                human::choose(question, &Vec::from_iter(choices.iter().map(String::as_str)))?.into()
            }
            Self::Approve(summary) => human::approve(summary)?.into(),
            Self::Tasks(plan) => {
                let ran = tasks::run(plan)?;
                let outputs: Map<_, _> =
                    ran.tasks.into_iter().map(|(id, task)| (id, task.output)).collect();
                json!({ "status": ran.status, "outputs": outputs })
            }
            Self::Check(plan) => tasks::check(plan)?.into(),
            Self::Log(text) => context::log(fill(text)).into(),
            Self::Concern(text) => context::concern(fill(text)).into(),
            Self::SleepMs(milliseconds) => {
                context::sleep(Duration::from_millis(*milliseconds)).into()
            }
            Self::Context => json!([
                context::name(),
                context::task_id(),
                context::attempt(),
                context::tier(),
                context::feedback()
            ]),
            Self::Panic(message) => panic!("{message}"),
            Self::InAttempt(..) | Self::Must => Value::Null,
        })
    }
}

fn results(steps: &[Step]) -> Result<Vec<Value>> {
    let mut results = Vec::new();
    take(steps, &mut results).map(|()| results)
}

struct Probe;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Script {
    steps: Vec<Step>,
    /// For the skill: the reason to be blocked.
    blocked: Option<String>,
    /// For the validator: `pass` unless it is `fail` or `blocked`.
    verdict: String,
    unchanged: Option<String>,
    baseline: Option<String>,
    /// For the policy: `skip_dependents` unless it is `retry`, `accept` or `abort_plan`.
    decision: String,
    tier: Option<String>,
}

impl Skill for Probe {
    type Input = Script;

    fn run(script: Script) -> Result<Outcome> {
        let results = results(&script.steps)?;
        script
            .blocked
            .map_or_else(|| Outcome::json(&results), |reason| Ok(Outcome::blocked(reason)))
    }
}

impl Bundle for Probe {
    /// Each item's first result is its bundle's key and members.
    fn run_bundle(key: &str, items: Vec<BundleItem<Script>>) -> Result<Vec<Result<Outcome>>> {
        let members: Vec<_> = items.iter().map(|item| &item.task_id).collect();
        let run = |item: &BundleItem<Script>| {
            let mut results =
                vec![json!({ "key": key, "members": members, "attempt": item.attempt })];
            take(&item.inputs.steps, &mut results)?;
            Outcome::json(&results)
        };
        Ok(items.iter().map(run).collect())
    }
}

impl Validator for Probe {
    type Config = Script;

    fn check(_: &str, script: Script) -> Result<Verdict> {
        results(&script.steps)?;
        let now = script.unchanged.as_deref().map(files::read_text).transpose()?;
        Ok(match script.verdict.as_str() {
            _ if now != script.baseline => Verdict::fail("the file was changed"),
            "fail" => Verdict::fail("told to fail"),
            "blocked" => Verdict::Blocked("told to block".to_owned()),
            _ => Verdict::pass(),
        })
    }
}

impl Baseline for Probe {
    type State = Option<String>;

    fn capture(script: Script) -> Result<Option<String>> {
        script.unchanged.as_deref().map(files::read_text).transpose()
    }
}

impl Policy for Probe {
    type Config = Script;

    fn decide(failure: Failure, script: Script) -> Result<Decision> {
        results(&script.steps)?;
        let said = format!(
            "{:?} from {} with {} denials",
            failure.kind,
            failure.source,
            failure.denials.len()
        );
        Ok(match script.decision.as_str() {
            "retry" => Decision::Retry(
                script.tier.into_iter().fold(Retry::default().feedback(said), Retry::tier),
            ),
            "accept" => Decision::Accept(said),
            "abort_plan" => Decision::AbortPlan(said),
            _ => Decision::SkipDependents(said),
        })
    }
}

impl Helper for Probe {
    type Value = Vec<Step>;
    type Argument = ();
    type Output = Vec<Value>;

    fn apply(steps: Vec<Step>, (): ()) -> Result<Vec<Value>> {
        results(&steps)
    }
}

export_skill!(Probe);
export_bundle!(Probe);
export_validator!(Probe);
export_baseline!(Probe);
export_policy!(Probe);
export_helper!(Probe);
embed_manifest!();
