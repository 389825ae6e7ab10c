//! Turning an attempt of an earlier run into a case.

mod effects;
mod settings;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::expect::as_output;
use super::{FOLDER, Fields, PROJECT_ROOT, WORKSPACE, subject};
use crate::authoring::Draft;
use crate::history::{History, PastAttempt, PastInstance};
use crate::ids::{CallId, RuleId};
use crate::journal::{AttemptEnded, Portable, Stored};
use crate::plugin::Role;
use crate::report::{Decision, FailureKind, Verdict};
use crate::{text, yaml};

/// Which attempt, and which of the plugin's names.
pub struct Pick<'a> {
    pub run: &'a Path,
    /// For example `map[3]`, or `parent/child`.
    pub task: &'a str,
    /// From 1. By default the last that failed, else the last.
    pub attempt: Option<usize>,
    pub role: Option<Role>,
    pub name: Option<&'a str>,
}

/// One attempt, being read.
struct Recording<'a> {
    history: &'a History,
    instance: &'a PastInstance,
    attempt: &'a PastAttempt,
    ended: &'a AttemptEnded,
    /// Those before it.
    earlier: Vec<&'a AttemptEnded>,
    portable: Portable,
    /// What the case cannot reproduce.
    gaps: Vec<String>,
}

/// Writes the case to a new file. Gives that, and what the case lacks of the attempt.
pub fn record(draft: &Draft, pick: &Pick<'_>) -> anyhow::Result<(PathBuf, Vec<String>)> {
    let history = History::load(pick.run)?;
    let mut recording = Recording::find(&history, pick)?;
    let (role, name) = recording.subject(draft, pick)?;

    let number = recording.earlier.len() + 1;
    let title = format!("{} of {}, attempt {number}", pick.task, history.started.plan_name);
    let mut case = json!({ "name": title });
    if draft.manifest.entries().count() > 1 {
        (case["plugin"], case["role"]) = (name.as_str().into(), role.name().into());
    }
    recording.describe(role, &name, &mut case)?;
    case.as_object_mut().into_iter().for_each(drop_empty);
    let path = save(&draft.folder.join(FOLDER), pick.task, &case)?;
    Ok((path, recording.gaps))
}

impl<'a> Recording<'a> {
    fn find(history: &'a History, pick: &Pick<'_>) -> anyhow::Result<Self> {
        let instance = find_instance(history, pick.task)?;
        let attempts: Vec<_> = instance.finished_attempts().collect();
        ensure!(!attempts.is_empty(), "no attempt of `{}` ended in this run", pick.task);
        let last_failed = attempts.iter().rposition(|(_, ended)| ended.report.failure.is_some());
        let number = pick.attempt.or(last_failed.map(|index| index + 1)).unwrap_or(attempts.len());
        let &(attempt, ended) = attempts.get(number.wrapping_sub(1)).with_context(|| {
            format!(
                "`{}` has {}, so no number {number}",
                pick.task,
                text::count(attempts.len(), "attempt")
            )
        })?;
        Ok(Self {
            history,
            instance,
            attempt,
            ended,
            earlier: attempts[..number - 1].iter().map(|(_, ended)| *ended).collect(),
            portable: Portable::new(Path::new(PROJECT_ROOT), Path::new(WORKSPACE)),
            gaps: Vec::new(),
        })
    }

    /// Unless the user says, a plugin that took part comes before one that did not.
    fn subject(&self, draft: &Draft, pick: &Pick<'_>) -> anyhow::Result<(Role, String)> {
        let taking_part = draft.manifest.entries().filter(|(role, name, _)| self.used(*role, name));
        subject(taking_part, pick.role, pick.name)
            .or_else(|_| subject(draft.manifest.entries(), pick.role, pick.name))
            .context("pass --name or --role to say which the case tests")
    }

    fn used(&self, role: Role, name: &str) -> bool {
        self.instance.started.plugins.contains_key(&format!("{role}/{name}"))
    }

    fn load(&self, stored: &Stored) -> anyhow::Result<Value> {
        Ok(self.portable.decode(self.history.blobs.load(stored)?))
    }

    fn output(&self) -> anyhow::Result<Option<Value>> {
        self.ended.output.as_ref().map(|output| self.load(output)).transpose()
    }

    fn describe(&mut self, role: Role, name: &str, case: &mut Value) -> anyhow::Result<()> {
        let inputs = self.instance.started.inputs.iter().flatten();
        let inputs = inputs.map(|(key, input)| Ok((key.clone(), self.load(input)?)));
        case["inputs"] = inputs.collect::<anyhow::Result<Fields>>()?.into();
        let (call, expect) = match role {
            Role::Skill => (CallId::Skill, self.as_skill(name)?),
            Role::Validator => {
                let rule = RuleId { validator: name.to_owned(), occurrence: 0 };
                (CallId::Validator(rule), self.as_validator(name, case)?)
            }
            Role::Policy => (CallId::Policy(None), self.as_policy(name, case)?),
            Role::Helper => {
                bail!("a run does not record what a helper was given; write its case by hand")
            }
        };
        let next = self.earlier.last().and_then(|ended| ended.next.as_ref());
        let mut context = json!({
            "task_id": self.history.name(self.instance).to_string(),
            "attempt": self.earlier.len() + 1,
            "tier": self.attempt.started.tier,
            "feedback": next.map(|next| self.load(next)).transpose()?.unwrap_or_default()["feedback"],
        });
        if role == Role::Skill {
            context["expected_schemas"] =
                self.rules()?.into_iter().map(|rule| json!(rule)).collect();
        }
        context.as_object_mut().into_iter().for_each(drop_empty);
        case["context"] = context;
        (case["files"], case["effects"]) = self.effects(&call)?;
        case["expect"] = expect;
        Ok(())
    }

