//! One instance, from its inputs to its ending.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::attempt::Current;
use super::expand::{Expansion, Item};
use super::recover::into_text;
use super::resolve::{Resolver, Unresolved};
use super::unit::Unit;
use super::watch;
use crate::capability::{Identity, Services};
use crate::digest::Digest;
use crate::event::Event;
use crate::halt::Stop;
use crate::plan::Output;
use crate::workspace::Written;
use crate::workspace::history::PastAttempt;
use crate::workspace::journal::{Entry, InstanceEnded, InstanceStarted, Line, NextAttempt, Stored};
use crate::workspace::report::{self, InstanceReport, Status};

pub struct Instance<'a> {
    pub(super) unit: &'a Unit,
    pub(super) expansion: &'a Expansion,
    item: &'a Item,
    pub(super) index: Option<usize>,
    pub(super) identity: Arc<Identity>,
    /// Or why it has none.
    pub(super) resolved: Result<Resolved, String>,
    /// What changes for the next attempt.
    pub(super) next: NextAttempt,
    /// The attempt that an earlier launch left unfinished.
    pub(super) interrupted: Option<&'a PastAttempt>,
    pub(super) current: Option<Current>,
    pub(super) has_baselines: bool,
    /// For the report of its next attempt.
    pub(super) concerns: Vec<String>,
    pub(super) ended: Ended,
}

/// An instance's inputs and its plugins' configuration, with refs resolved.
#[derive(Default)]
pub struct Resolved {
    /// JSON.
    pub inputs: Arc<String>,
    /// About the inputs, for each attempt's report.
    pub concerns: Vec<String>,
    /// Of each rule's validator.
    pub validators: Vec<Value>,
    /// Of the task's policy, then of each rule's.
    pub policies: Vec<Value>,
    /// The entries of `reuse: {files}`.
    pub watched: Vec<String>,
}

/// What is kept of an instance.
#[derive(Default)]
pub struct Ended {
    pub line: Option<Line>,
    pub report: InstanceReport,
    pub output: Option<Arc<Output>>,
    pub files: Option<Box<[Written; 2]>>,
    pub aborts: bool,
    pub may_have_changed_things: bool,
    /// Why it is still pending.
    pub stop: Option<Stop>,
}

/// An output that has passed.
pub struct Passed {
    pub text: String,
    pub parsed: Option<Value>,
}

impl<'a> Instance<'a> {
    pub fn new(unit: &'a Unit, expansion: &'a Expansion, position: usize) -> Self {
        let item = &expansion.items[position];
        let index = item.value.as_ref().map(|_| position);
        Self {
            unit,
            expansion,
            item,
            index,
            identity: Arc::new(unit.stage.identity(unit.task, index, &item.key)),
            resolved: expansion.unresolved.clone().map_or(Ok(Resolved::default()), Err),
            next: NextAttempt::default(),
            interrupted: None,
            current: None,
            has_baselines: false,
            concerns: Vec::new(),
            ended: Ended::default(),
        }
    }

