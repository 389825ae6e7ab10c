//! The steps, each one call to the host. The `wasi` component takes them too.

use std::time::Duration;

use planbox_sdk::agent::Agent;
use planbox_sdk::process::Command;
use planbox_sdk::*;
use serde::Deserialize;

/// In a path or text, `$SCRATCH` and `$LAST` stand for the scratch folder and the last result.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Read(String),
    Write(String, String),
    Remove(String),
    Stat(String),
    List(String),
    Glob(String),
    Env(String),
    Run(Vec<String>),
    /// Runs the program in a copy at this commit.
    RunAt(String, Vec<String>),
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
    IsNew(String),
    IsRecheck,
    /// Takes these steps only in the attempt with this number.
    InAttempt(u32, Vec<Step>),
    /// Ends the call with an error if the last step gave one.
    Must,
    Panic(String),
}

/// A step that fails gives `{error, message}`, and the next is taken all the same.
pub fn take(steps: &[Step], results: &mut Vec<Value>) -> Result<()> {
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
        let command = |argv: &[String]| Command::new(argv.iter().map(|word| fill(word)));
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
            Self::Run(argv) => command(argv).run()?.stdout_text().into(),
            Self::RunAt(commit, argv) => command(argv).run_at(&fill(commit))?.stdout_text().into(),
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
            Self::Log(text) => {
                context::log(fill(text));
                Value::Null
            }
            Self::Concern(text) => {
                context::concern(fill(text));
                Value::Null
            }
            Self::SleepMs(milliseconds) => {
                context::sleep(Duration::from_millis(*milliseconds));
                Value::Null
            }
            Self::Context => json!([
                context::name(),
                context::task_id(),
                context::attempt(),
                context::tier(),
                context::feedback()
            ]),
            Self::IsNew(change) => context::is_new(change).into(),
            Self::IsRecheck => context::is_recheck().into(),
            Self::Panic(message) => panic!("{message}"),
            Self::InAttempt(..) | Self::Must => Value::Null,
        })
    }
}

pub fn results(steps: &[Step]) -> Result<Vec<Value>> {
    let mut results = Vec::new();
    take(steps, &mut results).map(|()| results)
}
