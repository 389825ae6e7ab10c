//! Carrying out a request in one tree.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{
    BundleItem, First, Item, Judged, Output, PluginUse, Produced, Rejection, Request, Response,
    Rule,
};
use crate::capability::{Attempt, Call, Fatal, Fault, Host, Port};
use crate::halt::Stop;
use crate::ids::CallId;
use crate::journal::read_json;
use crate::json::to_value;
use crate::report::{FailureKind, Notes};
use crate::sandbox::{Component, Outcome, Plugins, Verdict};

const MAX_ERRORS: usize = 100;

/// Takes a request to where it is carried out.
#[async_trait]
pub trait Executor: Send + Sync {
    async fn execute(&self, request: Request, port: Arc<dyn Port>) -> Response;
}

/// Carries requests out in this process.
pub struct Worker {
    pub host: Arc<Host>,
    pub plugins: Arc<Plugins>,
}

#[async_trait]
impl Executor for Worker {
    async fn execute(&self, request: Request, port: Arc<dyn Port>) -> Response {
        let Request { context, first, rules, recording, trace } = request;
        let attempt = Attempt::start(&self.host, port, context, recording, trace);
        let mut work = Work { plugins: &self.plugins, attempt, response: Response::default() };
        let stop = work.run(first, &rules).await.err();
        let trace = std::mem::take(&mut *work.attempt.trace.lock());
        let (log, time_used) = (work.attempt.take_log(), work.attempt.clock.used());
        Response { stop, log, trace, time_used, ..work.response }
    }
}

/// One request in progress.
struct Work<'a> {
    plugins: &'a Plugins,
    attempt: Arc<Attempt>,
    response: Response,
}

impl Work<'_> {
    async fn run(&mut self, first: First, rules: &[Rule]) -> Result<(), Stop> {
        let output = match first {
            First::Skill(skill) => self.skill(skill).await?,
            First::Bundle { skill, key, items } => {
                return Box::pin(self.bundle(skill, &key, &items)).await;
            }
            First::Baseline(rule) => return Box::pin(self.baseline(rule)).await,
            First::Output(output) => Some(output),
        };
        if let Some(output) = output {
            self.response.judged = Some(self.judge(output, rules).await?);
        }
        Ok(())
    }

    async fn call(&self, used: PluginUse, id: CallId) -> Result<(Arc<Component>, Arc<Call>), Stop> {
        let PluginUse { role, name, digest, permissions } = used;
        let loaded = self.plugins.load(role, &name).await.ok().filter(|it| it.digest == digest);
        let loaded =
            loaded.ok_or_else(|| Stop::bug(format!("the worker lacks the {role} `{name}`")))?;
        let grants = self.attempt.host.tree.grants(permissions);
        Ok((
            Arc::clone(&loaded.component),
            Call::new(&self.attempt, &loaded.plugin, grants, id).into(),
        ))
    }

    async fn skill(&mut self, skill: PluginUse) -> Result<Option<Output>, Stop> {
        let (component, call) = self.call(skill, CallId::Skill).await?;
        let result = component.run(&call, &self.attempt.context.inputs).await;
        self.response.notes.absorb(call.take_notes());
        let item = item(&call, result)?;
        let output = item.produced.text().map(|text| Output::of(text.to_owned()));
        self.response.items.push(item);
        Ok(output)
    }

    async fn bundle(
        &mut self,
        skill: PluginUse,
        key: &str,
        items: &[BundleItem],
    ) -> Result<(), Stop> {
        let (component, call) = self.call(skill, CallId::Bundle).await?;
        let items: Vec<_> = items.iter().map(|item| to_value(item).to_string()).collect();
        let results = component.run_bundle(&call, key, &items).await;
        self.response.notes.absorb(call.take_notes());
        let for_all = |fatal: Fatal| vec![Err(fatal.into()); items.len()];
        let results = match results {
            Ok(results) if results.len() == items.len() => results,
            Ok(results) => for_all(Fatal::Crash(format!(
                "gave {} outcomes for a bundle of {}",
                results.len(),
                items.len()
            ))),
            Err(fatal) => for_all(fatal),
        };
        let items = results.into_iter().map(|result| item(&call, result));
        self.response.items = items.collect::<Result<_, _>>()?;
        Ok(())
    }

    async fn baseline(&mut self, Rule { id, validator, config, .. }: Rule) -> Result<(), Stop> {
        let (component, call) = self.call(validator, CallId::Baseline(id)).await?;
        let captured = component.capture(&call, &config.to_string()).await;
        self.response.notes.absorb(call.take_notes());
        let produced = match captured {
            Ok(state) => Produced::Output(state),
            Err(fault) => Produced::Crashed(call.blame(fault)?),
        };
        self.response.items.push(Item { produced, concerns: Vec::new() });
        Ok(())
    }

    async fn judge(&mut self, mut output: Output, rules: &[Rule]) -> Result<Judged, Stop> {
        for (passed, rule) in rules.iter().enumerate() {
            let id = CallId::Validator(rule.id.clone());
            let (component, call) = self.call(rule.validator.clone(), id).await?;
            let verdict = component.check(&call, &output.text, &config_of(rule)).await;
            let rejection = apply(&call, verdict, &mut output);
            self.response.notes.absorb(call.take_notes());
            if let Some(rejection) = rejection? {
                return Ok(Judged { output, passed, rejection: Some(bounded(&call, rejection)) });
            }
        }
        Ok(Judged { output, passed: rules.len(), rejection: None })
    }
}

