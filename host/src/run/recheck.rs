//! The rules that run again when an instance's changes have been merged with others.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::job::Job;
use super::port::RunPort;
use super::prepare::Prepared;
use super::workers;
use super::workplace::Workplace;
use crate::attempt::{First, Output, Request, Rule};
use crate::capability::{Context, Trace};
use crate::check::{Allowed, Granted, Inheritance};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::history::{History, PastInstance};
use crate::ids::{InstancePath, RuleId};
use crate::journal::{ChildRule, Entry, Line, Stored};
use crate::json::to_value;
use crate::landing::Recheck;
use crate::plugin::Role;
use crate::recover::recording::Recorded;
use crate::report::{Notes, Validation, Verdict};

/// Those of one instance, and of the child tasks that completed in its copy.
pub struct Rechecks {
    pub list: Vec<Box<dyn Recheck>>,
    /// What they note as they run.
    pub notes: Arc<Mutex<Notes>>,
}

/// A rule that a child task has passed. It names no grant, since anyone can write a journal.
#[derive(Serialize, Deserialize)]
struct Passed {
    instance: String,
    id: RuleId,
    config: Value,
    baseline: Option<String>,
    inputs: Arc<String>,
    output: String,
    /// It only narrows.
    allowed: Allowed,
    /// The outermost skill that it ran within, if any.
    within: Option<String>,
}

struct Pending {
    job: Arc<Job>,
    workplace: Arc<Workplace>,
    /// The line of the instance that waits to land.
    instance: Line,
    /// The instance that has passed it.
    name: String,
    context: Context,
    rule: Rule,
    output: String,
    key: Digest,
    notes: Arc<Mutex<Notes>>,
}

impl Rechecks {
    /// For an instance whose `output` got these verdicts.
    pub async fn of(
        job: &Arc<Job>,
        instance: Line,
        context: &Context,
        prepared: &Prepared,
        (verdicts, output): (&[Validation], &Output),
    ) -> Result<Self, Stop> {
        let (workplace, project) = (job.workplace(), &job.run().project);
        let mut all = Vec::from_iter(
            passed(job, &context.instance, prepared, verdicts, output)
                .map(|(rule, passed)| (prepared.narrow(&job.plugins().validators[rule]), passed)),
        );
        // A plugin's child task gets no more than that plugin has.
        let caller = |Passed { within, .. }: &Passed| {
            let mut skills = job.plugins().skills().into_iter();
            let named = || skills.find(|skill| Some(&skill.plugin.name) == within.as_ref());
            let inherited = |skill| Inheritance {
                grants: prepared.narrow(skill).grants,
                tier: context.tier.clone(),
                has_instructions: false,
                label: None,
            };
            job.plugins()
                .skill
                .as_ref()
                .or_else(named)
                .map(inherited)
                .or(job.plan.inheritance().cloned())
        };
        for recorded in child_rules(&workplace) {
            let passed = serde_json::from_value::<Passed>(workplace.host.portable.decode(recorded));
            let passed = job.run().record.or_pause(passed.map_err(Into::into))?;
            let plugin = project.plugins.load(Role::Validator, &passed.id.validator).await;
            let plugin = plugin.map_err(|error| {
                Stop::pause(
                    crate::halt::PauseReason::CannotLand,
                    format!("a recheck cannot run: {error}"),
                )
            })?;
            all.push((
                Granted::new(plugin, project, caller(&passed).as_ref()).within(&passed.allowed),
                passed,
            ));
        }

        let notes = Arc::<Mutex<Notes>>::default();
        let pending = |(validator, passed): (Granted, Passed)| -> Box<dyn Recheck> {
            let Passed { instance: name, id, config, baseline, inputs, output, .. } = passed;
            let once_if = validator.plugin.entry.recheck_once_if.as_ref();
            let only_files = once_if
                .is_some_and(|values| values.iter().all(|(key, value)| config[key] == *value));
            let seen = (!only_files).then_some((&output, &baseline, &inputs));
            let key = to_value((validator.plugin.digest, &id.validator, &config, seen));
            Box::new(Pending {
                job: Arc::clone(job),
                workplace: Arc::clone(&workplace),
                instance,
                name,
                context: Context { is_recheck: true, inputs, ..context.clone() },
                key: Digest::of(workplace.host.portable.fingerprint(key)),
                rule: Rule { id, validator: validator.for_request(), config, baseline },
                output,
                notes: Arc::clone(&notes),
            })
        };
        Ok(Self { list: all.into_iter().map(pending).collect(), notes })
    }
}

