//! Calling a component, each time in a fresh instance.

use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::Context;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};

pub use super::bindings::exports::planbox::plugin::policy::{Decision, Failure};
pub use super::bindings::exports::planbox::plugin::validator::Verdict;
pub use super::bindings::planbox::plugin::types::Outcome;
use super::bindings::planbox::plugin::types::Problem;
use super::link::Linkers;
use super::pool::Pool;
use super::store::{self, State};
use super::wasi;
use crate::capability::{self, Call, Fatal, Fault};
use crate::plugin::Role;

type Answer<T> = Result<T, Problem>;

/// A compiled and linked component.
pub struct Component {
    exports: Exports,
    pooled: Option<(Arc<Pool>, Exports)>,
}

/// Each is optional, so more can be added later.
struct Exports {
    linked: InstancePre<State>,
    uses_wasi: bool,
    run: Option<Export<Answer<Outcome>>>,
    run_bundle: Option<Export<Vec<Answer<Outcome>>>>,
    check: Option<Export<Answer<Verdict>>>,
    capture: Option<Export<Answer<String>>>,
    decide: Option<Export<Answer<Decision>>>,
    apply: Option<Export<Answer<String>>>,
}

struct Export<R>(ComponentExportIndex, PhantomData<fn() -> R>);

impl<R: Lift> Export<R> {
    /// Linking compares only names, so this compares the types as well.
    fn find<P: ComponentNamedList + Lower>(
        linked: &InstancePre<State>,
        interface: &str,
        function: &str,
    ) -> anyhow::Result<Option<Self>> {
        let name = format!("planbox:plugin/{interface}@1.0.0");
        let Some(interface) = linked.component().get_export_index(None, &name) else {
            return Ok(None);
        };
        let mismatch =
            || format!("its `{name}` is not planbox's; build it against this planbox's WIT");
        let Some((ComponentItem::ComponentFunc(signature), index)) =
            linked.component().get_export(Some(&interface), function)
        else {
            anyhow::bail!(mismatch());
        };
        signature
            .typecheck::<P, (R,)>(&linked.instance_type())
            .map_err(anyhow::Error::from)
            .with_context(mismatch)?;
        Ok(Some(Self(index, PhantomData)))
    }
}

impl Exports {
    fn new(component: &wasmtime::component::Component, linkers: &Linkers) -> anyhow::Result<Self> {
        let (linked, uses_wasi) = linkers.link(component)?;
        Ok(Self {
            run: Export::find::<(&str,)>(&linked, "skill", "run")?,
            run_bundle: Export::find::<(&str, &[String])>(&linked, "bundle", "run-bundle")?,
            check: Export::find::<(&str, &str)>(&linked, "validator", "check")?,
            capture: Export::find::<(&str,)>(&linked, "baseline", "capture")?,
            decide: Export::find::<(&Failure, &str)>(&linked, "policy", "decide")?,
            apply: Export::find::<(&str, Option<&str>)>(&linked, "helper", "apply")?,
            linked,
            uses_wasi,
        })
    }
}

impl Component {
    pub(super) fn new(
        component: &wasmtime::component::Component,
        linkers: &Linkers,
        pooled: Option<(&Arc<Pool>, wasmtime::component::Component)>,
    ) -> anyhow::Result<Self> {
        let exports = Exports::new(component, linkers)?;
        let pooled = pooled.map(|(pool, component)| {
            Exports::new(&component, &pool.linkers).map(|exports| (Arc::clone(pool), exports))
        });
        Ok(Self { exports, pooled: pooled.transpose()? })
    }

    pub fn serves(&self, role: Role) -> bool {
        match role {
            Role::Skill => self.exports.run.is_some(),
            Role::Validator => self.exports.check.is_some(),
            Role::Policy => self.exports.decide.is_some(),
            Role::Helper => self.exports.apply.is_some(),
        }
    }

    pub fn runs_bundles(&self) -> bool {
        self.exports.run_bundle.is_some()
    }

    pub fn captures_baseline(&self) -> bool {
        self.exports.capture.is_some()
    }