    pub(super) fn services(&self) -> &'a Arc<Services> {
        self.unit.stage.services()
    }

    pub fn has_ended(&self) -> bool {
        self.ended.report.status != Status::Pending
    }

    /// Of the next attempt.
    pub fn tier(&self) -> &str {
        self.next.tier.as_deref().unwrap_or(&self.unit.cast().tier)
    }

    /// Resolves the inputs, and takes over whatever an earlier launch or run did with the same.
    pub async fn open(&mut self) -> Result<(), Stop> {
        if let Some(line) = self.item.carried {
            return self.carry_over(line);
        }
        let mut inputs = None;
        if self.resolved.is_ok() {
            match self.resolve().await {
                Ok((value, resolved)) => (inputs, self.resolved) = (Some(value), Ok(resolved)),
                Err(Unresolved::Ref(why)) => self.resolved = Err(why),
                Err(Unresolved::Stop(stop)) => return Err(stop),
            }
        }
        let mut started = self.describe(inputs);
        self.ended.report.started_at = Some(started.at);
        if !self.recover(&mut started).await? {
            self.ended.line = Some(self.services().record(&Entry::Instance(started))?);
        }
        Ok(())
    }

    async fn resolve(&self) -> Result<(IndexMap<String, Stored>, Resolved), Unresolved> {
        let task = self.unit.task();
        let resolver =
            Resolver { unit: self.unit, identity: &self.identity, item: Some(self.item) };
        let inputs = resolver.inputs(&self.expansion.shared_inputs).await?;
        let mut resolved =
            Resolved { inputs: inputs.json, concerns: inputs.concerns, ..Resolved::default() };
        for rule in &task.rules {
            resolved.validators.push(resolver.template(&rule.validator.config).await?);
        }
        for policy in task.policies() {
            resolved.policies.push(resolver.template(&policy.config).await?);
        }
        if let Some(globs) = &task.watched {
            resolved.watched = watch::entries(&resolver.template(globs).await?);
            self.unit.stage.run.watches.lock().extend(resolved.watched.iter().cloned());
        }
        Ok((inputs.stored, resolved))
    }

    /// All that makes this instance the same as an earlier one, or not.
    fn describe(&self, inputs: Option<IndexMap<String, Stored>>) -> InstanceStarted {
        let (services, task, cast) = (self.services(), self.unit.task(), self.unit.cast());
        let resolved = self.resolved.as_ref().ok();
        let validators: Vec<_> =
            task.rules.iter().map(|rule| &rule.validator.plugin.name).collect();
        let policies: Vec<_> = task.policies().map(|policy| &policy.plugin.name).collect();
        let digest = |value| Digest::of(services.portable.fingerprint(value));
        let watches = resolved.iter().flat_map(|it| &it.watched);
        InstanceStarted {
            scope: self.unit.stage.scope(),
            key: self.item.key.clone(),
            task: task.id.clone(),
            index: self.index,
            at: report::now(),
            plugins: Arc::clone(&cast.versions),
            settings: digest(json!([validators, resolved.map(|it| &it.validators), cast.tier])),
            handling: digest(json!([policies, resolved.map(|it| &it.policies), task.retries])),
            watched: None,
            watches: watches
                .map(|it| into_text(services.portable.encode(it.as_str().into())))
                .collect(),
            inputs,
            reused_from: None,
        }
    }

    /// Writes the outputs, and only then journals that the instance has completed.
    pub(super) fn complete(&mut self, passed: Passed) -> Result<(), Stop> {
        let services = self.services();
        let parsed = passed.parsed.clone().map(|parsed| services.store(parsed)).transpose()?;
        let output = Some(services.store(passed.text.as_str().into())?);
        self.place_outputs(passed)?;
        self.record_ending(InstanceEnded { output, parsed, ..self.ending(Status::Completed, None) })
    }

    pub(super) fn fail(
        &mut self,
        status: Status,
        reason: String,
        aborts: bool,
    ) -> Result<(), Stop> {
        self.record_ending(self.ending(status, Some(self.services().presentable(reason))))?;
        self.ended.aborts = aborts;
        if aborts {
            self.unit.stage.abort.cancel();
        }
        Ok(())
    }

    pub(super) fn place_outputs(&mut self, Passed { text, parsed }: Passed) -> Result<(), Stop> {
        let (services, output) = (self.services(), Output::bind(&text, parsed));
        let artefact = self.unit.stage.artefact(self.unit.task, self.index);
        let files = services.workspace.write_outputs(
            artefact.clone(),
            &text,
            &self.identity.folder,
            output.value(),
        );
        self.ended.files = Some(services.stored(files)?.into());
        self.ended.output = Some(output.into());
        self.ended.report.artefact_path = Some(artefact);
        Ok(())
    }

    pub(super) fn ending(&self, status: Status, reason: Option<String>) -> InstanceEnded {
        InstanceEnded {
            instance: self.ended.line.unwrap_or_default(),
            at: report::now(),
            status,
            reason,
            output: None,
            parsed: None,
            files: None,
        }
    }

    pub(super) fn record_ending(&mut self, ending: InstanceEnded) -> Result<(), Stop> {
        let (at, status, reason) = (ending.at, ending.status, ending.reason.clone());
        self.services()
            .record(&Entry::InstanceEnded(InstanceEnded { files: self.file_paths(), ..ending }))?;
        self.services().flush()?;
        self.ended.report = InstanceReport {
            finished_at: Some(at),
            status,
            reason,
            ..std::mem::take(&mut self.ended.report)
        };
        Ok(())
    }

    pub(super) fn file_paths(&self) -> Option<[PathBuf; 2]> {
        self.ended.files.as_ref().map(|files| files.each_ref().map(|file| file.path.clone()))
    }

    pub(super) fn place_log(&self, attempt: usize, log: &str) -> Result<PathBuf, Stop> {
        let (services, path) =
            (self.services(), self.identity.folder.join(format!("attempt-{attempt}.log")));
        Ok(services.stored(services.workspace.place(path, log.as_bytes()))?.path)
    }

    /// A tier stays until a policy changes it again.
    pub(super) fn prepare_next(&mut self, changes: NextAttempt) {
        self.next = NextAttempt { tier: changes.tier.or(self.next.tier.take()), ..changes };
    }

    /// `stop` is why the unit ended early, if it did.
    pub fn into_ended(mut self, stop: Option<Stop>) -> Ended {
        if !self.has_ended() {
            self.ended.report.attempts.extend(self.current.take().map(Current::into_report));
            self.ended.report.reason =
                (stop == Some(Stop::Unanswered)).then(|| "it waits for an answer".to_owned());
            self.ended.report.artefact_path = None;
            return Ended { stop, output: None, files: None, ..self.ended };
        }
        let (services, stage) = (self.services(), &self.unit.stage);
        services.audience.observe(Event::InstanceEnded {
            task: stage.label(&self.unit.task().id),
            instance: self.identity.label.clone(),
            status: self.ended.report.status,
            reason: self.ended.report.reason.clone(),
        });
        self.ended.report.attempts.shrink_to_fit();
        self.ended
    }
}