#[async_trait]
impl Recheck for Pending {
    fn key(&self) -> Digest {
        self.key
    }

    async fn run(&self) -> Result<Vec<String>, Stop> {
        let record = &self.job.run().record;
        let line = record.append(&Entry::Recheck { instance: self.instance })?;
        let context = Arc::new(Context { seed: Digest::random(), ..self.context.clone() });
        let (port, recording) = RunPort::open(&self.job, &context, line, Recorded::default());
        let (first, scratch) =
            (First::Output(Output::of(self.output.clone())), context.scratch_folder());
        let request = Request {
            context,
            first,
            rules: vec![self.rule.clone()],
            recording,
            trace: Trace::default(),
        };
        let response =
            self.job.with_slot(workers::execute(&self.job, &self.workplace, request, port)).await;
        record.workspace.remove_scratch(&scratch);
        self.notes.lock().absorb(response.notes);
        response.stop.map_or(Ok(()), Err)?;

        let judged = response.judged.ok_or_else(|| Stop::bug("a recheck gave no verdict"))?;
        let (validator, name) = (&self.rule.id.validator, &self.name);
        let failed = format!(
            "`{validator}` passed {name} alone, but fails it together with what has changed meanwhile"
        );
        Ok(judged
            .rejection
            .map(|rejection| [vec![failed], rejection.errors].concat())
            .unwrap_or_default())
    }
}

/// For an instance that has completed within the copy of one of its callers, whose rechecks its
/// own now join.
pub fn hand_to_caller(
    job: &Job,
    path: &InstancePath,
    prepared: &Prepared,
    verdicts: &[Validation],
    output: &Output,
) -> Result<(), Stop> {
    let (record, Some(owner)) = (&job.run().record, &job.plan.workplace().owner) else {
        return Ok(());
    };
    for child in for_caller(job, path, prepared, verdicts, output)? {
        owner.child_rules.lock().push(record.or_pause(record.journal.blobs.load(&child.rule))?);
        record.append(&Entry::ChildRule(child))?;
    }
    Ok(())
}

/// The lines that [`hand_to_caller`] writes.
pub fn for_caller(
    job: &Job,
    path: &InstancePath,
    prepared: &Prepared,
    verdicts: &[Validation],
    output: &Output,
) -> Result<Vec<ChildRule>, Stop> {
    let (record, Some(owner)) = (&job.run().record, &job.plan.workplace().owner) else {
        return Ok(Vec::new());
    };
    let own = passed(job, path, prepared, verdicts, output)
        .map(|(_, it)| record.portable.encode(to_value(it)));
    let childrens = job.copy.lock().as_deref().map(child_rules).unwrap_or_default();
    let line = |rule| {
        Ok(ChildRule {
            instance: owner.instance,
            rule: record.or_pause(record.journal.blobs.keep(Stored::of(rule)))?,
        })
    };
    own.chain(childrens).map(line).collect()
}

pub fn recorded_child_rules(
    job: &Job,
    history: &History,
    past: &PastInstance,
) -> Result<Vec<Value>, Stop> {
    let rules = past.isolation.iter().flat_map(|isolation| &isolation.child_rules);
    rules.map(|rule| job.run().record.or_pause(history.blobs.load(rule))).collect()
}

fn child_rules(workplace: &Workplace) -> Vec<Value> {
    workplace.owner.as_ref().map(|owner| owner.child_rules.lock().clone()).unwrap_or_default()
}

/// The rules that are rechecked, each with its position. One that was waived is not.
fn passed(
    job: &Job,
    path: &InstancePath,
    prepared: &Prepared,
    verdicts: &[Validation],
    output: &Output,
) -> impl Iterator<Item = (usize, Passed)> {
    let judged =
        prepared.rules.iter().zip(verdicts).enumerate().filter(|(position, (_, verdict))| {
            let by_default = job.plugins().validators[*position].plugin.entry.recheck;
            verdict.result == Verdict::Pass
                && job.task().rules[*position].recheck.unwrap_or(by_default)
        });
    let skills = job.plan.callers().filter_map(|caller| caller.job.plugins().skill.as_ref());
    let within = skills.last().map(|skill| &skill.plugin.name);
    judged.map(move |(position, (rule, _))| {
        let passed = Passed {
            instance: path.to_string(),
            id: rule.id.clone(),
            config: rule.config.clone(),
            baseline: rule.baseline.clone(),
            inputs: Arc::clone(&prepared.inputs),
            output: output.text.clone(),
            allowed: [&job.plugins().allowed[..], &prepared.allowed].concat(),
            within: within.cloned(),
        };
        (position, passed)
    })
}