    pub async fn run(&self, call: &Arc<Call>, inputs: &str) -> Result<Outcome, Fault> {
        outcome(call, self.invoke(|it| &it.run, call, (inputs,)).await?)
    }

    pub async fn run_bundle(
        &self,
        call: &Arc<Call>,
        key: &str,
        items: &[String],
    ) -> Result<Vec<Result<Outcome, Fault>>, Fatal> {
        Ok(self
            .invoke(|it| &it.run_bundle, call, (key, items))
            .await?
            .into_iter()
            .map(|answer| outcome(call, answer))
            .collect())
    }

    pub async fn check(
        &self,
        call: &Arc<Call>,
        output: &str,
        config: &str,
    ) -> Result<Verdict, Fault> {
        let mut verdict =
            answered(call, self.invoke(|it| &it.check, call, (output, config)).await?)?;
        let last_error = match &mut verdict {
            Verdict::Pass(accepted) => {
                let mut texts = accepted.text.iter().chain(&accepted.parsed);
                texts.try_for_each(|text| within_limit(call, text))?;
                None
            }
            Verdict::Fail(errors) => errors.last_mut(),
            Verdict::Blocked(reason) => Some(reason),
        };
        if let Some(error) = last_error {
            *error = call.with_likely_grants(std::mem::take(error));
        }
        Ok(verdict)
    }

    pub async fn capture(&self, call: &Arc<Call>, config: &str) -> Result<String, Fault> {
        let state = answered(call, self.invoke(|it| &it.capture, call, (config,)).await?)?;
        within_limit(call, &state).map(|()| state)
    }

    pub async fn decide(
        &self,
        call: &Arc<Call>,
        failure: &Failure,
        config: &str,
    ) -> Result<Decision, Fault> {
        answered(call, self.invoke(|it| &it.decide, call, (failure, config)).await?)
    }

    pub async fn apply(
        &self,
        call: &Arc<Call>,
        value: &str,
        argument: Option<&str>,
    ) -> Result<String, Fault> {
        let result = answered(call, self.invoke(|it| &it.apply, call, (value, argument)).await?)?;
        within_limit(call, &result).map(|()| result)
    }

    async fn invoke<P, R>(
        &self,
        export: fn(&Exports) -> &Option<Export<R>>,
        call: &Arc<Call>,
        parameters: P,
    ) -> Result<R, Fatal>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let seated =
            self.pooled.as_ref().and_then(|(pool, it)| Some((it, Some(pool.free_seat()?))));
        let (exports, _seat) = seated.unwrap_or((&self.exports, None));
        let export = export(exports)
            .as_ref()
            .ok_or_else(|| Fatal::Crash("does not export this function".to_owned()))?;
        let wasi =
            if exports.uses_wasi { Some(Box::pin(wasi::context(call)).await?) } else { None };
        let mut store = store::new(exports.linked.engine(), call, wasi);
        let guest = async {
            let instance = exports.linked.instantiate_async(&mut store).await?;
            let function = instance.get_typed_func::<P, (R,)>(&mut store, export.0)?;
            function.call_async(&mut store, parameters).await
        };
        let result = store::supervise(call, guest).await;
        let ended = Box::pin(call.end_processes()).await;
        call.finish(result.and_then(|(result,)| ended.map(|()| result)))
    }
}

fn outcome(call: &Call, answer: Answer<Outcome>) -> Result<Outcome, Fault> {
    let outcome = answered(call, answer)?;
    let (Outcome::Done(text) | Outcome::Blocked(text)) = &outcome;
    within_limit(call, text)?;
    Ok(match outcome {
        Outcome::Blocked(reason) => Outcome::Blocked(call.with_likely_grants(reason)),
        done => done,
    })
}

fn within_limit(call: &Call, text: &str) -> Result<(), Fault> {
    let limit = call.limits().output_size;
    if text.len() as u64 > limit.0 {
        return Err(Fatal::limit(format_args!("returned more than {limit}"), "output_size").into());
    }
    Ok(())
}

fn answered<T>(call: &Call, answer: Answer<T>) -> Result<T, Fault> {
    answer.map_err(|Problem { code, message }| {
        capability::Problem::new(code.as_str().into(), call.with_likely_grants(message)).into()
    })
}
