//! A recorded task's configuration. The journal has only its digest, so it comes from the plan.

use serde_json::Value;

use super::{Fields, PROJECT_ROOT, Recording, WORKSPACE};
use crate::check::sub_plans;
use crate::json::into_text;
use crate::plan::{Operand, Output, Part, Plan, Ref, Root, Settings, Task, Template};

impl Recording<'_> {
    /// Each validator's name and configuration.
    pub(super) fn rules(&mut self) -> anyhow::Result<Vec<(String, Value)>> {
        self.with_task(|task, fill| {
            let validators = task.rules.iter().map(|rule| &rule.validator);
            validators.map(|it| (it.plugin.name.clone(), fill.template(&it.config))).collect()
        })
    }

    /// A policy's configuration, and how many retries the task allows.
    pub(super) fn handling(&mut self, policy: &str) -> anyhow::Result<(Value, u32)> {
        let rejected = self.ended.report.validation.len().checked_sub(1);
        self.with_task(|task, fill| {
            let asked = rejected
                .and_then(|rule| task.rules.get(rule))
                .map_or(&task.on_fail, |rule| &rule.on_fail);
            let config = (asked.plugin.name == policy).then(|| fill.template(&asked.config));
            (config.unwrap_or_default(), task.retries)
        })
    }

    fn with_task<T: Default>(
        &mut self,
        read: impl FnOnce(&Task, &mut Fill<'_>) -> T,
    ) -> anyhow::Result<T> {
        let (plan, started) = (self.plan()?, &self.instance.started);
        let Some(task) = plan.find(&started.task).filter(|_| started.scope.is_none()) else {
            self.gaps.push(
                "a child task's validators and policies are left without their configuration"
                    .to_owned(),
            );
            return Ok(T::default());
        };
        let mut fill = Fill { inputs: plan.inputs.clone().into(), gaps: &mut self.gaps };
        Ok(read(&plan.tasks[task], &mut fill))
    }

    fn plan(&self) -> anyhow::Result<Plan> {
        let started = &self.history.started;
        let inputs =
            serde_json::from_value(self.portable.decode(started.flags.inputs.clone().into()))?;
        let settings =
            Settings { inputs, mode: started.flags.mode, lenient: started.flags.lenient };
        sub_plans::recorded_plan(started, &settings, |stored| self.load(stored))
    }
}

/// Gives refs their values where those follow from the plan and its inputs.
struct Fill<'a> {
    inputs: Value,
    gaps: &'a mut Vec<String>,
}

impl Fill<'_> {
    fn template(&mut self, template: &Template) -> Value {
        match template {
            Template::Literal(value) => value.clone(),
            Template::Ref(whole) => self.value(whole),
            Template::Interpolated(parts) => {
                let text = |part: &Part| match part {
                    Part::Text(text) => text.clone(),
                    Part::Ref(found) => match self.value(found) {
                        Value::String(text) => text,
                        other => other.to_string(),
                    },
                };
                String::from_iter(parts.iter().map(text)).into()
            }
            Template::List(items) => items.iter().map(|item| self.template(item)).collect(),
            Template::Words(words) => {
                let entries = words.iter().flat_map(|word| match self.template(word) {
                    Value::Array(entries) => entries,
                    one => vec![one],
                });
                entries.map(into_text).collect()
            }
            Template::Mapping(fields) => {
                Fields::from_iter(fields.iter().map(|(key, it)| (key.clone(), self.template(it))))
                    .into()
            }
        }
    }

    fn value(&mut self, found: &Ref) -> Value {
        let known = match &found.head {
            Operand::Path(path) if found.calls.is_empty() => match path.root {
                Root::Inputs => Output::follow(&self.inputs, &path.fields).ok().cloned(),
                Root::ProjectRoot => Some(PROJECT_ROOT.into()),
                Root::Workspace => Some(WORKSPACE.into()),
                _ => None,
            },
            _ => None,
        };
        known.unwrap_or_else(|| {
            self.gaps.push(format!("put the value of {found} in its place"));
            found.to_string().into()
        })
    }
}