fn item(call: &Call, result: Result<Outcome, Fault>) -> Result<Item, Stop> {
    let produced = match result {
        Ok(Outcome::Done(output)) => Produced::Output(call.passed_on("the output", output)),
        Ok(Outcome::Blocked(reason)) => Produced::Blocked(call.message(reason)),
        Err(fault) => Produced::Crashed(call.blame(fault)?),
    };
    let Notes { concerns, .. } = call.take_notes();
    Ok(Item { produced, concerns })
}

/// A validator finds its baseline in its configuration.
fn config_of(rule: &Rule) -> String {
    let Some(baseline) = &rule.baseline else { return rule.config.to_string() };
    let mut config = rule.config.clone();
    config["baseline"] = read_json(baseline.as_bytes()).unwrap_or_default();
    config.to_string()
}

/// A pass may change `output`. Anything else is given back.
fn apply(
    call: &Call,
    verdict: Result<Verdict, Fault>,
    output: &mut Output,
) -> Result<Option<Rejection>, Stop> {
    let name = &call.plugin.name;
    Ok(Some(match verdict {
        Ok(Verdict::Pass(accepted)) => {
            let pass_on = |text| call.passed_on("the output", text);
            let (text, parsed) = (accepted.text.map(pass_on), accepted.parsed.map(pass_on));
            if let Some(Err(error)) = parsed.as_deref().map(serde_json::from_str::<Value>) {
                let error = format!("`{name}` gave invalid JSON as the parsed value: {error}");
                Rejection::new(FailureKind::ValidatorError, error)
            } else if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
                Rejection::empty_output()
            } else {
                output.parsed = parsed.or(output.parsed.take());
                output.text = text.unwrap_or_else(|| std::mem::take(&mut output.text));
                return Ok(None);
            }
        }
        Ok(Verdict::Fail(errors)) if errors.is_empty() => {
            Rejection::new(FailureKind::Validation, format!("`{name}` rejected the output"))
        }
        Ok(Verdict::Fail(errors)) => Rejection { kind: FailureKind::Validation, errors },
        Ok(Verdict::Blocked(reason)) => Rejection::new(FailureKind::Blocked, reason),
        Err(fault) => Rejection::new(FailureKind::ValidatorError, call.blame(fault)?),
    }))
}

fn bounded(call: &Call, Rejection { kind, errors }: Rejection) -> Rejection {
    let left_out = errors.len().saturating_sub(MAX_ERRORS);
    let more = (left_out > 0).then(|| format!("and {left_out} more"));
    let kept = errors.into_iter().take(MAX_ERRORS).map(|error| call.message(error));
    Rejection { kind, errors: kept.chain(more).collect() }
}
