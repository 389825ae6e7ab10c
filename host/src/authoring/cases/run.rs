//! One case, against the real component in the real sandbox.

use std::path::Path;
use std::sync::Arc;

use anyhow::{bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::expect::as_output;
use super::{Bundle, Case, Failure, Fields, Listed, Observed, PROJECT_ROOT, WORKSPACE, fixture};
use crate::authoring::trial::Trial;
use crate::capability::{Call, Fatal, Fault, Script};
use crate::halt::Stop;
use crate::journal::NextAttempt;
use crate::json::{as_text, to_value};
use crate::plugin::Role;
use crate::sandbox::{self, Component, Decision, Outcome, Verdict};

pub enum Ending {
    Observed(Observed),
    /// How the plugin left the case's `effects`, and its log. Its result then means nothing.
    OffScript(String, String),
}

/// `file` is the one that lists the case. An error is the case's or the machine's.
pub async fn run(trial: &Trial, file: &Path, listed: &Listed) -> anyhow::Result<Ending> {
    let places = [(PROJECT_ROOT, &trial.project.root), (WORKSPACE, &trial.workspace)];
    let places = places.map(|(name, path)| (name, path.to_string_lossy()));
    let filled = places
        .iter()
        .try_fold(listed.written.clone(), |it, (name, path)| replace(it, name, path))?;
    let mut case = Case::deserialize(filled)?;

    let plugin = trial.project.plugins.load(listed.role, &listed.plugin).await?;
    ensure!(
        case.bundle.is_none() || plugin.component.runs_bundles(),
        "it has a `bundle`, but `{}` runs none",
        plugin.name
    );
    let (inputs, context) = (case.inputs.clone().into(), case.context.clone());
    let script = Script::new(std::mem::take(&mut case.effects));
    let call = trial.begin(&plugin.plugin, &inputs, context, case.allow.as_deref(), script).await?;
    if let Some(folder) = &case.fixture {
        fixture::copy(&file.parent().unwrap_or(file).join(folder), &trial.project.root)?;
    }
    fixture::write(trial, &case.files)?;

    let component = &*plugin.component;
    let result = match (listed.role, &case.bundle) {
        (Role::Skill, None) => component.run(&call, &call.context().inputs).await.map(outcome),
        (Role::Skill, Some(bundle)) => run_bundle(component, &call, bundle).await,
        (Role::Validator, _) => {
            let config = with_baseline(component, &call, &case.config).await;
            fixture::write(trial, &case.changes)?;
            async { check(component, &call, case.output.as_ref(), &config?).await }.await
        }
        (Role::Policy, _) => decide(component, &call, &case.failure, &case.config).await,
        (Role::Helper, _) => apply(component, &call, &case.value, case.argument.as_ref()).await,
    };
    let log = call.attempt.take_log();
    if let Some(how) = call.host().script.as_ref().and_then(Script::departure) {
        return Ok(Ending::OffScript(how, log));
    }

    let mut observed = result.or_else(failure)?;
    let notes = call.take_notes();
    observed["concerns"] = notes.concerns.into();
    observed["denials"] = notes.denials.into_iter().map(|denial| denial.request).collect();
    let watched = case.expect.as_ref().and_then(|expect| expect.get("files")?.as_object());
    for name in watched.into_iter().flat_map(Fields::keys) {
        observed["files"][name] = fixture::read(trial, name)?;
    }

    let portable = places
        .iter()
        .try_fold(json!([observed, log]), |it, (name, path)| replace(it, path, name))?;
    let (mut fields, log): (Fields, _) = serde_json::from_value(portable)?;
    fields.retain(|key, value| match key.as_str() {
        "concerns" | "denials" => *value != json!([]),
        "delay_ms" => *value != 0,
        "fresh" => *value == true,
        "output" | "value" => true,
        _ => !value.is_null(),
    });
    Ok(Ending::Observed(Observed { fields, log }))
}

/// In every text and key of `value`.
fn replace(value: Value, from: &str, to: &str) -> serde_json::Result<Value> {
    let escaped = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    serde_json::from_str(&value.to_string().replace(&escaped(from), &escaped(to)))
}

fn failure(fault: Fault) -> anyhow::Result<Value> {
    match fault {
        Fault::Problem(problem) => Ok(json!({ "error": problem.message })),
        Fault::Fatal(Fatal::Crash(did)) => Ok(json!({ "error": did })),
        Fault::Fatal(Fatal::Stop(Stop::Paused(pause))) => {
            bail!("it was stopped: {}", pause.message)
        }
        Fault::Fatal(Fatal::Stop(stop)) => bail!("it was stopped: {stop:?}"),
    }
}

fn outcome(outcome: Outcome) -> Value {
    match outcome {
        Outcome::Done(output) => json!({ "output": as_output(&output) }),
        Outcome::Blocked(reason) => json!({ "blocked": reason }),
    }
}

async fn run_bundle(
    component: &Component,
    call: &Arc<Call>,
    Bundle { key, items }: &Bundle,
) -> Result<Value, Fault> {
    let attempt = call.context();
    let item = |(index, inputs)| {
        let task_id = format!("{}[{index}]", attempt.instance);
        json!({ "task_id": task_id, "attempt": attempt.number, "inputs": inputs, "feedback": attempt.feedback })
            .to_string()
    };
    let items: Vec<_> = items.iter().enumerate().map(item).collect();
    let results = component.run_bundle(call, key, &items).await?;
    let outcomes = results.into_iter().map(|result| match result {
        Err(Fault::Problem(problem)) => Ok(json!({ "error": problem.message })),
        result => result.map(outcome),
    });
    Ok(json!({ "outcomes": outcomes.collect::<Result<Value, _>>()? }))
}

async fn with_baseline(
    component: &Component,
    call: &Arc<Call>,
    config: &Fields,
) -> Result<Value, Fault> {
    let mut config = to_value(config);
    if component.captures_baseline() && config.get("baseline").is_none() {
        config["baseline"] = returned(&component.capture(call, &config.to_string()).await?)?;
    }
    Ok(config)
}

async fn check(
    component: &Component,
    call: &Arc<Call>,
    output: Option<&Value>,
    config: &Value,
) -> Result<Value, Fault> {
    let (output, config) = (output.map(as_text).unwrap_or_default(), config.to_string());
    Ok(match component.check(call, &output, &config).await? {
        Verdict::Pass(accepted) => {
            let parsed: Option<Value> = accepted.parsed.as_deref().map(returned).transpose()?;
            json!({ "verdict": "pass", "text": accepted.text, "parsed": parsed })
        }
        Verdict::Fail(errors) => json!({ "verdict": "fail", "errors": errors }),
        Verdict::Blocked(reason) => json!({ "verdict": "blocked", "reason": reason }),
    })
}

async fn decide(
    component: &Component,
    call: &Arc<Call>,
    failure: &Failure,
    config: &Fields,
) -> Result<Value, Fault> {
    let failure = sandbox::Failure {
        kind: failure.kind.clone().unwrap_or_else(|| "validation".to_owned()),
        source: failure.source.clone(),
        errors: failure.errors.clone(),
        retries_used: failure.retries_used,
        retries_allowed: failure.retries_allowed,
        details: json!({ "output": failure.output, "denials": failure.denials }).to_string(),
    };
    let config = to_value(config).to_string();
    let (decision, reason) = match component.decide(call, &failure, &config).await? {
        Decision::Retry(changes) => {
            let NextAttempt { feedback, tier, delay_ms, fresh } = returned(&changes)?;
            return Ok(
                json!({ "decision": "retry", "feedback": feedback, "tier": tier, "delay_ms": delay_ms, "fresh": fresh }),
            );
        }
        Decision::Accept(reason) => ("accept", reason),
        Decision::SkipDependents(reason) => ("skip_dependents", reason),
        Decision::AbortPlan(reason) => ("abort_plan", reason),
    };
    Ok(json!({ "decision": decision, "reason": reason }))
}

async fn apply(
    component: &Component,
    call: &Arc<Call>,
    value: &Value,
    argument: Option<&Value>,
) -> Result<Value, Fault> {
    let (value, argument) = (value.to_string(), argument.map(Value::to_string));
    let result = component.apply(call, &value, argument.as_deref()).await?;
    Ok(json!({ "value": returned::<Value>(&result)? }))
}

fn returned<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, Fault> {
    Ok(crate::capability::from_json("JSON in its result", json)?)
}
