//! What tasks and plans have given.

use indexmap::IndexMap;
use serde_json::Value;

use super::instance::Instance;
use super::{Run, State};
use crate::journal::InstanceEnded;
use crate::json::as_text;
use crate::plan::Output;

impl Run {
    /// What a ref to the task gives, if it has completed.
    pub fn output(&self, id: &str) -> anyhow::Result<Option<Value>> {
        let Some(task) = self.history.completed_task(id) else { return Ok(None) };
        let instances: Vec<_> =
            task.instances.iter().filter_map(|&line| self.history.instance_at(line?)).collect();
        let mut values = self.values(instances.iter().filter_map(|past| past.ended.as_ref()))?;
        Ok(Some(match &instances[..] {
            [only] if only.started.index.is_none() => values.pop().unwrap_or_default(),
            _ => values.into(),
        }))
    }

    /// The text of the one instance that `name` stands for, or else the values of all as a JSON
    /// list. The inner error says why there is none.
    pub fn output_text(&self, name: &str) -> anyhow::Result<Result<String, String>> {
        let (task, found) = self.find(name)?;
        // A later attempt's child takes the place of an earlier one's.
        let latest = IndexMap::<_, _>::from_iter(found.into_iter().map(|it| (it.name.clone(), it)));
        let is_one = name != task.id && latest.contains_key(name);
        let found = Vec::from_iter(latest.into_values());
        let mut views = found.iter().map(Instance::view);
        // Until the task has completed, more instances may come.
        let unfinished = match name == task.id || (!is_one && task.status != State::Completed) {
            true => Some((task.id, task.status, task.reason)),
            false => views
                .find(|it| it.status != State::Completed)
                .map(|it| (it.name, it.status, it.reason)),
        };
        if let Some((name, status, reason)) = unfinished.filter(|it| it.1 != State::Completed) {
            let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            return Ok(Err(format!(
                "`{name}` has no output, since its status is {status}{reason}"
            )));
        }
        let mut endings = found.iter().filter_map(|instance| instance.past.ended.as_ref());
        Ok(Ok(match &found[..] {
            [only] if only.name == name || only.own_name.index.is_none() => {
                let text = endings.next().and_then(|ended| ended.output.as_ref());
                text.map(|text| self.load(text))
                    .transpose()?
                    .as_ref()
                    .map(as_text)
                    .unwrap_or_default()
            }
            _ => format!("{:#}\n", Value::from(self.values(endings)?)),
        }))
    }

    /// The values of the plan's `outputs`, once it has ended.
    pub(super) fn outputs(&self) -> anyhow::Result<Option<Value>> {
        self.history.outputs.as_ref().map(|outputs| self.load(outputs)).transpose()
    }

    fn values<'a>(
        &self,
        endings: impl Iterator<Item = &'a InstanceEnded>,
    ) -> anyhow::Result<Vec<Value>> {
        let mut values = Vec::new();
        for ended in endings {
            let Some(text) = &ended.output else { continue };
            let parsed = ended.parsed.as_ref().map(|parsed| self.load(parsed)).transpose()?;
            let output = Output::bind(self.load(text)?.as_str().unwrap_or_default(), parsed);
            values.push(output.value().clone());
        }
        Ok(values)
    }
}