    /// A crash is nothing to expect, so that case waits for `--update`.
    fn as_skill(&mut self, name: &str) -> anyhow::Result<Value> {
        ensure!(
            self.used(Role::Skill, name),
            "the task's skill is not `{name}`; name a task that ran it"
        );
        if self.attempt.bundled.is_some() {
            self.gaps.push("it ran in a bundle, whose files and effects are left out".to_owned());
        }
        let report = &self.ended.report;
        Ok(match (self.output()?, report.failure) {
            (Some(Value::String(output)), _) => json!({ "output": as_output(&output) }),
            (_, Some(FailureKind::Blocked)) => json!({ "blocked": report.errors.concat() }),
            _ => Value::Null,
        })
    }

    /// An output that the validator has never judged is taken to be one that it should reject.
    fn as_validator(&mut self, name: &str, case: &mut Value) -> anyhow::Result<Value> {
        case["output"] =
            self.output()?.context("that attempt gave no output; choose another with --attempt")?;
        let rule = self.rules()?.into_iter().find(|(validator, _)| validator == name);
        case["config"] = rule.map(|(_, config)| config).unwrap_or_default();
        if let Some((_, baseline)) =
            self.instance.baselines.iter().rfind(|(_, it)| it.rule.0 == name)
        {
            case["config"]["baseline"] = self.load(&baseline.value)?;
        }
        let report = &self.ended.report;
        Ok(match (report.validation.iter().find(|it| it.schema == name), report.failure) {
            (Some(judged), _) if judged.result == Verdict::Pass => json!({ "verdict": "pass" }),
            (Some(_), Some(FailureKind::Blocked)) => json!({ "verdict": "blocked" }),
            (Some(_), Some(FailureKind::ValidatorError)) => Value::Null,
            _ => json!({ "verdict": "fail" }),
        })
    }

    fn as_policy(&mut self, name: &str, case: &mut Value) -> anyhow::Result<Value> {
        let report = &self.ended.report;
        let kind =
            report.failure.context("that attempt did not fail; choose another with --attempt")?;
        let rejection = report.validation.iter().rfind(|it| it.result == Verdict::Fail);
        let mut plugins = self.instance.started.plugins.keys();
        let skill = plugins.find_map(|key| key.strip_prefix("skill/"));
        let retries = self.earlier.iter().filter(|it| it.report.decision == Some(Decision::Retry));
        let retries_used = retries.count();
        let (config, retries_allowed) = self.handling(name)?;
        case["config"] = config;
        case["failure"] = json!({
            "kind": kind,
            "source": rejection.map(|it| it.schema.as_str()).or(skill),
            "errors": rejection.map_or(&report.errors, |it| &it.errors),
            "retries_used": retries_used,
            "retries_allowed": retries_allowed,
            "output": self.output()?,
            "denials": report.notes.denials,
        });
        case["failure"].as_object_mut().into_iter().for_each(drop_empty);
        let decision =
            report.decision.filter(|&it| it != Decision::RunAgain && self.used(Role::Policy, name));
        Ok(decision.map(|decision| json!({ "decision": decision })).unwrap_or_default())
    }
}

/// `label` may name a child task after its ancestors.
fn find_instance<'a>(history: &'a History, label: &str) -> anyhow::Result<&'a PastInstance> {
    let (mut among, mut found): (Vec<_>, _) = (history.instances(None).collect(), None);
    for part in label.split('/') {
        let labels: Vec<_> = among.iter().map(|past| history.name(past).to_string()).collect();
        let position = labels.iter().rposition(|label| label == part).with_context(|| {
            let advice = text::suggest(part, labels.iter().map(String::as_str));
            format!("no task `{part}` began in this run; {advice}")
        })?;
        found = Some(among[position]);
        among = history.footprint(among[position]).children;
    }
    found.context("name a task")
}

fn drop_empty(fields: &mut Fields) {
    fields.retain(|_, value| ![Value::Null, json!({}), json!([])].contains(value));
}

/// Never replaces a file.
fn save(folder: &Path, task: &str, case: &Value) -> anyhow::Result<PathBuf> {
    let words: Vec<_> = task
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|it| !it.is_empty())
        .collect();
    let unwritable = || format!("cannot write to {}", folder.display());
    fs::create_dir_all(folder).with_context(unwritable)?;
    let mut number = 1;
    loop {
        let suffix = if number == 1 { String::new() } else { format!(".{number}") };
        let path = folder.join(format!("from-{}{suffix}.yaml", words.join("-")));
        match fs::File::create_new(&path).and_then(|file| yaml::write(file, &[case])) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            written => return written.map(|()| path).with_context(unwritable),
        }
    }
}
